// Package keyring keeps the secrets that people name and store, for the whole
// office or for one agent. Nothing returns a value to a person: the office uses
// it on an agent's behalf, or hands it to the agent's runner if it is exposed.
package keyring

import (
	"errors"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const (
	// Workspace owns the secrets that are not one agent's.
	Workspace people.ID = "workspace"
	// BoxPrefix starts the names under which the values are sealed.
	BoxPrefix = "named/"
	// maxSecrets bounds the work of redaction.
	maxSecrets = 2000
)

// Secret is all that is known of a secret, which excludes its value.
type Secret struct {
	Name string `json:"name"`
	// Owner is an agent, or [Workspace].
	Owner people.ID `json:"owner"`
	// Exposed means that the agents' runners are given the value.
	Exposed bool      `json:"exposed,omitzero"`
	Updated time.Time `json:"updated"`
	By      people.ID `json:"by,omitzero"`
	// Connection is the one that stored it.
	Connection credentials.Connection `json:"connection,omitzero"`
}

func key(name string, owner people.ID) string { return table.Key(name, string(owner)) }

func (s *Secret) boxName() string { return BoxPrefix + string(s.Owner) + "/" + s.Name }

var (
	records = table.New("keyring", func(s *Secret) string { return key(s.Name, s.Owner) })
	byOwner = records.Index("owner", func(s *Secret) []string {
		if s.Owner == Workspace {
			return session.OwnerKeys(Workspace)
		}
		return session.OwnerKeys(session.Everyone, s.Owner)
	}).Counted()

	nameForm = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)
	// credentialNames are those that agents' runtimes strip from an environment.
	credentialNames = regexp.MustCompile(`(API_KEY|TOKEN|PASSWORD|PRIVATE_KEY|SECRET)$`)
	// steeringNames would change which programs a sandbox runs, or where it connects.
	steeringNames = regexp.MustCompile(`^(PATH|HOME|SHELL|ENV|BASH_ENV|NODE_OPTIONS|PYTHONPATH|(HTTPS?|ALL|NO)_PROXY|(LD|DYLD|OFFICED|ANTHROPIC|OPENAI)_.*)$`)
)

// CleanName returns a secret's name as it is stored, and whether it is one.
func CleanName(name string) (string, bool) { return strings.ToUpper(name), nameForm.MatchString(name) }

// Keyring holds the named secrets of one office.
type Keyring struct{ box *secrets.Box }

// New returns the keyring of an office.
func New(box *secrets.Box) *Keyring { return &Keyring{box} }

// Set stores a secret, in place of any that has its name and owner.
func (k *Keyring) Set(tx *session.Tx, owner people.ID, name, value string, exposed bool) (*Secret, error) {
	name, ok := CleanName(name)
	value = strings.TrimPrefix(value, "\ufeff")
	switch {
	case !ok:
		return nil, fault.New(fault.Invalid, "name: must be up to 128 letters, digits and underscores, and not start with a digit")
	case exposed && credentialNames.MatchString(name):
		return nil, fault.New(fault.Invalid, "name: an exposed secret cannot end in API_KEY, TOKEN, PASSWORD, PRIVATE_KEY or SECRET, since agents' runtimes drop such variables").
			Advise("Put the credential in one connection URL, such as DATABASE_URL, or store it without exposeToAgents.")
	case exposed && steeringNames.MatchString(name):
		return nil, fault.New(fault.Invalid, "name: %s steers an agent's runtime, so it cannot be exposed", name)
	case len(strings.TrimSpace(value)) < secrets.MinBytes:
		return nil, fault.New(fault.Invalid, "value: must have at least %d characters, since a shorter one cannot be redacted from text", secrets.MinBytes)
	case strings.ContainsRune(value, 0):
		return nil, fault.New(fault.Invalid, "value: cannot hold a NUL character")
	case !records.Has(tx, key(name, owner)) && byOwner.Count(tx, session.OwnerKeys(Workspace, session.Everyone)...) >= maxSecrets:
		return nil, fault.New(fault.Limit, "an office holds at most %d secrets", maxSecrets).Advise("Remove some on the Secrets page.")
	}
	s := &Secret{name, owner, exposed, tx.Now(), tx.MyID(), credentials.ConnectionOf(tx.View)}
	k.box.Put(tx.Store, s.boxName(), value)
	records.Put(tx.Store, s)
	s.record(tx, "secret.set")
	return s, nil
}

