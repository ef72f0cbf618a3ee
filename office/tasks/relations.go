package tasks

import (
	"iter"
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/session"
)

const (
	maxBlockers = 50
	// maxRelated bounds a task's subtasks, and also the tasks that it blocks.
	maxRelated = 500
	// maxWalk bounds the tasks that a search for a cycle reads.
	maxWalk = 10_000
)

// Relation is how other tasks stand to one.
type Relation string

// The relations between tasks.
const (
	Parent    Relation = "parent"
	Subtasks  Relation = "subtasks"
	BlockedBy Relation = "blockedBy"
	Blocking  Relation = "blocking"
)

func (r Relation) key(id ID) string { return table.Key(string(r), string(id)) }

// pointing lists each task under those that it names.
var pointing = tasks.Index("related", func(t *Task) (keys []string) {
	if t.Parent != "" {
		keys = append(keys, Subtasks.key(t.Parent))
	}
	for _, id := range t.Blockers {
		keys = append(keys, Blocking.key(id))
	}
	return keys
}).Counted()

func (t *Task) parents() []ID {
	if t.Parent == "" {
		return nil
	}
	return []ID{t.Parent}
}

func (t *Task) blockers() []ID { return t.Blockers }

// Related yields the tasks in a relation to t that the actor may see, newest
// first, behind a position.
func Related(v *session.View, t *Task, r Relation, after string) iter.Seq2[string, *Task] {
	var ids []ID
	switch r {
	case Parent:
		ids = t.parents()
	case BlockedBy:
		ids = t.Blockers
	case Subtasks, Blocking:
		ids = table.All(pointing.Keys(v, table.Under(r.key(t.ID))))
	}
	return func(yield func(string, *Task) bool) {
		for position, id := range newestFirst(ids, after) {
			if other, ok := Get(v, id); ok && MayRead(v, other) && !yield(position, other) {
				return
			}
		}
	}
}

func hidden(v *session.View, id ID) bool {
	t, ok := Get(v, id)
	return ok && !MayRead(v, t)
}

// relate sets the parent and the blockers. Those that the actor cannot see stay.
func (e *edit) relate(c Change) error {
	v, t := e.tx.View, e.task
	switch {
	case c.Parent == nil:
	case *c.Parent != "":
		if err := e.link(fieldParent, Subtasks, *c.Parent, (*Task).parents); err != nil {
			return err
		}
		t.Parent = *c.Parent
	case !hidden(v, t.Parent):
		t.Parent = ""
	}
	if c.Blockers == nil {
		return nil
	}
	t.Blockers = slices.DeleteFunc(slices.Clone(t.Blockers), func(id ID) bool { return !hidden(v, id) })
	for _, id := range *c.Blockers {
		if err := e.link(fieldBlockers, Blocking, id, (*Task).blockers); err != nil {
			return err
		}
		if t.Blockers = append(t.Blockers, id); !slices.Contains(e.was.Blockers, id) {
			if err := mayDirect(v, t.Assignee); err != nil {
				return err
			}
			t.Sponsors = v.Origin.People
		}
	}
	slices.Sort(t.Blockers)
	if t.Blockers = slices.Compact(t.Blockers); len(t.Blockers) > maxBlockers {
		return fault.New(fault.Limit, "%s: a task has at most %d blockers", fieldBlockers, maxBlockers)
	}
	return nil
}

// link checks that the task may point at another. edges gives what a task points at.
func (e *edit) link(field string, r Relation, to ID, edges func(*Task) []ID) error {
	v := e.tx.View
	if _, err := find(v, field, to); err != nil || slices.Contains(edges(e.was), to) {
		return err
	}
	if pointing.Count(v, r.key(to)) >= maxRelated {
		return fault.New(fault.Limit, "%s: at most %d tasks can name the same task here", field, maxRelated)
	}
	// Only a task that others point at can close a longer cycle.
	if to != e.task.ID && pointing.Count(v, r.key(e.task.ID)) == 0 {
		return nil
	}
	seen := map[ID]bool{}
	for next := []ID{to}; len(next) > 0; {
		id := next[len(next)-1]
		next = next[:len(next)-1]
		switch {
		case id == e.task.ID:
			return fault.New(fault.Invalid, "%s: %s would make a cycle that leads back to this task", field, to).Because("cycle")
		case seen[id]:
			continue
		case len(seen) == maxWalk:
			return fault.New(fault.Limit, "%s: %s leads to more than %d other tasks", field, to, maxWalk)
		}
		seen[id] = true
		if t, ok := Get(v, id); ok {
			next = append(next, edges(t)...)
		}
	}
	return nil
}

func anyOpen(r ledger.Reader, ids []ID) bool {
	return slices.ContainsFunc(ids, func(id ID) bool {
		t, ok := Get(r, id)
		return ok && !t.Status.Closed()
	})
}

// release frees the tasks whose last open blocker was just closed. The office
// does that, on the word of those who set the blockers: whoever closed this one
// need not reach those tasks, and they must not learn of one another.
func (b *Board) release(tx *session.Tx, closed *Task) error {
	for _, was := range table.All(pointing.Scan(tx, table.Under(Blocking.key(closed.ID)))) {
		if was.Status.Closed() || anyOpen(tx, was.Blockers) {
			continue
		}
		office := session.System("tasks")
		office.Origin = tx.Origin
		office.Origin.People = was.Sponsors
		brief := BriefOf(tx, was)
		e := &edit{tx: tx.As(office), was: was, task: new(*was), wasBrief: brief, brief: brief, unblocked: true}
		if was.Status == Blocked {
			e.task.Status, e.task.Rank = Todo, topRank(tx)
		}
		e.store()
		if _, err := b.wake(e.tx, e.task, e.news(), nil); err != nil {
			return err
		}
	}
	return nil
}
