package scalebench

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // for git's format
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/demo"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
	"github.com/officed/officed/tools"
)

// office is a generated office. Its Server is nil while it is stopped.
type office struct {
	*officed.Server
	dir string
	web *httptest.Server
	// casts hold the variables of each of castNames.
	casts map[string]vars
	// plays numbers the scenarios, for $n. It starts from the clock, as a folder can be used again.
	plays atomic.Int64

	mu      sync.Mutex
	secrets map[[2]string]string // by table and handle
	cookies map[string]browser   // by email
}

func newOffice(dir string) *office {
	o := &office{dir: dir, secrets: map[[2]string]string{}, cookies: map[string]browser{}}
	o.plays.Store(time.Now().UnixMilli())
	return o
}

// endless is a runtime whose runs last until they are stopped.
type endless struct{}

func (endless) Run(ctx context.Context, _ *runs.Job) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

func config(dir, url string) officed.Config {
	return officed.Config{
		Dir: dir, URL: url, RateLimit: -1, Logger: slog.New(slog.DiscardHandler),
		// No run here asks a model or starts a program.
		Runners: map[string]runs.Runner{policy.RuntimeModel: demo.Runner{}, policy.RuntimeClaudeCode: endless{}},
	}
}

// serve opens the office on loopback for the length of fn.
func (o *office) serve(fn func() error) (err error) {
	o.web = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { o.ServeHTTP(w, r) }))
	defer o.web.Close()
	if o.Server, err = officed.Open(config(o.dir, "http://"+o.web.Listener.Addr().String())); err != nil {
		return err
	}
	o.web.Start()
	defer func() { err, o.Server = errors.Join(err, o.revokeTokens(), o.Close()), nil }()
	return fn()
}

// scene returns a copy of a cast's variables, with a new $n.
func (o *office) scene(cast vars) vars {
	v := maps.Clone(cast)
	v["n"] = "n" + strconv.FormatInt(o.plays.Add(1), 36)
	return v
}

// token returns a token of a table for an email or a slug.
func (o *office) token(table, handle string) (secret string, err error) {
	key := [2]string{table, handle}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.secrets[key] != "" {
		return o.secrets[key], nil
	}
	spec := credentials.Spec{Kind: credentials.Kind(table), Name: o.scene(vars{})["n"]}
	if spec.Kind == credentials.Platform {
		spec.Scopes = []string{credentials.ScopeWorkspaceRead, credentials.ScopeWorkspaceWrite, credentials.ScopeSecretsWrite}
	}
	err = o.Office.Store.Update(context.Background(), "bench", func(tx *session.Tx) (err error) {
		account, ok := tx.Account(handle)
		if !ok {
			return fmt.Errorf("%s is not in the office", handle)
		}
		secret, _, err = credentials.Mint(tx, account, spec)
		return err
	})
	o.secrets[key] = secret
	return secret, err
}

// revokeTokens ends the tokens of the casts, who would else gain some each time that the folder is used.
func (o *office) revokeTokens() error {
	clear(o.secrets)
	clear(o.cookies)
	return o.Office.Store.Update(context.Background(), "bench", func(tx *session.Tx) error {
		for _, cast := range o.casts {
			for _, handle := range []string{cast["person"], cast["ext"]} {
				account, _ := tx.Account(handle)
				tokens.RevokeAll(tx.Store, credentials.By(tx), string(account.ID))
			}
		}
		return nil
	})
}

// A call is a step of a tool, made ready.
type call struct {
	tools.Info
	token string
	// browser makes the call in place of the token, if it is set.
	browser *tools.Caller
	args    []byte
}

// upload returns the body of an upload: to git_push an empty pack, and to git_fetch a request for the branches.
func (c call) upload() []byte {
	if c.Name != "git_push" {
		return []byte("0014command=ls-refs\n0000")
	}
	pack := []byte("PACK\x00\x00\x00\x02\x00\x00\x00\x00")
	sum := sha1.Sum(pack) //nolint:gosec // it is git's format
	return append(pack, sum[:]...)
}

// prepare readies a step of a tool. A handle of "" is the cast's own.
func (o *office) prepare(s step, v vars, handle string) (c call, err error) {
	table, name, _ := strings.Cut(s.verb, ".")
	var known bool
	if c.Info, known = o.Gate.Tool(table, name); !known {
		return c, errors.New("there is no such tool")
	}
	if handle == "" && table == "agent" {
		handle = "$ext"
	}
	if handle, err = v.expand(cmp.Or(handle, "$person")); err != nil {
		return c, err
	}
	switch kind, rest, _ := strings.Cut(handle, ":"); kind {
	case "token": // that an earlier step returned
		c.token = rest
	case "browser":
		c.browser, err = o.signedIn(rest)
	default:
		c.token, err = o.token(table, handle)
	}
	if err != nil {
		return c, err
	}
	text, err := v.expand(s.rest)
	if err == nil {
		c.args, err = arguments(text)
	}
	return c, err
}

// atGate makes a call in process, over the first interface that offers its tool.
func (o *office) atGate(c call) (_ []byte, err error) {
	ctx := context.Background()
	var caller tools.Caller
	if c.browser != nil {
		caller = *c.browser
	} else if caller, err = (admission.Authority{Office: o.Office}).Authenticate(ctx, c.Table, c.token); err != nil {
		return nil, err
	}
	var result tools.Result
	if c.Uploads {
		result, err = o.Gate.Upload(ctx, caller, c.Interfaces[0], c.Table, c.Name, c.args, bytes.NewReader(c.upload()), int64(len(c.upload())))
	} else {
		result, err = o.Gate.Call(ctx, caller, c.Interfaces[0], c.Table, c.Name, c.args)
	}
	if content := result.Download.Content; content != nil {
		_, err = io.Copy(io.Discard, content)
		err = errors.Join(err, content.Close())
	}
	return result.JSON, err
}

// stage carries out a step of a tool without timing it. The owner steps in for a person who may not.
func (o *office) stage(s step, v vars) error {
	var result []byte
	var err error
	for _, handle := range []string{s.as, owner} {
		var c call
		if c, err = o.prepare(s, v, handle); err == nil {
			result, err = o.atGate(c)
		}
		if !refused(err, tools.Forbidden) || c.Table == "agent" {
			break
		}
	}
	if err != nil {
		return err
	}
	return v.keep(s, result)
}

func refused(err error, codes ...tools.Code) bool {
	f, ok := errors.AsType[*tools.Error](err)
	return ok && slices.Contains(codes, f.Code)
}
