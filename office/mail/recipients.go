package mail

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/officed/officed/internal/address"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// maxOutsideFiles is the most bytes attached to an outside mail. Encoded, that
// stays under the 25 MB that mail servers commonly take.
const maxOutsideFiles = 15 << 20

// Recipient is an account of the office, or an outside address with its delivery.
type Recipient struct {
	Account  people.ID `json:"account,omitzero"`
	Address  string    `json:"address,omitzero"`
	Delivery outbox.ID `json:"delivery,omitzero"`
}

// delivered is the status of a mail to an account, which has it at once.
const delivered outbox.Status = "delivered"

// Status says how far a mail has come to this recipient, and what went wrong.
func (to Recipient) Status(r ledger.Reader) (status outbox.Status, reason string) {
	if d, ok := outbox.Get(r, to.Delivery); ok {
		return d.Status, d.Reason
	}
	return delivered, ""
}

// Handle is the recipient's slug or email.
func (to Recipient) Handle(r ledger.Reader) string {
	return cmp.Or(to.Address, people.Handle(r, to.Account))
}

func names(r ledger.Reader, to []Recipient) string {
	all := make([]string, len(to))
	for i := range to {
		all[i] = to[i].Handle(r)
	}
	return strings.Join(all, ", ")
}

// resolve returns whom some names mean, each once, if the actor may write to them.
func resolve(v *session.View, names []string) (all []Recipient, err error) {
	for i, name := range names {
		to, err := recipient(v, name, i+1)
		if err != nil {
			return nil, err
		}
		if agent, ok := v.AgentByID(to.Account); ok && to.Account != v.MyID() {
			if err := runs.MayWake(v, agent, policy.MailSend); err != nil {
				return nil, err
			}
		}
		if !slices.ContainsFunc(all, func(r Recipient) bool { return r.Account == to.Account && strings.EqualFold(r.Address, to.Address) }) {
			all = append(all, to)
		}
	}
	return all, nil
}

// recipient looks up the nth name of a list.
func recipient(v *session.View, name string, n int) (Recipient, error) {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return Recipient{}, fault.New(fault.Invalid, "to: recipient %d holds a newline or another control character", n)
	}
	name = strings.TrimPrefix(strings.TrimSpace(name), "@")
	if !strings.Contains(name, "@") {
		a, ok := v.Named(name)
		if !ok || !v.IsAgent() && (a.Kind != people.Agent || !sees(v, v.TargetOf(a.ID))) {
			return Recipient{}, fault.New(fault.NotFound, "to: recipient %d is no account here, or you may not see it", n)
		}
		return Recipient{Account: a.ID}, nil
	}
	email, ok := address.Email(name)
	switch {
	case !v.IsAgent():
		return Recipient{}, fault.New(fault.Invalid, "to: recipient %d is an email address, and people write only to agents, by slug", n)
	case !ok:
		return Recipient{}, fault.New(fault.Invalid, "to: recipient %d is not one email address, such as sam@example.com", n)
	}
	if a, ok := v.Account(email); ok {
		return Recipient{Account: a.ID}, nil
	}
	return Recipient{Address: email}, nil
}

func sees(v *session.View, agent perms.Target) bool {
	return v.Can(policy.AgentRead, agent) || v.Can(policy.MailSend, agent)
}

// repliesTo returns those of a mail's sender and recipients whom the actor's
// reply can reach. An agent may answer anyone who is already on the mail.
func repliesTo(v *session.View, m *Message, all bool) (reached []Recipient, err error) {
	candidates := []Recipient{{Account: m.From}}
	if all || m.From == v.MyID() {
		candidates = append(candidates, m.To...)
	}
	for _, to := range candidates {
		to.Delivery = ""
		account, ok := people.Get(v, to.Account)
		reachable := ok && account.Present() && account.ID != v.MyID() || to.Address != "" && v.IsAgent()
		if !reachable || slices.Contains(reached, to) {
			continue
		}
		if agent, ok := v.AgentByID(to.Account); ok && !v.IsAgent() {
			if err := runs.MayWake(v, agent, policy.MailSend); err != nil {
				return nil, err
			}
		}
		reached = append(reached, to)
	}
	if len(reached) == 0 {
		return nil, fault.New(fault.Conflict, "there is nobody to reply to: the mail is from the office, from yourself or from an account that was removed").
			Advise("Send a new mail.")
	}
	return reached, nil
}

// sendOutside queues an email for each outside address, and returns how many there are.
func (p *Post) sendOutside(tx *session.Tx, m *Message, body string) (int, error) {
	email := outbox.Message{Subject: m.Subject, Text: body, Ref: string(m.ID), InReplyTo: string(m.InReplyTo)}
	for _, to := range m.To {
		if to.Address != "" {
			email.Shown = append(email.Shown, to.Address)
		}
	}
	if len(email.Shown) == 0 {
		return 0, nil
	}
	if err := tx.Permit(policy.CapMailExternal, perms.At()); err != nil {
		return 0, err
	}
	tx.Outside()
	tx.Pin("outside addresses", strings.Join(email.Shown, ", "))
	email.Author = tx.Me.Name
	var size int64
	for _, a := range m.Attachments {
		size += a.Size
		email.Attachments = append(email.Attachments, outbox.Attachment{Name: a.Name, ContentType: a.ContentType, Content: string(a.Content)})
	}
	if size > maxOutsideFiles {
		return 0, fault.New(fault.Limit, "the attachments have %d bytes, and mail to an outside address may carry %d", size, maxOutsideFiles).
			Advise("Attach less.")
	}
	for i := range m.To {
		if email.To = m.To[i].Address; email.To != "" {
			id, err := p.outbox.Queue(tx, email)
			if err != nil {
				return 0, err
			}
			outbox.Hold(tx, id)
			m.To[i].Delivery = id
		}
	}
	return len(email.Shown), nil
}
