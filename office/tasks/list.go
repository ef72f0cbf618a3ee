package tasks

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

// shelf is a set of tasks that a reader sees either whole or not at all. Each
// index holds a task once for each shelf that it is on, and a reader's shelves
// never overlap, so no list or count has to skip what is hidden.
type shelf string

const everything shelf = ""

func assignedTo(id people.ID) shelf { return shelf("a" + id) }

// leftWith holds the tasks without an assignee whose home is an account.
func leftWith(id people.ID) shelf { return shelf("u" + id) }

// delegatedBy holds the tasks that an account created and that lie elsewhere.
func delegatedBy(id people.ID) shelf { return shelf("d" + id) }

func (t *Task) shelves() []shelf {
	shelves := []shelf{everything, leftWith(t.Home)}
	if t.Assignee != "" {
		shelves[1] = assignedTo(t.Assignee)
	}
	if t.ByAgent && t.Creator != t.Home {
		shelves = append(shelves, delegatedBy(t.Creator))
	}
	return shelves
}

// reach is the shelves that a reader sees. A person's are sorted.
type reach struct {
	shelves []shelf
	// reviews adds all tasks that are in review.
	reviews bool
}

func reachOf(v *session.View) reach {
	me := v.MyID()
	if v.IsAgent() {
		if holds(v, WorkTransition) {
			return reach{shelves: []shelf{everything}}
		}
		return reach{[]shelf{assignedTo(me), leftWith(me), delegatedBy(me)}, holds(v, ReviewDecide)}
	}
	owners := v.Owners(policy.TasksRead, "")
	if slices.Contains(owners, session.Everyone) {
		return reach{shelves: []shelf{everything}}
	}
	shelves := shelvesOf(owners)
	at, _ := slices.BinarySearch(shelves, leftWith(me))
	return reach{shelves: slices.Insert(shelves, at, leftWith(me))}
}

// shelvesOf returns, in order, the shelves of some sorted agents. They share
// one allocation, as a department has thousands.
func shelvesOf(agents []people.ID) []shelf {
	shelves := make([]shelf, 0, 2*len(agents)+1)
	var names strings.Builder
	if len(agents) > 0 {
		names.Grow(2 * len(agents) * len(assignedTo(agents[0])))
	}
	for _, kind := range []shelf{assignedTo(""), leftWith("")} {
		for _, id := range agents {
			start := names.Len()
			names.WriteString(string(kind))
			names.WriteString(string(id))
			shelves = append(shelves, shelf(names.String()[start:]))
		}
	}
	return shelves
}

// has reports whether a task is on one of a person's shelves.
func (r reach) has(t *Task) bool {
	return slices.ContainsFunc(t.shelves(), func(s shelf) bool {
		_, found := slices.BinarySearch(r.shelves, s)
		return found
	})
}

// in returns the shelves to read for a status, or for any if it is empty, and
// for one assignee or any. They may hold more than was asked for.
func (r reach) in(status Status, assignee people.ID) []shelf {
	shelves := r.shelves
	if r.reviews && (status == InReview || status == "") {
		shelves = []shelf{everything}
	}
	switch {
	case assignee == "":
		return shelves
	case shelves[0] == everything, slices.Contains(shelves, assignedTo(assignee)):
		return []shelf{assignedTo(assignee)}
	}
	return shelves[len(shelves)-1:] // what an agent has delegated
}

// columns is keyed by shelf, label or none, status, priority and rank.
var columns = tasks.Index("columns", func(t *Task) (keys []string) {
	for _, s := range t.shelves() {
		for _, label := range append([]string{""}, t.Labels...) {
			keys = append(keys, table.Key(string(s), label, string(t.Status), string(t.Priority), table.Number(t.Rank)))
		}
	}
	return keys
})

// Filter narrows a list. Its zero value lets all through.
type Filter struct {
	// Assignee is an agent's account id or slug.
	Assignee string
	Status   Status
	Priority Priority
	Label    string
	// Search holds words that must each begin a word of the title or the description.
	Search string
}

func (f Filter) prefixes(status Status, s shelf) (prefixes []string) {
	for _, p := range Priorities() {
		if f.Priority == "" || f.Priority == p {
			prefixes = append(prefixes, table.Key(string(s), f.Label, string(status), string(p)))
		}
	}
	return prefixes
}

