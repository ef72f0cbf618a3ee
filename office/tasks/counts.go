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
	sizes = table.NewCounter("tasks.sizes")
	// dues is keyed by shelf and due day, and counts open tasks.
	dues = table.NewCounter("tasks.dues")
	// events is keyed by shelf, day, and the status that a task entered or created.
	events = table.NewCounter("tasks.events")
	// submitted holds the tasks in review, by creator or anyone and by home or anywhere.
	submitted = tasks.Index("submitted", func(t *Task) []string {
		if t.Status != InReview {
			return nil
		}
		keys := slices.Concat(submittedKeys("", session.Everyone, t.Home), submittedKeys(t.Creator, session.Everyone, t.Home))
		slices.Sort(keys)
		return slices.Compact(keys)
	}).Counted()
)

const created = "created"

func submittedKeys(creator people.ID, homes ...people.ID) []string {
	return session.StatusKeys(creator, homes...)
}

func (e *edit) count() {
	add := func(t *Task, n int64) {
		for _, s := range t.shelves() {
			sizes.Add(e.tx.Store, table.Key(string(s), string(t.Status)), n)
			if t.Due != "" && !t.Status.Closed() {
				dues.Add(e.tx.Store, table.Key(string(s), t.Due), n)
			}
		}
	}
	note := func(event string) {
		for _, s := range e.task.shelves() {
			events.Add(e.tx.Store, table.Key(string(s), e.tx.Today(), event), 1)
		}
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

// Sizes counts, by status, the tasks that a person may see.
func Sizes(v *session.View) map[Status]int {
	byStatus := map[Status]int{}
	for _, status := range Statuses() {
		byStatus[status] = 0
	}
	for at, n := range table.Among(v, sizes, reachOf(v).shelves, "") {
		byStatus[Status(strings.TrimSuffix(at.Position, "\x00"))] += int(n)
	}
	return byStatus
}

// CountOverdue counts the overdue tasks that a person may see.
func CountOverdue(v *session.View) (count int) {
	for _, s := range table.InUse(v, dues, reachOf(v).shelves) {
		for _, n := range dues.Scan(v, table.Under(table.Key(string(s))).Backward().From(v.Today())) {
			count += int(n)
		}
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
	for at, n := range table.Among(v, events, reachOf(v).shelves, since) {
		day, event, _ := strings.Cut(strings.TrimSuffix(at.Position, "\x00"), "\x00")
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
	homes := func(p perms.Permission) []people.ID {
		ids := v.Owners(p, "")
		if !slices.Contains(ids, session.Everyone) && v.Can(p, perms.Anywhere()) {
			ids = append(ids, v.MyID())
		}
		return ids
	}
	writes := homes(policy.TasksWrite)
	reviews := writes
	if !holds(v, ReviewDecide) && !holds(v, WorkTransition) {
		reviews = within(homes(policy.TasksReview), writes)
	}
	all, mine := submittedKeys("", reviews...), submittedKeys(v.MyID(), writes...)
	count = submitted.Count(v, all...) + submitted.Count(v, mine...) - submitted.Count(v, submittedKeys(v.MyID(), reviews...)...)
	// A task can stand under both kinds of key.
	newest = table.Take(submitted.Scan(v, table.Under(slices.Concat(all, mine)...).Backward()), 2*limit)
	newest = slices.CompactFunc(newest, func(a, b *Task) bool { return a.ID == b.ID })
	return count, newest[:min(limit, len(newest))]
}

// within returns the homes that two lists share.
func within(a, b []people.ID) []people.ID {
	switch {
	case slices.Contains(a, session.Everyone):
		return b
	case slices.Contains(b, session.Everyone):
		return a
	}
	b = slices.Sorted(slices.Values(b))
	return slices.DeleteFunc(a, func(id people.ID) bool { _, found := slices.BinarySearch(b, id); return !found })
}