func (s *Secret) record(tx *session.Tx, action string) {
	tx.Record(action, "secret:"+s.Name, struct {
		Agent   string `json:"agent,omitzero"`
		Exposed bool   `json:"exposed"`
	}{people.Handle(tx, s.Owner), s.Exposed})
}

// Remove forgets a secret.
func (k *Keyring) Remove(tx *session.Tx, owner people.ID, name string) error {
	s, ok := records.Get(tx, key(strings.ToUpper(name), owner))
	if !ok {
		return fault.New(fault.NotFound, "there is no such secret")
	}
	k.remove(tx, s)
	return nil
}

func (k *Keyring) remove(tx *session.Tx, s *Secret) {
	k.box.Delete(tx.Store, s.boxName())
	records.Delete(tx.Store, key(s.Name, s.Owner))
	s.record(tx, "secret.removed")
}

// Retire forgets the secrets of an agent that was removed.
func (k *Keyring) Retire(tx *session.Tx, gone *people.Account) error {
	for _, s := range table.All(byOwner.Scan(tx, table.Under(session.OwnerKeys(gone.ID)...))) {
		k.remove(tx, s)
	}
	return nil
}

// List yields, by name, the workspace's secrets and those of some agents, or of
// [session.Everyone].
func List(r ledger.Reader, agents []people.ID, after string) iter.Seq2[string, *Secret] {
	return byOwner.Scan(r, table.Under(append(session.OwnerKeys(agents...), session.OwnerKeys(Workspace)...)...).From(after))
}

// Value returns an agent's own secret of a name, or else the workspace's. For
// [session.Everyone] it returns the workspace's, or else any agent's.
//
// via is the key that chose where the value goes, unless a person did. That is as
// good as reading it, so a key gets only what it stored.
func (k *Keyring) Value(r ledger.Reader, agent people.ID, name string, via credentials.Connection) (string, error) {
	s, ok := records.Get(r, key(name, agent))
	if !ok {
		s, ok = records.Get(r, key(name, Workspace))
	}
	if !ok && agent == session.Everyone {
		s, ok = table.First(records.Scan(r, table.Under(table.Key(name))))
	}
	if !ok {
		return "", fault.New(fault.Conflict, "the secret %s is not set", name).Advise("An admin stores it with set_workspace_secret.")
	}
	if via != "" && s.Connection != via {
		return "", fault.New(fault.Forbidden, "the secret %s was not stored with the key that registers this server, so it is not sent there", name).
			Advise("Store it with that key, or have an admin add the server on the Connections page.").Because("other_connection")
	}
	return k.open(r, s)
}

func (k *Keyring) open(r ledger.Reader, s *Secret) (string, error) {
	value, err := k.box.Get(r, s.boxName())
	if errors.Is(err, secrets.ErrUnreadable) {
		return "", fault.New(fault.Unavailable, "%s: %v", s.Name, err)
	}
	return value, err
}

// Exposed returns the secrets that an agent may hold, by name. An agent's own
// secret hides the workspace's of that name, also if it is not exposed.
func (k *Keyring) Exposed(v *session.View, agent people.ID) (values map[string]string, err error) {
	values = map[string]string{}
	for _, s := range List(v, []people.ID{agent}, "") {
		if !s.Exposed || s.Owner == Workspace && records.Has(v, key(s.Name, agent)) {
			continue
		}
		if values[s.Name], err = k.open(v, s); err != nil {
			return nil, err
		}
	}
	return values, nil
}
