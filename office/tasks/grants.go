package tasks

import (
	"errors"
	"iter"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// Authority is an agent's right over others' tasks, and never reaches its own
// work. A person who holds one is asked to review all that their roles reach.
type Authority string

const (
	// WorkTransition lets its holder make any move, acceptance included. An
	// agent that has it sees every task, and may reassign it.
	WorkTransition Authority = "WORK_TRANSITION"
	// ReviewDecide lets its holder accept work or send it back. An agent that
	// has it sees every task that is in review.
	ReviewDecide Authority = "REVIEW_DECIDE"
)

// Grant is one account's hold of an authority.
type Grant struct {
	Account   people.ID `json:"account"`
	Authority Authority `json:"authority"`
	By        people.ID `json:"by"`
	Issued    time.Time `json:"issued"`
}

func grantKey(account people.ID, a Authority) string { return table.Key(string(account), string(a)) }

var grants = table.New("tasks.grants", func(g *Grant) string { return grantKey(g.Account, g.Authority) })

func holds(v *session.View, a Authority) bool { return grants.Has(v, grantKey(v.MyID(), a)) }

// Grants yields the grants in force, behind a position.
func Grants(r ledger.Reader, after string) iter.Seq2[string, *Grant] {
	return grants.Scan(r, table.Under("").From(after))
}

// reviewerOf returns the agent to wake for submitted work: the first holder of
// [ReviewDecide], or else of [WorkTransition], that could accept it now.
func reviewerOf(v *session.View, t *Task) (reviewer session.Agent, found bool) {
	for _, g := range Grants(v, "") {
		agent, ok := v.AgentByID(g.Account)
		if !ok || g.Account == v.MyID() || agent.Status() == session.Paused || workedOn(v, g.Account, t) || mayDirect(v, g.Account) != nil {
			continue
		}
		if g.Authority == ReviewDecide {
			return agent, true
		} else if !found {
			reviewer, found = agent, true
		}
	}
	return reviewer, found
}

// SetGrant issues or withdraws a grant, and reports whether that changed
// anything. An agent that could accept nothing before is woken for the work
// that waits in review. The caller checks the right to do so.
func (b *Board) SetGrant(tx *session.Tx, to *people.Account, a Authority, granted bool) (changed bool, w Wake, err error) {
	reviewed := grants.Has(tx, grantKey(to.ID, WorkTransition)) || grants.Has(tx, grantKey(to.ID, ReviewDecide))
	changed, err = setGrant(tx, to, a, granted)
	if agent, isAgent := tx.AgentByID(to.ID); isAgent && changed && !reviewed {
		w, err = b.askDrain(tx, agent)
	}
	return changed, w, err
}

func setGrant(tx *session.Tx, to *people.Account, a Authority, granted bool) (bool, error) {
	key, action := grantKey(to.ID, a), "grant.withdrawn"
	switch {
	case grants.Has(tx, key) == granted:
		return false, nil
	case granted && to.Kind == people.Human && !tx.PersonCan(to.ID, policy.TasksWrite, perms.Anywhere()):
		return false, fault.New(fault.Invalid, "member: %s cannot change tasks, so a grant would do nothing", to.Handle).
			Advise("Give them the role %s first.", policy.Member)
	case granted:
		grants.Put(tx.Store, &Grant{to.ID, a, tx.MyID(), tx.Now()})
		action = "grant.issued"
	default:
		grants.Delete(tx.Store, key)
	}
	tx.Record(action, to.Actor(), struct {
		Authority Authority `json:"authority"`
	}{a})
	return true, nil
}

// Retire withdraws a removed account's grants. Its tasks and comments stay.
func Retire(tx *session.Tx, gone *people.Account) error {
	_, first := setGrant(tx, gone, WorkTransition, false)
	_, second := setGrant(tx, gone, ReviewDecide, false)
	return errors.Join(first, second)
}
