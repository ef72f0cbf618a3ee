package outbox

import (
	"errors"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const passwordPrefix = "smtp/"

// passwordName ties a password to its host and user, so that an edit of
// office.yaml cannot send it elsewhere.
func passwordName(s *policy.SMTP) string { return passwordPrefix + table.Key(s.Host, s.Username) }

// account is a server and the way in.
type account struct {
	*policy.SMTP
	password string
	// office is the name in the From header.
	office string
}

func (o *Outbox) account(v *session.View) (a account, err error) {
	if a.SMTP, a.office = v.Policy.Office.SMTP, v.Policy.Office.Name; a.SMTP == nil {
		return a, errNoServer
	}
	if a.Username == "" {
		return a, nil
	}
	a.password, err = o.secrets.Get(v, passwordName(a.SMTP))
	if errors.Is(err, secrets.ErrNotFound) || errors.Is(err, secrets.ErrUnreadable) {
		return a, fault.New(fault.Unavailable, "this office cannot send email: it has no password for the smtp host and username in office.yaml").
			Advise("Ask an admin to store one with smtp_password_set.")
	}
	return a, err
}

// HasPassword reports whether a password is stored for the server in force.
func (o *Outbox) HasPassword(v *session.View) bool {
	s := v.Policy.Office.SMTP
	return s != nil && o.secrets.Has(v, passwordName(s))
}

// SetPassword stores the password of the host and username in force, in the
// place of any other.
func (o *Outbox) SetPassword(tx *session.Tx, password string) error {
	s := tx.Policy.Office.SMTP
	if s == nil || s.Username == "" {
		return fault.New(fault.Conflict, "office.yaml names no smtp host and username for this password").
			Advise("Add smtp, with host, from and username, to office.yaml first.")
	}
	o.erasePasswords(tx)
	o.secrets.Put(tx.Store, passwordName(s), password)
	tx.Record("smtp.password.set", "smtp:"+s.Host, nil)
	return nil
}

// RemovePassword forgets the stored password, if there is one.
func (o *Outbox) RemovePassword(tx *session.Tx) {
	if o.erasePasswords(tx) {
		tx.Record("smtp.password.removed", "office:"+tx.WorkplaceID(), nil)
	}
}

func (o *Outbox) erasePasswords(tx *session.Tx) (erased bool) {
	names := o.secrets.Names(tx, passwordPrefix)
	for _, name := range names {
		o.secrets.Delete(tx.Store, passwordPrefix+name)
	}
	return len(names) > 0
}
