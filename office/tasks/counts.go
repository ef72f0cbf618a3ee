package tasks

import (
	"slices"
	"strings"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

var (
	// sizes is keyed by shelf and status.
	sizes    = table.NewCounter("tasks.sizes")
	statuses = tasks.Rollup("status", func(t *Task) (table.Unit, []string) {
		return table.Member(t.Home), table.One(string(t.Status))
	})
	// dues counts open tasks by due day.
	dues = tasks.Rollup("due", func(t *Task) (table.Unit, []string) {
		if t.Due == "" || t.Status.Closed() {
			return "", nil
		}
		return table.Member(t.Home), table.One(t.Due)
	})
	// events is by day, and the status that a task entered or created.
	events = table.NewRollup("tasks.events")
	// submitted holds the tasks in review, by creator or anyone and by home or anywhere.
	submitted = tasks.Index("submitted", func(t *Task) []string {
		if t.Status != InReview {
			return nil
		}
		keys := slices.Concat(submittedKeys("", session.Everyone, t.Home), submittedKeys(t.Creator, session.Everyone, t.Home))
		slices.Sort(keys)
		return slices.Compact(keys)
	})
	// submittedBy counts them by creator.
	submittedBy = tasks.Rollup("submitted", func(t *Task) (table.Unit, []string) {
		if t.Status != InReview {
			return "", nil
		}
		return table.Member(t.Home), table.One(string(t.Creator))
	})
)

const created = "created"

func submittedKeys(creator people.ID, homes ...people.ID) []string {
	return session.StatusKeys(creator, homes...)
}

func (e *edit) count() {
	add := func(t *Task, n int64) {
		for _, s := range t.shelves() {
			sizes.Add(e.tx.Store, table.Key(string(s), string(t.Status)), n)
		}
	}
	note := func(event string) {
		events.Add(e.tx.Store, table.Member(e.task.Home), table.Key(e.tx.Today(), event), 1)
	}
	if add(e.task, 1); e.isNew() {
		note(created)
	} else {
		add(e.was, -1)
	}
	if status := e.task.Status; e.moved() && (status == InReview || status.Closed()) {
		note(string(status))
	}
}

// homeUnits returns the homes of the tasks on which a person holds a permission.
func homeUnits(v *session.View, p perms.Permission) []table.Unit {
	units := v.Units(p, "")
	if !slices.Contains(units, table.Whole) && v.Can(p, perms.Anywhere()) {
		units = append(units, table.Member(v.MyID()))
	}
	return units
}

// homes is [homeUnits] as sorted keys of an index.
func homes(v *session.View, p perms.Permission) []people.ID {
	ids := v.Owners(p, "")
	if !slices.Contains(ids, session.Everyone) && v.Can(p, perms.Anywhere()) {
		at, _ := slices.BinarySearch(ids, v.MyID())
		ids = slices.Insert(ids, at, v.MyID())
	}
	return ids
}

// Sizes counts, by status, the tasks that a person may see.
func Sizes(v *session.View) map[Status]int {
	byStatus := map[Status]int{}
	for _, status := range Statuses() {
		byStatus[status] = 0
	}
	for position, n := range statuses.Scan(v, table.Under(""), homeUnits(v, policy.TasksRead)...) {
		byStatus[Status(table.Parts(position)[0])] += int(n)
	}
	return byStatus
}

// CountOverdue counts the overdue tasks that a person may see.
func CountOverdue(v *session.View) (count int) {
	for _, n := range dues.Scan(v, table.Under("").Backward().From(v.Today()), homeUnits(v, policy.TasksRead)...) {
		count += int(n)
	}
	return count
}

// Tally counts what happened to tasks.
type Tally struct {
	Created   int `json:"created"`
	Submitted int `json:"submitted" doc:"Moves to in_review."`
	Accepted  int `json:"accepted"`
	Cancelled int `json:"cancelled"`
}

// Plus returns the sum of two tallies.
func (t Tally) Plus(u Tally) Tally {
	return Tally{t.Created + u.Created, t.Submitted + u.Submitted, t.Accepted + u.Accepted, t.Cancelled + u.Cancelled}
}

// Tallies returns what happened within a person's reach, by day, from a day on.
// An event stays with the account that its task lay with at the time.
func Tallies(v *session.View, since string) map[string]Tally {
	byDay := map[string]Tally{}
	for position, n := range events.Scan(v, table.Under("").From(since), homeUnits(v, policy.TasksRead)...) {
		day, event, _ := strings.Cut(strings.TrimSuffix(position, "\x00"), "\x00")
		t := byDay[day]
		switch event {
		case created:
			t.Created += int(n)
		case string(InReview):
			t.Submitted += int(n)
		case string(Done):
			t.Accepted += int(n)
		case string(Cancelled):
			t.Cancelled += int(n)
		}
		byDay[day] = t
	}
	return byDay
}

// ToReview returns how many tasks in review a person is asked to accept, and the
// newest of them: those that they created, or all in reach of a lead or a grant.
func ToReview(v *session.View, limit int) (count int, newest []*Task) {
	review := policy.TasksReview
	if holds(v, ReviewDecide) || holds(v, WorkTransition) {
		review = policy.TasksWrite
	}
	writes, me := homeUnits(v, policy.TasksWrite), table.Key(string(v.MyID()))
	reviews := table.Common(v, homeUnits(v, review), writes)
	count = int(statuses.Sum(v, reviews, table.Key(string(InReview))) + submittedBy.Sum(v, writes, me) - submittedBy.Sum(v, reviews, me))
	if limit = min(limit, count); limit == 0 {
		return count, nil
	}
	for _, t := range submitted.ScanSubset(v, awaiting(v.MyID(), homes(v, review), homes(v, policy.TasksWrite))) {
		// A task can stand under both kinds of key.
		if len(newest) == 0 || newest[len(newest)-1].ID != t.ID {
			if newest = append(newest, t); len(newest) == limit {
				break
			}
		}
	}
	return count, newest
}

// awaiting selects the tasks in review that lie in writes, and either lie in reviews or were created by a person.
func awaiting(creator people.ID, reviews, writes []people.ID) table.Subset[Task] {
	return table.Subset[Task]{
		Whole: table.Under(submittedKeys("", session.Everyone)...).Backward(),
		Has:   func(t *Task) bool { return among(writes, t.Home) && (t.Creator == creator || among(reviews, t.Home)) },
		Prefixes: func() []string {
			return slices.Concat(submittedKeys("", within(reviews, writes)...), submittedKeys(creator, writes...))
		},
		Seeks: len(writes),
	}
}

// among reports whether sorted homes cover one.
func among(homes []people.ID, home people.ID) bool {
	_, found := slices.BinarySearch(homes, home)
	return found || len(homes) > 0 && homes[0] == session.Everyone
}

// within returns the homes that two sorted lists share.
func within(a, b []people.ID) []people.ID {
	if among(a, session.Everyone) {
		return b
	}
	return slices.DeleteFunc(slices.Clone(a), func(id people.ID) bool { return !among(b, id) })
}
