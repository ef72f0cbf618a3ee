package notifications

import (
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// ToldOf reports whether an account has a notification of a message in a thread.
func ToldOf(r ledger.Reader, account people.ID, t session.Thread) bool {
	_, ok := bySubject.Find(r, table.Key(string(account), t.Kind, t.ID))
	return ok
}
