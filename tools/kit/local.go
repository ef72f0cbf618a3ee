package kit

import (
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/tools"
)

// LocalKind is the kind of caller that holds the office's folder.
const LocalKind = "cli"

// Local is the caller of a command on the office's own machine. With an
// account it has that person's rights, and with none all rights. actedFor is
// the email or slug for whom it acts, if any.
func Local(osUser, actedFor string, account people.ID) tools.Caller {
	return tools.Caller{Actor: "system:cli", Kind: LocalKind, OSUser: osUser, For: actedFor, Account: string(account)}
}
