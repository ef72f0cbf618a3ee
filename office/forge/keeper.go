package forge

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/egress"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const (
	// BoxPrefix starts the name under which the credential is sealed.
	BoxPrefix = "forge/"
	// Topic fires when the credential changes, or there is news for the policy's remote.
	Topic = "forge"
	// Target names the forge in the ledger.
	Target = "office:forge"

	boxName = BoxPrefix + "key"
)

// Key says that a credential is stored, and for what. Nothing returns the credential itself.
type Key struct {
	Kind  policy.ForgeKind `json:"kind"`
	URL   string           `json:"url"`
	AppID int              `json:"app_id,omitzero"`
	Set   time.Time        `json:"set_at"`
}

// fits reports whether the credential was stored for a forge. It is sent to no other.
func (k *Key) fits(f *policy.Forge) bool {
	return f != nil && k.Kind == f.Kind && k.URL == f.URL && k.AppID == f.AppID
}

var (
	keys      = table.New("forge.key", func(*Key) string { return boxName })
	tokenForm = regexp.MustCompile(`^[!-~]+$`)
)

// StoredKey returns what is known of the credential, if one is stored.
func StoredKey(v *session.View) (*Key, bool) { return keys.Get(v, boxName) }

// Keeper holds the credential of an office's forge.
type Keeper struct {
	box *secrets.Box
	// last is kept for its App's tokens.
	last atomic.Pointer[connection]
}

type connection struct {
	settings policy.Forge
	key      string
	app      *app
}

// New returns the keeper of an office.
func New(box *secrets.Box) *Keeper { return &Keeper{box: box} }

func errNoForge() error {
	return fault.New(fault.Conflict, "the office has no forge").Advise("An owner names GitHub or Gitea under forge in office.yaml.")
}

// Forge returns the forge that office.yaml names, or a conflict if there is
// none. It is an [App] if it has an App's key. With no credential that fits, it
// reads what is public and writes nothing. It does not use the network.
func (k *Keeper) Forge(v *session.View) (Forge, error) {
	settings := v.Policy.Office.Forge
	if settings == nil || settings.Kind == policy.PlainGit {
		return nil, errNoForge()
	}
	key, err := k.key(v)
	if err != nil {
		return nil, err
	}
	if settings.AppID != 0 && key != "" {
		return k.app(*settings, key, v.Network())
	}
	missing := MissingKey(v)
	token := func(_ context.Context, _ string, access Access) (string, error) {
		if access == Write {
			return key, missing
		}
		return key, nil
	}
	if settings.Kind == policy.Gitea {
		f := newGitea(settings.URL, v.Network())
		f.token = token
		return f, nil
	}
	f := newGitHub(settings.URL, v.Network())
	f.token = token
	return f, nil
}

func (k *Keeper) app(settings policy.Forge, key string, network *egress.Network) (Forge, error) {
	if c := k.last.Load(); c != nil && c.settings == settings && c.key == key {
		return c.app, nil
	}
	a, err := newApp(settings.URL, settings.AppID, key, network)
	if err != nil {
		return nil, err
	}
	k.last.Store(&connection{settings, key, a})
	return a, nil
}

// Plain returns the remote that office.yaml names with the kind git. Its
// credential is a token, or "user:password".
func (k *Keeper) Plain(v *session.View) (Remote, error) {
	settings := v.Policy.Office.Forge
	if settings == nil || settings.Kind != policy.PlainGit {
		return Remote{}, errNoForge()
	}
	key, err := k.key(v)
	if user, password, ok := strings.Cut(key, ":"); ok {
		return Remote{settings.URL, user, password, v.Network()}, err
	}
	return Remote{settings.URL, "officed", key, v.Network()}, err
}

// MissingKey says why the forge has no credential, or is nil if it has one.
func MissingKey(v *session.View) error {
	switch stored, ok := StoredKey(v); {
	case !ok:
		return fault.New(fault.Unavailable, "no credential is stored for the forge").Advise(mendKey)
	case !stored.fits(v.Policy.Office.Forge):
		return fault.New(fault.Unavailable, "the stored credential is for another forge than office.yaml names, so it is not sent").Advise(mendKey)
	}
	return nil
}

// key returns the credential, or "" if none fits.
func (k *Keeper) key(v *session.View) (string, error) {
	if stored, ok := StoredKey(v); !ok || !stored.fits(v.Policy.Office.Forge) {
		return "", nil
	}
	key, err := k.box.Get(v, boxName)
	if errors.Is(err, secrets.ErrUnreadable) {
		return "", fault.New(fault.Unavailable, "the forge's credential: %v", err)
	}
	return key, err
}

// SetKey stores the credential for the forge that office.yaml names now: a
// token, or an App's private key.
func (k *Keeper) SetKey(tx *session.Tx, key string) (*Key, error) {
	settings := tx.Policy.Office.Forge
	key = strings.TrimSpace(strings.TrimPrefix(key, "\ufeff"))
	switch {
	case settings == nil:
		return nil, errNoForge()
	case settings.AppID != 0:
		if _, err := newApp(settings.URL, settings.AppID, key, tx.Network()); err != nil {
			return nil, err
		}
	case strings.HasPrefix(key, "-----BEGIN"):
		return nil, fault.New(fault.Invalid, "key: is a private key, but office.yaml gives the forge no app_id").Advise("Add the GitHub App's id there first, or store a token.")
	case !tokenForm.MatchString(key):
		return nil, fault.New(fault.Invalid, "key: must be one word of printable ASCII")
	}
	stored := &Key{settings.Kind, settings.URL, settings.AppID, tx.Now()}
	k.box.Put(tx.Store, boxName, key)
	keys.Put(tx.Store, stored)
	tx.Store.Notify(Topic)
	tx.Record("forge.key.set", Target, struct {
		Kind policy.ForgeKind `json:"kind"`
		URL  string           `json:"url"`
	}{stored.Kind, stored.URL})
	return stored, nil
}

// RemoveKey forgets the credential.
func (k *Keeper) RemoveKey(tx *session.Tx) error {
	if !keys.Has(tx, boxName) {
		return fault.New(fault.NotFound, "no credential is stored for the forge")
	}
	k.box.Delete(tx.Store, boxName)
	keys.Delete(tx.Store, boxName)
	tx.Store.Notify(Topic)
	tx.Record("forge.key.removed", Target, nil)
	return nil
}
