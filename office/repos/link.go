package repos

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/repos/gitwire"
)

// forgeStall is how long an exchange with the forge may make no progress.
const forgeStall = 2 * time.Minute

// link is one permitted use of one repository. It needs no snapshot.
type link struct {
	// forge is nil if anonymous is set.
	forge  forge.Forge
	repo   Name
	access forge.Access
	// anonymous, if set, is used in the place of the forge's own remote.
	anonymous *forge.Remote
}

// exchange is one request of git's protocol. Nothing else of an agent's
// request reaches the forge.
type exchange struct {
	service gitwire.Service
	// v2 asks for the second version of the protocol.
	v2 bool
	// body is nil in a request for the advertisement.
	body io.Reader
}

// send returns the forge's answer, which the caller closes.
func (l *link) send(ctx context.Context, x exchange) (io.ReadCloser, error) {
	remote := l.anonymous
	if remote == nil {
		own, err := l.forge.Git(ctx, string(l.repo), l.access)
		if err != nil {
			return nil, err
		}
		remote = &own
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stalled := time.AfterFunc(forgeStall, func() { cancel(errors.New("it stopped answering")) })
	answer := &watched{stalled: stalled, stop: func() { stalled.Stop(); cancel(nil) }}
	req, expect, err := x.request(ctx, remote, stalled)
	if err != nil {
		answer.stop()
		return nil, err
	}
	resp, err := remote.Network.Client().Do(req) //nolint:bodyclose // answer closes it
	if err != nil {
		answer.stop()
		return nil, x.unanswered(err)
	}
	answer.ReadCloser = resp.Body
	if resp.StatusCode != http.StatusOK || resp.Header.Get("Content-Type") != expect {
		answer.Close()
		return nil, l.refusal(x, resp.StatusCode)
	}
	return answer, nil
}

func (x exchange) request(ctx context.Context, remote *forge.Remote, stalled *time.Timer) (req *http.Request, expect string, err error) {
	method, path, expect := http.MethodGet, "/info/refs?service=", x.service.MediaType("advertisement")
	if x.body != nil {
		method, path, expect = http.MethodPost, "/", x.service.MediaType("result")
	}
	if req, err = http.NewRequestWithContext(ctx, method, remote.URL+path+string(x.service), x.body); err != nil {
		return nil, "", err
	}
	if x.body != nil {
		req.Body = &watched{req.Body, stalled, func() {}}
		req.Header.Set("Content-Type", x.service.MediaType("request"))
	}
	if x.v2 {
		req.Header.Set("Git-Protocol", "version=2")
	}
	req.Header.Set("User-Agent", "git/2 (officed)") // some forges speak the smart protocol only to git
	remote.Authorize(req)
	return req, expect, nil
}

// unanswered explains an exchange that broke off.
func (x exchange) unanswered(err error) error {
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return f // the caller's own stream failed, so the forge has no whole pack
	}
	return x.unavailable("the forge cannot be reached: %v", httpx.WithoutURL(err))
}

func (x exchange) unavailable(format string, args ...any) error {
	f := fault.New(fault.Unavailable, format, args...).Advise("Try again later.").Because("forge")
	if x.service == gitwire.ReceivePack && x.body != nil {
		return f.MaybeApplied().Advise("Fetch to see whether the push landed, and push again if not.")
	}
	return f
}

// refusal leaves the forge's own words out, since they may repeat the credential.
func (l *link) refusal(x exchange, status int) error {
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden
	switch {
	case l.anonymous != nil && (denied || status == http.StatusNotFound):
		return fault.New(fault.NotFound, "the forge has no public repository %s", l.repo).
			Advise("Check its name. A private one needs a GitHub App binding, which an owner makes on the Coding page.").Because("not_public")
	case status == http.StatusNotFound:
		return fault.New(fault.NotFound, "the forge has no repository %s, or the office's credential does not see it", l.repo).
			Advise("Ask an admin to check its name and the credential.").Because("forge")
	case denied:
		return fault.New(fault.Unavailable, "the forge refuses the office's credential for %s (%d)", l.repo, status).
			Advise("Ask an admin to check the forge's credential.").Because("forge")
	case status >= 300 && status < 400:
		return fault.New(fault.Conflict, "%s has moved on the forge, and the office follows no redirect", l.repo).
			Advise("Ask your manager to put its present name in your file.").Because("redirect")
	}
	return x.unavailable("the forge answers %d, and not as git does", status)
}

// watched is a stream whose progress keeps its exchange alive.
type watched struct {
	io.ReadCloser
	stalled *time.Timer
	stop    func()
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	w.stalled.Reset(forgeStall)
	return n, err
}

func (w *watched) Close() error {
	defer w.stop()
	return w.ReadCloser.Close()
}

// branches asks the forge for its default branch, and for some others.
func (l *link) branches(ctx context.Context, names ...string) (gitwire.Branches, error) {
	x := exchange{service: gitwire.UploadPack}
	answer, err := l.send(ctx, x)
	if err != nil {
		return gitwire.Branches{}, err
	}
	defer answer.Close()
	found, err := gitwire.ReadBranches(answer, names...)
	if err != nil {
		return found, x.unavailable("the forge's list of branches is cut off or malformed")
	}
	return found, nil
}

// CheckPublic returns nil if anyone may clone a repository, and not_found if not.
func CheckPublic(ctx context.Context, repo Name, remote *forge.Remote) error {
	_, err := (&link{repo: repo, anonymous: remote}).branches(ctx)
	return err
}
