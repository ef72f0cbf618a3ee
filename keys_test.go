package officed_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/officed/officed"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/officetest"
)

func TestKeysWorkAsAnEditorSavesThem(t *testing.T) {
	for _, saved := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		synctest.Test(t, func(t *testing.T) {
			o := officetest.New(t, officetest.Options{})
			owner := o.As(officetest.Owner)
			repair := func() any {
				command := owner.Must("repair_workspace_runtime", nil).Text("commandId")
				<-time.After(time.Hour)
				return owner.Must("get_runtime_command_status", officetest.Args{"commandId": command}).At("status")
			}
			owner.Must("set_workspace_secret", officetest.Args{"name": "DSN", "value": "a value of some length"})
			require.Equal(t, "succeeded", repair())

			o.Restart(func(*officed.Config) {
				paths, err := filepath.Glob(filepath.Join(o.Dir, backup.KeysDir, "*.key"))
				require.NoError(t, err)
				require.Len(t, paths, 3)
				for _, path := range paths {
					key, err := os.ReadFile(path)
					require.NoError(t, err)
					key, err = saved.NewEncoder().Bytes([]byte(strings.ReplaceAll(string(key), "\n", "\r\n")))
					require.NoError(t, err)
					require.NoError(t, os.WriteFile(path, key, 0o600))
				}
			})
			_, err := o.Office.Ledger.Anchor(t.Context())
			assert.NoError(t, err)
			assert.Equal(t, "succeeded", repair())
		})
	}
}
