// Package connections keeps the office's accounts at other services. A person
// links one on the web pages; its credential is sealed, and goes only to the
// address that it was stored for. No agent has an account until it is granted.
//
// Each [Kind] has a package of its own that speaks to its service. Functions
// here check no permission.
package connections

import (
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/internal/access"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const (
	// maxAccounts is the most accounts that an office links.
	maxAccounts = 50
	// BoxPrefix starts the names of credentials among the office's secrets.
	BoxPrefix = "connection/"

	inLedger = "connection"
)

// ID identifies a connected account. Ids sort by age.
type ID string

// Kind names a service, such as "vercel".
type Kind string

// Status says whether an account's credential is believed to work.
type Status string

// The statuses of an account.
const (
	Connected Status = "connected"
	// Expired means that the service would not renew its credential.
	Expired Status = "expired"
)

// Resource is one thing that an account reaches, such as a project.
type Resource struct {
	// Owner is the id of the team or organization that it belongs to, if any.
	Owner string `json:"owner,omitzero"`
	ID    string `json:"id"`
	Name  string `json:"name"`
}

// Account is a link to an account at a service.
type Account struct {
	ID   ID   `json:"id"`
	Kind Kind `json:"kind"`
	// Subject is the service's id of the account, and Name what it calls it.
	Subject string `json:"subject"`
	Name    string `json:"name"`
	// URL is the one address that its credential may be sent to.
	URL    string `json:"url"`
	Status Status `json:"status"`
	// Restriction, if set, is all that agents reach through it.
	Restriction *Resource `json:"restriction,omitzero"`
	LinkedBy    people.ID `json:"linked_by"`
	Linked      time.Time `json:"linked"`

	// Expires is when its credential must be renewed, if ever. Until Renewing,
	// whoever set Epoch is doing that.
	Expires  time.Time `json:"expires,omitzero"`
	Renewing time.Time `json:"renewing,omitzero"`
	Epoch    int       `json:"epoch"`
}

// Target names the account in the ledger, and is the topic that fires when it changes.
func (a *Account) Target() string { return inLedger + ":" + string(a.ID) }

var (
	accounts = table.New("connections", func(a *Account) ID { return a.ID })
	grants   = access.New[ID]("connections.grants", inLedger)
)

func save(tx *session.Tx, a *Account) {
	accounts.Put(tx.Store, a)
	tx.Store.Notify(a.Target())
}

// Get returns an account.
func Get(r ledger.Reader, id ID) (*Account, bool) { return accounts.Get(r, id) }

// List returns the accounts of a kind, or with "" all of them, oldest first.
func List(r ledger.Reader, kind Kind) []*Account {
	return ofKind(table.All(accounts.Scan(r, table.Under(""))), kind)
}

// Granted returns the accounts of a kind that an agent was given.
func Granted(r ledger.Reader, agent people.ID, kind Kind) (granted []*Account) {
	for _, id := range grants.Of(r, agent) {
		if a, ok := Get(r, id); ok {
			granted = append(granted, a)
		}
	}
	return ofKind(granted, kind)
}

func ofKind(all []*Account, kind Kind) []*Account {
	return slices.DeleteFunc(all, func(a *Account) bool { return kind != "" && a.Kind != kind })
}

var errNoAccount = fault.New(fault.NotFound, "connectionId: there is no such connected account").
	Advise("A person links accounts on the Connections page, and list_connected_tools gives their ids.")

// Pick returns the one among some accounts that has an id, or is of a kind.
// With no name there must be just one.
func Pick(among []*Account, name string) (*Account, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	var ids []string
	var found *Account
	for _, a := range among {
		if name == "" || name == string(a.ID) || name == string(a.Kind) {
			found, ids = a, append(ids, string(a.ID))
		}
	}
	if len(ids) > 1 {
		return nil, fault.New(fault.Invalid, "connectionId: several accounts are linked, so give one of %s", strings.Join(ids, ", "))
	} else if found == nil {
		return nil, errNoAccount
	}
	return found, nil
}

// Find is [Pick] among all accounts.
func Find(r ledger.Reader, name string) (*Account, error) { return Pick(List(r, ""), name) }

// Keeper holds the credentials of an office's accounts.
type Keeper struct {
	store *session.Store
	box   *secrets.Box
}

// New returns the keeper of an office.
func New(store *session.Store, box *secrets.Box) *Keeper { return &Keeper{store, box} }

// Link stores an account of which Kind, Subject, Name and URL are given. If it
// is linked already it gets the new credential, and keeps its id, grants and
// restriction. Only a tool that is offered on the web alone may call it.
func (k *Keeper) Link(tx *session.Tx, to Account, c Credential) (*Account, error) {
	all := List(tx, "")
	a := &Account{ID: table.NewID[ID](), Kind: to.Kind, Subject: to.Subject, URL: to.URL}
	if i := slices.IndexFunc(all, func(b *Account) bool { return b.Kind == a.Kind && b.Subject == a.Subject && b.URL == a.URL }); i >= 0 {
		a = all[i]
	} else if len(all) >= maxAccounts {
		return nil, fault.New(fault.Limit, "an office links at most %d accounts", maxAccounts).Advise("Unlink one first.")
	}
	a.Name, a.LinkedBy, a.Linked = to.Name, tx.MyID(), tx.Now()
	k.keep(tx, a, c)
	tx.Record("connection.linked", a.Target(), struct {
		Kind Kind `json:"kind"`
	}{a.Kind})
	return a, nil
}

// Unlink removes an account with its credential and its grants.
func (k *Keeper) Unlink(tx *session.Tx, a *Account) {
	k.box.Delete(tx.Store, a.secretName())
	k.box.Delete(tx.Store, a.renewalName())
	grants.Drop(tx, a.ID)
	accounts.Delete(tx.Store, a.ID)
	tx.Store.Notify(a.Target())
	tx.Record("connection.unlinked", a.Target(), nil)
}

// Restrict limits what agents reach through an account to one resource. Nil lifts the limit.
func Restrict(tx *session.Tx, a *Account, to *Resource) {
	a.Restriction = to
	save(tx, a)
	tx.Record("connection.restricted", a.Target(), struct {
		Restricted bool `json:"restricted"`
	}{to != nil})
}

// HasAccess reports whether an agent was given an account.
func HasAccess(r ledger.Reader, agent people.ID, id ID) bool { return grants.Has(r, agent, id) }

// SetAccess gives an agent an account, or takes it away.
func SetAccess(tx *session.Tx, agent *people.Account, a *Account, enabled bool) {
	grants.Set(tx, agent, a.ID, enabled)
}

// Agents returns those who were given an account.
func Agents(r ledger.Reader, id ID) []people.ID { return grants.Agents(r, id) }

// Retire takes all accounts from an agent that was removed.
func Retire(tx *session.Tx, gone *people.Account) error {
	grants.Retire(tx, gone.ID)
	return nil
}
