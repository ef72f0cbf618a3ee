package coding

import (
	"context"
	"slices"
	"strconv"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/session"
)

// GitHub is the kind of connected account that binds an installation of the
// office's GitHub App. It has no credential of its own.
const GitHub connections.Kind = "github"

// App returns the office's GitHub App, or why it has none.
func (d *Desk) App(v *session.View) (forge.App, error) {
	if f := v.Policy.Office.Forge; f == nil || f.AppID == 0 {
		return nil, fault.New(fault.Conflict, "the office's forge is not a GitHub App").
			Advise("An owner gives forge an app_id in office.yaml, and stores the App's private key.")
	}
	f, err := d.with.Forges.Forge(v)
	if app, ok := f.(forge.App); ok || err != nil {
		return app, err
	}
	return nil, forge.MissingKey(v)
}

// appAddress names the App that a binding was made with. A change of the
// forge or of the App leaves the binding behind.
func appAddress(v *session.View) string {
	if f := v.Policy.Office.Forge; f != nil && f.AppID != 0 {
		return f.URL + "#app=" + strconv.Itoa(f.AppID)
	}
	return ""
}

// Bound reports whether a binding is one of the office's present App.
func Bound(v *session.View, binding *connections.Account) bool { return binding.URL == appAddress(v) }

// Bindings returns those that are.
func Bindings(v *session.View) []*connections.Account {
	return slices.DeleteFunc(connections.List(v, GitHub), func(b *connections.Account) bool { return !Bound(v, b) })
}

// InstallationOf returns the id at GitHub of what a binding binds.
func InstallationOf(binding *connections.Account) int64 {
	id, _ := strconv.ParseInt(binding.Subject, 10, 64) // Verify wrote it
	return id
}

// Verify returns what asks GitHub, as the App, whether an installation is the
// App's and in force. That gives the account to link.
func (d *Desk) Verify(v *session.View, installation int64) (func(context.Context) (connections.Account, error), error) {
	app, err := d.App(v)
	address := appAddress(v)
	return func(ctx context.Context) (connections.Account, error) {
		in, err := app.Installation(ctx, installation)
		if err == nil && in.Suspended {
			err = errSuspended
		}
		return connections.Account{Kind: GitHub, Subject: strconv.FormatInt(in.ID, 10), Name: text.ForTerminal(in.Account), URL: address}, err
	}, err
}

var errSuspended = fault.New(fault.Conflict, "that installation of the GitHub App is suspended").Advise("Lift the suspension in GitHub's settings.")

func errUnbound(repo repos.Name) error {
	return fault.New(fault.Conflict, "%s is private or does not exist, and a private repository needs a GitHub App binding that covers it", repo).
		Advise("An owner installs the office's GitHub App on it, and binds that installation on the Coding page.").Because("no_binding")
}

// RepoCheck is a repository that is about to be connected.
type RepoCheck struct {
	c Connection
	// public is nil if the office has no forge to ask, and app if it has no binding.
	public   *forge.Remote
	app      forge.App
	bindings []*connections.Account
}

// BeginRepo prepares to connect a repository. private is the caller's own word.
func (d *Desk) BeginRepo(v *session.View, name, label string, private bool) (*RepoCheck, error) {
	repo, err := readRepo(v, name)
	if err != nil {
		return nil, err
	}
	check := &RepoCheck{c: Connection{Kind: Repository, Label: text.VisibleLine(label), Repo: repo, Private: private}}
	if repos.HasForge(v.Policy) {
		check.public = repos.PublicRemote(v, repo)
	}
	if check.bindings = Bindings(v); len(check.bindings) > 0 {
		check.app, err = d.App(v)
	}
	return check, err
}

// Ask finds the binding that covers the repository, or else that it is public.
func (k *RepoCheck) Ask(ctx context.Context) error {
	if bound, err := k.findBinding(ctx); bound || err != nil {
		return err
	}
	if k.c.Private {
		return errUnbound(k.c.Repo)
	} else if k.public == nil {
		return nil // Its sessions fetch as anyone may, so they reach nothing private.
	}
	err := repos.CheckPublic(ctx, k.c.Repo, k.public)
	if fault.Is(err, fault.NotFound) {
		return errUnbound(k.c.Repo)
	}
	k.c.Verified = err == nil
	return err
}

func (k *RepoCheck) findBinding(ctx context.Context) (bool, error) {
	if k.app == nil {
		return false, nil
	}
	in, err := k.app.InstallationOf(ctx, string(k.c.Repo))
	i := slices.IndexFunc(k.bindings, func(b *connections.Account) bool { return InstallationOf(b) == in.ID })
	switch {
	case err != nil && !fault.Is(err, fault.NotFound):
		return false, err
	case err != nil || i < 0:
		return false, nil
	case in.Suspended:
		return false, errSuspended
	}
	found, err := k.app.Repository(ctx, string(k.c.Repo))
	k.c.Binding, k.c.Private, k.c.Verified = k.bindings[i].ID, found.Private, true
	return true, err
}

// Save stores the connection, once [RepoCheck.Ask] has succeeded.
func (k *RepoCheck) Save(tx *session.Tx) (*Connection, error) { return &k.c, connect(tx, &k.c) }

// throughBinding returns why an agent does not reach a connection's repository
// through its binding, or nil.
func throughBinding(v *session.View, agent people.ID, c *Connection) error {
	switch binding, ok := connections.Get(v, c.Binding); {
	case !ok || !Bound(v, binding):
		return fault.New(fault.Conflict, "the GitHub App binding for %s is gone", c.Repo).
			Advise("An owner binds the installation again, and an admin then connects the repository again.").Because("no_binding")
	case !connections.HasAccess(v, agent, binding.ID):
		return fault.New(fault.Forbidden, "%s is private, and you were not given its GitHub binding", c.Repo).
			Advise("Ask an admin to grant it with set_agent_tool_access.").Because("binding_access")
	}
	return nil
}

// lends implements [repos.Desk.Lends].
func lends(v *session.View, a session.Agent, repo repos.Name) bool {
	c, ok := active.Find(v, (&Connection{Repo: repo}).subject())
	return ok && throughBinding(v, a.Account.ID, c) == nil
}