// listing is a filter as it applies to one reader.
type listing struct {
	Filter
	v        *session.View
	reach    reach
	assignee people.ID
	terms    []string
}

// seeks is how many shelves a walk over [everything] may spare a person.
func (l *listing) seeks() int {
	if l.assignee != "" || l.v.IsAgent() {
		return 0
	}
	return len(l.reach.shelves)
}

// board yields the tasks of the columns that the filter leaves, from the top.
func (l *listing) board(after string) iter.Seq2[string, *Task] {
	s := table.Subset[Task]{Whole: table.Under().Backward().From(after), Has: l.reach.has, Prefixes: l.columns, Seeks: l.seeks()}
	for _, status := range Statuses() {
		if cmp.Or(l.Status, status) == status {
			s.Whole.Prefixes = append(s.Whole.Prefixes, l.prefixes(status, everything)...)
		}
	}
	return columns.ScanSubset(l.v, s)
}

// column is the tasks of one status on one shelf.
type column struct {
	shelf  shelf
	status Status
	size   int
}

// filled yields the reader's columns of the filter's status that hold a task.
func (l *listing) filled(yield func(column) bool) {
	wanted := func(status Status) bool { return cmp.Or(l.Status, status) == status }
	if l.reach.reviews && wanted(InReview) {
		for _, s := range l.reach.in(InReview, l.assignee) {
			if n := sizes.Get(l.v, table.Key(string(s), string(InReview))); n > 0 && !yield(column{s, InReview, int(n)}) {
				return
			}
		}
	}
	for at, n := range table.Among(l.v, sizes, l.reach.in(Todo, l.assignee), "") {
		status := Status(strings.TrimSuffix(at.Position, "\x00"))
		if wanted(status) && (!l.reach.reviews || status != InReview) && !yield(column{at.Part, status, int(n)}) {
			return
		}
	}
}

// size is how many tasks the reader's columns of the filter's status hold.
func (l *listing) size() (n int) {
	if l.seeks() > 0 {
		return int(statuses.Sum(l.v, homeUnits(l.v, policy.TasksRead), table.Key(string(l.Status))))
	}
	for c := range l.filled {
		n += c.size
	}
	return n
}

// columns returns the prefixes of the reader's own shelves that the filter leaves.
func (l *listing) columns() (prefixes []string) {
	if l.Status != "" && l.size() == 0 {
		return nil
	}
	for c := range l.filled {
		prefixes = append(prefixes, l.prefixes(c.status, c.shelf)...)
	}
	return prefixes
}

func (l *listing) matches(t *Task) bool {
	return cmp.Or(l.assignee, t.Assignee) == t.Assignee && cmp.Or(l.Status, t.Status) == t.Status && cmp.Or(l.Priority, t.Priority) == t.Priority &&
		(l.Label == "" || slices.Contains(t.Labels, l.Label)) &&
		(len(l.terms) == 0 || MayRead(l.v, t) && mentions(t, BriefOf(l.v, t), l.terms))
}

// List returns a page of the tasks that the actor may see, as show presents
// them: in the board's order from the top, or for a search newest first. A page
// that has used up its work is short, and has a cursor.
func List[Item any](v *session.View, f Filter, limit int, cursor string, show func(*Task) Item) (items []Item, next string, err error) {
	f.Label = cleanLabel(f.Label)
	l := &listing{Filter: f, v: v, reach: reachOf(v)}
	if f.Assignee != "" {
		if l.assignee = agentNamed(v, f.Assignee); l.assignee == "" || !v.Can(policy.TasksRead, v.TargetOf(l.assignee)) {
			return nil, "", errNoAgent
		}
	}
	if l.terms, err = terms(f.Search); err != nil {
		return nil, "", err
	}
	page := session.Page{Query: table.Key("tasks", string(l.assignee), string(f.Status), string(f.Priority), f.Label, f.Search), Limit: limit, Cursor: cursor}
	return session.Sift(v, page, l.candidates, func(t *Task) bool { return t != nil && l.matches(t) }, show)
}

func (l *listing) candidates(after string) iter.Seq2[string, *Task] {
	if len(l.terms) == 0 {
		return l.board(after)
	}
	return l.search(after)
}
