package upstream

import (
	"context"
	"net/http"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/office/forge"
)

var errPublic = &Trouble{
	Cause: Refused, Message: "the policy's repository is public, and the policy names people and their roles, so the office pushes nothing to it",
	Mend: "Make the repository private. To publish the policy on purpose, add `public: true` under forge in the policy folder's office.yaml.",
}

// Send moves a branch of the remote from one commit to another, unless that would publish the policy.
func (l *Link) Send(ctx context.Context, branch, from, to string) error {
	if err := l.checkPrivate(ctx); err != nil {
		return err
	}
	return l.Repo.Push(ctx, l.Remote, branch, from, to, l.Tip())
}

// checkPrivate asks anew each time, as a repository can be made public later.
func (l *Link) checkPrivate(ctx context.Context) error {
	if l.Settings.Public {
		return nil
	}
	public, err := l.isPublic(ctx)
	if err == nil && public {
		return errPublic
	}
	return err
}

// isPublic takes a forge's word. A plain remote is public if it lists its branches to a stranger.
func (l *Link) isPublic(ctx context.Context) (bool, error) {
	if l.Forge != nil {
		found, err := l.Forge.Repository(ctx, l.Settings.PolicyRepo)
		return !found.Private, err
	}
	ctx, cancel := context.WithTimeout(ctx, forge.Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, l.Remote.URL+"/info/refs?service=git-upload-pack", nil)
	if err != nil {
		return false, err
	}
	resp, err := l.Remote.Network.Client().Do(req)
	if err != nil {
		return false, fault.New(fault.Unavailable, "the forge cannot be reached: %v", httpx.WithoutURL(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests {
		return false, fault.New(fault.Unavailable, "the forge is failing: it answers %d", resp.StatusCode)
	}
	signIn := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html")
	return resp.StatusCode == http.StatusOK && !signIn, nil
}
