package scalebench

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/office/alerts"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/grants"
	"github.com/officed/officed/office/onboarding"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// props put in the store what no tool can, for a step "give". Each is for an account, and may return an id.
var props = map[string]func(*session.Tx, *people.Account) (id string, err error){
	"alert": func(tx *session.Tx, agent *people.Account) (string, error) {
		return string(alerts.Raise(tx, alerts.Alert{Kind: alerts.Breaker, Agent: agent.ID, Text: agent.Handle})), nil
	},
	"grant": func(tx *session.Tx, person *people.Account) (string, error) {
		tx = tx.As(session.Identity{Actor: person.Actor(), Me: person})
		consent := grants.Consent{ClientID: "bench", Scopes: []string{credentials.ScopeWorkspaceRead}}
		if err := grants.Give(tx, consent, grants.Digest(rand.Text())); err != nil {
			return "", err
		}
		return grants.Of(tx.View, person.ID)[0].ID, nil
	},
	// The command is cancelled at once, or its backup would run beside the cases that follow.
	"command": func(tx *session.Tx, _ *people.Account) (string, error) {
		return string(backup.Request(tx, backup.Repair).ID), backup.Restored(tx, session.Restore{})
	},
	// Only a finished sign-in at a provider writes this record.
	"identity": func(tx *session.Tx, person *people.Account) (string, error) {
		tx.Store.Put("signin.identities", string(person.ID), fmt.Appendf(nil, `{"account":%q,"issuer":"bench","subject":%[1]q}`, person.ID))
		return "", nil
	},
	// An office has one first job, so it is made to forget the last.
	"fresh-start": func(tx *session.Tx, _ *people.Account) (string, error) {
		const space, key = "onboarding", "office"
		var s onboarding.State
		if err := json.Unmarshal(tx.Get(space, key), &s); err != nil {
			return "", err
		}
		s.Task, s.Since, s.Receipt = "", "", nil
		text, err := json.Marshal(s)
		tx.Store.Put(space, key, text)
		return "", err
	},
}

// give makes one of the props for an email or a slug.
func (o *office) give(handle, prop string) (id []byte, err error) {
	err = o.Office.Store.Update(context.Background(), "bench", func(tx *session.Tx) error {
		account, ok := tx.Account(handle)
		if !ok || props[prop] == nil {
			return fmt.Errorf("there is no %s to give to %s", prop, handle)
		}
		tx.Store.Bookkeeping()
		made, err := props[prop](tx, account)
		id = []byte(made)
		return err
	})
	return id, err
}
