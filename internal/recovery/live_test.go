package recovery_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/agent"
)

func upload(t testing.TB, o *officetest.Office, name string, content io.Reader) string {
	caller := must.Get(admission.Authority{Office: o.Office}.Authenticate(t.Context(), agent.Name, o.Token(credentials.Agent, "ext")))
	in := fmt.Appendf(nil, `{"target":{"name":%q},"contentType":"text/plain"}`, name)
	return string(must.Get(o.Gate.Upload(t.Context(), caller, tools.ViaAPI, agent.Name, "files_upload", in, content, -1)).Value.(agent.File).FileID)
}

// churn writes, uploads, deletes for good and changes both keys, until stop is called.
// After each round of all that, it sends on rounds.
func churn(t *testing.T, o *officetest.Office) (rounds <-chan struct{}, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ext, done := o.As("ext"), make(chan struct{})
	var working sync.WaitGroup
	working.Go(func() {
		for i, last := 0, ""; ctx.Err() == nil; i++ {
			newFile(ext, fmt.Sprint("text ", i), large)
			if last != "" {
				ext.Must("files_trash", args{"fileId": last})
				ext.Must("files_delete", args{"fileId": last})
			}
			last = upload(t, o, fmt.Sprint("upload ", i), strings.NewReader(large))
			select {
			case done <- struct{}{}:
			default:
			}
		}
	})
	working.Go(func() {
		for ctx.Err() == nil {
			o.As(officetest.Owner).Must("secrets_rekey", nil)
			must.Get(o.Office.Ledger.Rekey(t.Context(), ""))
			for range 30 {
				o.As(officetest.Owner).Must("agents_list", nil)
			}
		}
	})
	return done, func() { cancel(); working.Wait() }
}

// backUpUnderLoad takes backups of one office while another, which may be the same, is at work.
func backUpUnderLoad(t *testing.T, of func() []byte, o *officetest.Office) {
	o.As(officetest.Owner).Must("model_key_set", args{"provider": "anthropic", "key": "sk-a-key-for-this-test"})
	rounds, stop := churn(t, o)
	var archives [][]byte
	for range 3 {
		<-rounds
		archives = append(archives, of())
	}
	stop()

	keeping := opts
	keeping.KeepTokens = true
	for _, archive := range archives {
		o.Restart(func(cfg *officed.Config) {
			cfg.Dir, cfg.OpenStore = t.TempDir(), nil
			_, err := officed.Restore(t.Context(), *cfg, bytes.NewReader(archive), keeping)
			require.NoError(t, err)
		})
		files := o.As("ext").Must("files_list", args{"limit": 50}).Each("items", "fileId")
		assert.NotEmpty(t, files)
		for _, file := range files {
			assert.Equal(t, large, o.As("ext").Must("files_get", args{"fileId": file}).Text("text"))
		}
		rotated := o.As(officetest.Owner).Must("secrets_rekey", nil)
		assert.Positive(t, rotated.At("resealed"))
		assert.Zero(t, rotated.At("unreadable"))
	}
}

func TestABackupUnderWritesUploadsDeletionsAndChangesOfKeyIsOneMoment(t *testing.T) {
	t.Parallel()
	o := officetest.New(t, officetest.Options{})
	backUpUnderLoad(t, func() []byte { return take(t, o) }, o)
}
