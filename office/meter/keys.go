package meter

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/session"
)

// Key says that a provider's key is stored. Nothing returns the key itself.
type Key struct {
	Provider string    `json:"provider"`
	Set      time.Time `json:"set_at"`
}

var (
	keys    = table.New("meter.keys", func(k *Key) string { return k.Provider })
	keyForm = regexp.MustCompile(`^[!-~]+$`)
)

func secretName(provider string) string { return "model/" + provider }

// Keys returns the providers whose keys are stored, in order.
func Keys(r ledger.Reader) []*Key { return table.All(keys.Scan(r, table.Under(""))) }

// Keyed reports whether a provider has the key that it needs. Those that
// office.yaml adds may need none, as is usual for a server of one's own.
func Keyed(r ledger.Reader, provider string) bool {
	return builtIn[provider] == nil || keys.Has(r, provider)
}

// SetKey stores a provider's key, and lets any runs that were held for that
// provider start.
func (m *Meter) SetKey(tx *session.Tx, provider, key string) (*Key, error) {
	provider = strings.ToLower(provider)
	if _, ok := tx.Policy.Office.Providers[provider]; !ok {
		return nil, fault.New(fault.Invalid, "provider: must be one of %s", strings.Join(slices.Sorted(maps.Keys(tx.Policy.Office.Providers)), ", ")).
			Advise("Add any other provider under providers in office.yaml first.")
	}
	if key = strings.TrimSpace(strings.TrimPrefix(key, "\ufeff")); !keyForm.MatchString(key) {
		return nil, fault.New(fault.Invalid, "key: must be one word of printable ASCII")
	}
	stored := &Key{provider, tx.Now()}
	m.secrets.Put(tx.Store, secretName(provider), key)
	keys.Put(tx.Store, stored)
	tx.Record("model.key.set", target(provider), nil)
	lift(tx, provider)
	return stored, nil
}

// RemoveKey forgets a provider's key. No later request carries it.
func (m *Meter) RemoveKey(tx *session.Tx, provider string) error {
	if provider = strings.ToLower(provider); !keys.Has(tx, provider) {
		return fault.New(fault.NotFound, "no key is stored for that provider")
	}
	m.secrets.Delete(tx.Store, secretName(provider))
	keys.Delete(tx.Store, provider)
	tx.Record("model.key.removed", target(provider), nil)
	return nil
}

// target names a provider in the ledger.
func target(provider string) string { return "provider:" + provider }
