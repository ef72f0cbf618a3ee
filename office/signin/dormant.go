package signin

import (
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
)

// Dormant returns the secret of a browser for someone who has no account yet.
// It is filed under holder, and signs nobody in until [Adopt].
func Dormant(tx *session.Tx, holder, label string) (secret string, err error) {
	secret, _, err = tokens.Mint(tx.Store, credentials.By(tx), tokens.Spec{
		Owner: holder, Kind: string(browser), Name: table.NewID[string]() + " " + label,
		Scopes: []string{string(ByLink)}, Expires: tx.Now().Add(BrowserLifetime),
	})
	return secret, err
}

// Adopt gives a token to a person if it is a [Dormant] browser, and reports whether it is.
func Adopt(tx *session.Tx, t *tokens.Token, person *people.Account) bool {
	if t.Kind != string(browser) {
		return false
	}
	tokens.Transfer(tx.Store, credentials.By(tx), t, browser.holder(person.ID), person.Actor())
	return true
}
