package invitations

import (
	"context"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/signin"
)

var errCode = fault.New(fault.Unauthenticated, "this invitation has expired, or was withdrawn")

func byCode(v *session.View, code string) (*Invitation, error) {
	i, ok := ByProof(v, code)
	// One that waits for admission can be looked at for as long as it waits.
	if !ok || i.Kind != people.Human || !i.Opens(v.Now()) && (i.Status != Accepted || i.Account != "") {
		return nil, errCode
	}
	return i, nil
}

// Welcome is what a person's code shows before they are signed in.
type Welcome struct {
	*Invitation
	Office string
}

// Peek returns the invitation of a person's code, and leaves the code unspent.
func Peek(ctx context.Context, store *session.Store, code string) (w Welcome, err error) {
	err = store.View(ctx, func(v *session.View) (err error) {
		w.Office = v.Policy.Office.Name
		w.Invitation, err = byCode(v, code)
		return err
	})
	return w, err
}

// AcceptInBrowser spends a person's code on the secret of a browser, which is
// signed in from the moment that they are admitted.
func AcceptInBrowser(ctx context.Context, store *session.Store, code, label string) (secret string, err error) {
	if w, err := Peek(ctx, store, code); err != nil { // so that strangers do not queue for the writer
		return "", err
	} else if w.Status != Pending {
		return "", errUsed
	}
	err = store.Update(ctx, "invitations", func(tx *session.Tx) error {
		i, err := byCode(tx.View, code)
		if err != nil {
			return err
		} else if i.Status != Pending {
			return errUsed
		}
		account, admitted := people.Get(tx, i.Account)
		if admitted && !account.Present() {
			return errCode
		}
		if secret, err = signin.Dormant(tx, i.Target(), label); err != nil {
			return err
		}
		if admitted {
			handOver(tx, i, account)
		}
		spend(tx, i)
		return nil
	})
	return secret, err
}
