package repo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/egress"
)

const (
	// maxSaid bounds what is repeated of a remote's own words.
	maxSaid = 300
	// listLimit is how long a remote that says nothing is waited for.
	listLimit = 10 * time.Second
)

// Remote is a repository that is reached over HTTP. The errors of reaching it
// are faults: a conflict if it refuses a push, and else unavailable.
type Remote struct {
	URL string
	// Password is sent to URL alone. It may be empty.
	User, Password string
	Network        *egress.Network
}

// Tips are the commits of a remote's branches, by name.
type Tips map[string]string

func (m Remote) connect() (transport.Transport, *transport.Endpoint, transport.AuthMethod, error) {
	client := githttp.NewClientWithOptions(&http.Client{Transport: boundedTransport{m.Network}}, &githttp.ClientOptions{RedirectPolicy: githttp.NoFollowRedirects})
	at, err := transport.NewEndpoint(m.URL)
	if m.Password == "" {
		return client, at, nil, err
	}
	return client, at, &githttp.BasicAuth{Username: m.User, Password: m.Password}, err
}

func (m Remote) said(words string) string {
	if m.Password != "" {
		words = strings.ReplaceAll(words, m.Password, "[redacted]")
	}
	return text.ForTerminal(text.Cut(text.OneLine(words), maxSaid))
}

// failed words an error of the transport.
func (m Remote) failed(err error) *fault.Error {
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return f
	}
	if e, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = e.Err
	}
	err = httpx.WithoutURL(err)
	switch status, answered := errors.AsType[*githttp.Err](err); {
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return fault.New(fault.Unavailable, "the forge refuses the office's credential for the policy's repository").
			Advise("An admin stores one that may read and write it, with `officed forge key` or on the Forge page.")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return fault.New(fault.Unavailable, "the forge has no such policy repository, or the office's credential does not see it").
			Advise("Create the repository there, private and empty, and let the credential write to it.")
	case strings.HasPrefix(err.Error(), "http redirect:"): // go-git gives it no type
		return fault.New(fault.Unavailable, "the policy's repository has moved on the forge, and the office follows no redirect").
			Advise("Give its present name and address under forge in the policy folder's office.yaml.")
	case strings.Contains(err.Error(), new(http.MaxBytesError).Error()): // go-git keeps only the text
		return tooLarge("a list of branches and tags", maxRefsBytes)
	case answered:
		return fault.New(fault.Unavailable, "the forge is failing: it answers %d", status.StatusCode()).Advise(mendForge)
	}
	return fault.New(fault.Unavailable, "the forge cannot be reached: %s", m.said(err.Error())).Advise(mendForge)
}

const mendForge = "Check that the forge is up, and its url in office.yaml. The office keeps trying."

func (m Remote) reading(ctx context.Context) (transport.UploadPackSession, *packp.AdvRefs, error) {
	client, at, auth, err := m.connect()
	if err != nil {
		return nil, nil, err
	}
	s, err := client.NewUploadPackSession(at, auth)
	if err != nil {
		return nil, nil, err
	}
	refs, err := s.AdvertisedReferencesContext(ctx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return s, packp.NewAdvRefs(), nil
	} else if err != nil {
		return nil, nil, m.failed(err)
	}
	return s, refs, nil
}

// Tips lists the branches, in one request.
func (m Remote) Tips(ctx context.Context) (Tips, error) {
	ctx, cancel := context.WithTimeout(ctx, listLimit)
	defer cancel()
	_, refs, err := m.reading(ctx)
	if err != nil {
		return nil, err
	}
	tips := Tips{}
	for name, id := range refs.References {
		if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok {
			tips[branch] = id.String()
		}
	}
	return tips, nil
}

// fetch stores a branch's tip with its history, or with depth commits of it if
// that is not zero, and returns the tip. It has all that haves reach already.
func (m Remote) fetch(ctx context.Context, into storer.EncodedObjectStorer, branch string, depth int, haves []plumbing.Hash) (plumbing.Hash, error) {
	s, refs, err := m.reading(ctx)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	tip := refs.References[plumbing.NewBranchReferenceName(branch).String()]
	req := packp.NewUploadPackRequestFromCapabilities(refs.Capabilities)
	if req.Wants, req.Haves = []plumbing.Hash{tip}, haves; tip.IsZero() || req.IsEmpty() {
		return tip, nil
	}
	req.Capabilities.Delete(capability.Sideband64k)
	req.Capabilities.Delete(capability.Sideband)
	if refs.Capabilities.Supports(capability.NoProgress) {
		err = req.Capabilities.Set(capability.NoProgress)
	}
	if err == nil && depth > 0 {
		req.Depth, err = packp.DepthCommits(depth), req.Capabilities.Set(capability.Shallow)
	}
	if err != nil {
		return tip, err
	}
	pack, err := s.UploadPack(ctx, req)
	if err != nil {
		return tip, m.failed(err)
	}
	defer pack.Close()
	if err := unpack(pack, into); err != nil {
		return tip, m.failed(err)
	}
	return tip, nil
}

// push moves a branch, if it is still at old. Zero stands for no branch.
func (m Remote) push(ctx context.Context, from storer.EncodedObjectStorer, objects []plumbing.Hash, branch string, old, tip plumbing.Hash) error {
	client, at, auth, err := m.connect()
	if err != nil {
		return err
	}
	s, err := client.NewReceivePackSession(at, auth)
	if err != nil {
		return err
	}
	refs, err := s.AdvertisedReferencesContext(ctx)
	if err != nil {
		return m.failed(err)
	}
	var pack, remarks bytes.Buffer
	req := packp.NewReferenceUpdateRequestFromCapabilities(refs.Capabilities)
	req.Commands = []*packp.Command{{Name: plumbing.NewBranchReferenceName(branch), Old: old, New: tip}}
	if refs.Capabilities.Supports(capability.Sideband64k) {
		req.Progress, err = sideband.Progress(&remarks), req.Capabilities.Set(capability.Sideband64k)
	}
	if err == nil && !tip.IsZero() {
		_, err = packfile.NewEncoder(&pack, from, false).Encode(objects, 0)
		req.Packfile = io.NopCloser(&pack)
	}
	if err != nil {
		return err
	}
	switch report, err := s.ReceivePack(ctx, req); {
	case report == nil && err == nil:
		return m.failed(io.ErrUnexpectedEOF).MaybeApplied()
	case report == nil:
		return m.failed(err).MaybeApplied()
	case err != nil:
		return fault.New(fault.Conflict, "the forge refuses a push to %s: %s", branch, m.said(remarks.String()+" "+err.Error())).
			Advise("Let the office's credential push to that branch, or push from the policy folder yourself.")
	}
	return nil
}

// Delete removes a branch, if it is still at a commit.
func (m Remote) Delete(ctx context.Context, branch, commit string) error {
	return m.push(ctx, nil, nil, branch, plumbing.NewHash(commit), plumbing.ZeroHash)
}
