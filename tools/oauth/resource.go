package oauth

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/grants"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

// serveResource hands a request with an access token, whole, to one office, which
// then checks and records it as it does a key's. So a batch stays in one workspace.
func (s *server) serveResource(w http.ResponseWriter, r *http.Request) {
	w = challenger{w, s, r}
	t, _ := parseTicket(grants.Access, tools.Bearer(r.Header))
	host, adrift := s.host(r.Context(), t)
	if host == nil {
		s.next.ServeHTTP(w, r)
		return
	}
	d := &admission.Delegation{Workspaces: connection{s, t}, Access: s.digest(t, host), Adrift: adrift}
	host.endpoint().ServeHTTP(w, r.WithContext(admission.Delegate(r.Context(), d)))
}

// host returns the office that is to serve a token: the active one, or one that
// stands in for it, or failing that the one that can best say why not.
func (s *server) host(ctx context.Context, t ticket) (_ *workspace, adrift bool) {
	if len(t.workspaces) == 1 {
		return s.workspaces[t.workspaces[0].String()], false
	}
	seats, failed := s.seats(ctx, t)
	active := t.chosen(seats).Index
	for _, suits := range []func(seat) bool{
		func(at seat) bool { return at.member && at.index == active },
		func(at seat) bool { return at.member },
		func(at seat) bool { return at.works && at.index == active },
		func(at seat) bool { return at.works },
		func(at seat) bool { return at.index == active },
	} {
		if i := slices.IndexFunc(seats, suits); i >= 0 {
			return seats[i].workspace, seats[i].index != active
		}
	}
	if failed != nil { // it answers 503, where 401 would have the client give up its tokens
		return s.workspaces[t.workspaces[active].String()], true
	}
	return nil, false
}

// chosen returns the latest choice that any of a ticket's offices holds.
func (t ticket) chosen(seats []seat) (latest choice) {
	for _, at := range seats {
		if c := t.open(at.Grant.Choice); c.Turn > latest.Turn && int(c.Index) < len(t.workspaces) {
			latest = c
		}
	}
	return latest
}

// challenger tells a client that gets 401 where to learn how to authorize.
type challenger struct {
	http.ResponseWriter
	server  *server
	request *http.Request
}

func (c challenger) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c challenger) WriteHeader(status int) {
	if status == http.StatusUnauthorized {
		challenge := c.Header().Get("WWW-Authenticate")
		if strings.Contains(challenge, "=") {
			challenge += ","
		}
		c.Header().Set("WWW-Authenticate", fmt.Sprintf("%s resource_metadata=%q, scope=%q",
			challenge, c.server.urlFor(c.request)+resourceMetadataPath+resourcePath, strings.Join(scopes, " ")))
	}
	c.ResponseWriter.WriteHeader(status)
}

// connection is the workspaces of an access token.
type connection struct {
	server *server
	token  ticket
}

func (at seat) describe(active uint8) admission.Workspace {
	return admission.Workspace{WorkspaceID: at.ID, Name: at.name, Member: at.Person.Handle, Active: at.index == active}
}

func (c connection) seats(ctx context.Context) []seat {
	seats, failed := c.server.seats(ctx, c.token)
	if failed != nil {
		c.server.log.Error("a workspace is left out of an OAuth client's", "error", failed)
	}
	return seats
}

func (c connection) List(ctx context.Context) (list []admission.Workspace) {
	seats := c.seats(ctx)
	active := c.token.chosen(seats).Index
	for _, at := range seats {
		if at.member {
			list = append(list, at.describe(active))
		}
	}
	return list
}

var errNoWorkspace = fault.New(fault.NotFound, "workspaceId: no such workspace, or this connection may not reach it").
	Advise("Choose one from %s. To add one, connect again and sign in to it.", admission.ListWorkspacesTool).Because("absent")

func (c connection) Activate(ctx context.Context, id string) (admission.Workspace, error) {
	seats := c.seats(ctx)
	i := slices.IndexFunc(seats, func(at seat) bool { return at.member && strings.EqualFold(at.ID, id) })
	if i < 0 {
		return admission.Workspace{}, errNoWorkspace
	}
	target := seats[i]
	// The time orders this choice behind those of offices that are away just now.
	next := choice{max(c.token.chosen(seats).Turn+1, uint64(time.Now().UnixMicro())), target.index} //nolint:gosec // it is after 1970
	store := func(at seat) error {
		return c.server.update(ctx, c.token, at.workspace, func(tx *session.Tx, h grants.Held) error {
			h.Grant.Choose(tx, c.token.seal(next), at.index == target.index)
			return nil
		})
	}
	if err := store(target); err != nil {
		return admission.Workspace{}, err
	}
	for _, at := range seats {
		if at.index == target.index || !at.live {
			continue
		}
		if err := store(at); err != nil {
			c.server.log.Error("a workspace has no copy of an OAuth client's choice", "workspace", at.ID, "error", err)
		}
	}
	return target.describe(target.index), nil
}
