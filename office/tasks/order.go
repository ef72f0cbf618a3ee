package tasks

import (
	"cmp"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/session"
)

// rankGap is the room that is left between neighbors.
const rankGap = 1 << 10

var ranks = table.NewCounter("tasks.rank")

// topRank returns a rank above all others. It follows the clock, so that a
// cursor does not tell how many tasks there are.
func topRank(tx *session.Tx) uint64 {
	const key = "top"
	return uint64(ranks.Add(tx.Store, key, max(tx.Now().UnixMicro()*rankGap-ranks.Get(tx, key), rankGap)))
}

// position is where the index columns holds a task.
func (t *Task) position() string { return table.Key(table.Number(t.Rank)) + string(t.ID) }

// place ranks the task beside another, or on top of a column that it enters.
func (e *edit) place(c Change) error {
	t, field := e.task, "beforeTaskId"
	switch {
	case c.Before != "" && c.After != "":
		return invalid(field, "give either this or afterTaskId")
	case c.After != "":
		field = "afterTaskId"
	case c.Before == "":
		if e.moved() {
			t.Rank = topRank(e.tx)
		}
		return nil
	}
	mark, err := find(e.tx.View, field, cmp.Or(c.Before, c.After))
	if err != nil {
		return err
	} else if mark.ID == t.ID || mark.Status != t.Status {
		return invalid(field, "must be another task whose status is %s", t.Status)
	}
	column := table.Under(Filter{}.prefixes(t.Status, everything)...)
	if c.Before != "" {
		e.placeAbove(column, mark)
		return nil
	}
	switch below, ok := table.First(columns.Scan(e.tx, column.Backward().From(mark.position()))); {
	case !ok:
		t.Rank = mark.Rank - rankGap
	case below.ID != t.ID:
		e.placeAbove(column, below)
	}
	return nil
}

// placeAbove ranks the task just above another. Where no room is left, it
// spreads out as few of the tasks further up as will make some.
func (e *edit) placeAbove(column table.Query, below *Task) {
	crowd := []*Task{e.task}
	var step uint64
	for _, above := range columns.Scan(e.tx, column.From(below.position())) {
		if above.ID == e.task.ID {
			continue
		}
		if room := (above.Rank - below.Rank) / uint64(len(crowd)+1); room >= uint64(len(crowd)) {
			step = room
			break
		}
		crowd = append(crowd, above)
	}
	for i, t := range crowd {
		if t.Rank = below.Rank + uint64(i+1)*step; step == 0 {
			t.Rank = topRank(e.tx)
		}
		if t != e.task {
			tasks.Put(e.tx.Store, t)
		}
	}
}
