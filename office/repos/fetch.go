package repos

import (
	"context"
	"io"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/repos/gitwire"
	"github.com/officed/officed/office/session"
)

// maxFetchBytes bounds what a fetch asks for, as git's own server does.
const maxFetchBytes = 10 << 20

// Relay asks the forge, outside any snapshot. The caller closes the answer.
type Relay func(context.Context) (io.ReadCloser, error)

// Advertise returns what lists a repository's refs for the acting agent, with
// which git begins each fetch and push.
func (d *Desk) Advertise(v *session.View, repo string, s gitwire.Service, v2 bool) (Relay, error) {
	access := forge.Read
	if s == gitwire.ReceivePack {
		access, v2 = forge.Write, false
	}
	l, err := d.connect(v, repo, access)
	return func(ctx context.Context) (io.ReadCloser, error) { return l.send(ctx, exchange{service: s, v2: v2}) }, err
}

// Fetch returns what passes one request of a fetch on for the acting agent.
func (d *Desk) Fetch(v *session.View, repo string, v2 bool, request io.Reader) (Relay, error) {
	l, err := d.connect(v, repo, forge.Read)
	return func(ctx context.Context) (io.ReadCloser, error) {
		return l.send(ctx, exchange{gitwire.UploadPack, v2, bound(request, maxFetchBytes)})
	}, err
}

// bound returns a request's content, which fails past a size. Its errors are the caller's faults.
func bound(r io.Reader, most int64) io.Reader { return &bounded{r: r, most: most} }

type bounded struct {
	r          io.Reader
	read, most int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	switch b.read += int64(n); {
	case b.read > b.most:
		return 0, fault.New(fault.Limit, "the request is over %d MiB", b.most>>20).Advise("Send less at a time.").Because("too_large")
	case err != nil && err != io.EOF:
		return n, fault.New(fault.Invalid, "the request's body ended early, came too slowly or is badly compressed").Because("body")
	}
	return n, err
}
