// Package operations remembers what became of the writes that carried an
// operation id, so that a request which is sent again applies once.
package operations

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
)

// ID is an operation's id. The caller chooses it, and it is unique within the
// caller's account.
type ID string

// Status is how far an operation has come. A call that failed and changed
// nothing leaves no operation.
type Status string

// The statuses of an operation.
const (
	// Waiting means that a person must approve the call.
	Waiting Status = "awaiting_approval"
	// Running means that an effect has begun, and its outcome is not recorded.
	Running Status = "running"
	// Done means that the call was applied.
	Done Status = "done"
	// Uncertain means that an effect failed, and may have been applied.
	Uncertain Status = "uncertain"
)

// Operation is one write, and what became of it.
type Operation struct {
	Account people.ID `json:"account"`
	ID      ID        `json:"id"`
	// Tool is the tool's name, such as "files_trash".
	Tool    string    `json:"tool"`
	Status  Status    `json:"status"`
	Created time.Time `json:"created"`
	// Result is the result of a call that is [Done], unless it holds a secret.
	Result jsontext.Value `json:"result,omitzero"`
	// Failure is the error of a call that is [Uncertain].
	Failure *fault.Error `json:"failure,omitzero"`
}

func key(account people.ID, id ID) string { return table.Key(string(account), string(id)) }

var operations = table.New("operations", func(o *Operation) string { return key(o.Account, o.ID) })

// Get returns an account's operation, while it is remembered.
func Get(r ledger.Reader, account people.ID, id ID) (*Operation, bool) {
	return operations.Get(r, key(account, id))
}
