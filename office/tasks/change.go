package tasks

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// Change is what to make of a task. A field that is nil or zero stays as it is,
// and a pointer to an empty value clears it.
type Change struct {
	// ExpectedVersion, if set, must be the task's.
	ExpectedVersion *int

	Title, Description, Due, Link *string
	Criteria, Labels              *[]string
	Priority                      Priority
	Status                        Status
	// Assignee is an agent's account id or slug.
	Assignee *string
	Parent   *ID
	// Blockers replace those that the actor can see.
	Blockers *[]ID
	// Before or After puts the task just above or below another of its column.
	Before, After ID

	// Comment goes with the change. With a review it is the reviewer's note.
	Comment  string
	Evidence []files.ID
}

// Outcome is what a call did.
type Outcome struct {
	Task    *Task
	Comment *Comment
	Wake    Wake
}

// Create puts a task on the board: under todo if it has an assignee and else
// in the backlog, unless c gives a status.
func (b *Board) Create(tx *session.Tx, c Change) (Outcome, error) {
	if err := admit(tx.View); err != nil {
		return Outcome{}, err
	}
	t := &Task{ID: table.NewID[ID](), Priority: Medium, Creator: tx.MyID(), ByAgent: tx.IsAgent(), Home: tx.MyID(), Created: tx.Now()}
	c.Title = cmp.Or(c.Title, new(""))
	return b.apply(tx, t, c)
}

// Update changes a task, and wakes its assignee at most once. The caller has
// checked the actor's permission on the task's [Scope].
func (b *Board) Update(tx *session.Tx, t *Task, c Change) (Outcome, error) {
	if err := session.Expect(c.ExpectedVersion, t.Version); err != nil {
		return Outcome{}, err
	}
	tx.Pin("the version of "+t.Target(), strconv.Itoa(t.Version))
	return b.apply(tx, t, c)
}

// edit is one change on its way: a task and its brief, as they were and will be.
type edit struct {
	tx              *session.Tx
	was, task       *Task
	wasBrief, brief *Brief
	// fields names what differs, the status apart.
	fields []string
	// unblocked means that the change removed the last open blocker.
	unblocked bool
}

func (e *edit) isNew() bool { return e.was.Version == 0 }

func (e *edit) moved() bool { return e.task.Status != e.was.Status }

func (b *Board) apply(tx *session.Tx, was *Task, c Change) (Outcome, error) {
	e := &edit{tx: tx, was: was, task: new(*was), wasBrief: BriefOf(tx, was)}
	e.brief = new(*e.wasBrief)
	for _, step := range []func(Change) error{e.fill, e.assign, e.relate, e.check, e.move, e.place} {
		if err := step(c); err != nil {
			return Outcome{}, err
		}
	}
	comment, err := e.comment(c)
	if err != nil {
		return Outcome{}, err
	}
	e.store()
	out := Outcome{Task: e.task, Comment: comment}
	if news := e.news(); news != nil || comment != nil {
		if out.Wake, err = b.wake(tx, e.task, news, comment); err != nil {
			return Outcome{}, err
		}
	}
	if e.task.Status.Closed() && !was.Status.Closed() {
		err = b.release(tx, e.task)
	} else if e.moved() && e.task.Status == InReview {
		err = b.askReview(tx, e.task, comment)
	}
	return out, err
}

func (e *edit) fill(c Change) error {
	t := e.task
	t.Priority = cmp.Or(c.Priority, t.Priority)
	if c.Description != nil {
		e.brief.Description = e.tx.RedactTyped(*c.Description)
	}
	if c.Title != nil {
		c.Title = new(e.tx.RedactTyped(*c.Title))
	}
	if c.Criteria != nil {
		c.Criteria = new(slices.Clone(*c.Criteria))
		for i, line := range *c.Criteria {
			(*c.Criteria)[i] = e.tx.RedactTyped(line)
		}
	}
	return cmp.Or(
		set(&t.Title, c.Title, cleanTitle), set(&e.brief.Criteria, c.Criteria, cleanCriteria),
		set(&t.Labels, c.Labels, cleanLabels), set(&t.Due, c.Due, cleanDue), set(&t.Link, c.Link, cleanLink),
	)
}

func (e *edit) assign(c Change) error {
	t := e.task
	if c.Assignee == nil {
		return nil
	}
	name := strings.TrimSpace(*c.Assignee)
	switch id := agentNamed(e.tx.View, name); {
	case name == "":
		t.Assignee = ""
	case id != "" && id == t.Assignee: // it stays, also if it was removed
	default:
		t.Assignee, t.Home = id, id
		return assignable(e.tx.View, id)
	}
	return nil
}

func (e *edit) check(Change) error {
	was, t := e.was, e.task
	for field, same := range map[string]bool{
		fieldTitle: was.Title == t.Title, fieldPriority: was.Priority == t.Priority, fieldLabels: slices.Equal(was.Labels, t.Labels),
		fieldDescription: e.wasBrief.Description == e.brief.Description, fieldCriteria: slices.Equal(e.wasBrief.Criteria, e.brief.Criteria),
		fieldDue: was.Due == t.Due, fieldLink: was.Link == t.Link, fieldAssignee: was.Assignee == t.Assignee,
		fieldParent: was.Parent == t.Parent, fieldBlockers: slices.Equal(was.Blockers, t.Blockers),
	} {
		if !same {
			e.fields = append(e.fields, field)
		}
	}
	slices.Sort(e.fields)
	return mayEdit(e.tx.View, was, e.fields)
}

// move sets the status that was asked for, or else the one that follows from
// a first assignee and from the blockers.
func (e *edit) move(c Change) error {
	t, judged := e.task, *e.was
	t.Status = cmp.Or(t.Status, Backlog)
	if t.Status == Backlog && e.was.Assignee == "" && t.Assignee != "" {
		if t.Status = Todo; anyOpen(e.tx, t.Blockers) {
			t.Status = Blocked
		}
	}
	if e.isNew() {
		judged = *t
	}
	if slices.Contains(e.fields, fieldBlockers) {
		added := slices.DeleteFunc(slices.Clone(t.Blockers), func(id ID) bool { return slices.Contains(e.was.Blockers, id) })
		e.unblocked = !t.Status.Closed() && anyOpen(e.tx, e.was.Blockers) && !anyOpen(e.tx, t.Blockers)
		if t.Status.active() && anyOpen(e.tx, added) {
			t.Status = Blocked
		} else if t.Status == Blocked && e.unblocked {
			t.Status = Todo
		}
	}
	if t.Status = cmp.Or(c.Status, t.Status); c.Status == "" || c.Status == judged.Status {
		return nil
	}
	if t.Assignee == e.tx.MyID() {
		judged.Home = t.Home // taking a task makes it one's own at once
	}
	return mayMove(e.tx.View, &judged, c.Status)
}

// comment stores the words and the evidence that came with the change. A
// review leaves a comment even without any.
func (e *edit) comment(c Change) (*Comment, error) {
	t, was := e.task, e.was
	comment := &Comment{Kind: Remark, Body: c.Comment}
	switch {
	case !e.moved():
	case t.Status == Done:
		comment.Kind = Accepted
	case was.Status == InReview && t.Status.active() && was.Assignee != e.tx.MyID():
		comment.Kind = Returned
	case t.Status == InReview, was.Status == Done:
		t.Review = ""
	}
	if comment.Kind == Remark && blank(c.Comment) && len(c.Evidence) == 0 {
		return nil, nil
	}
	if err := post(e.tx, t, comment, c.Evidence); err != nil {
		return nil, err
	}
	if comment.Kind != Remark {
		t.Review = comment.ID
	}
	return comment, nil
}

func (e *edit) store() {
	tx, was, t := e.tx, e.was, e.task
	if len(e.fields) == 0 && !e.moved() {
		if t.Rank != was.Rank {
			save(tx, t)
			tx.Record("task.reordered", t.Target(), nil)
		}
		return
	}
	t.Version, t.Updated = t.Version+1, tx.Now()
	if !e.brief.same(e.wasBrief) {
		e.brief.Editor = tx.MyID()
	}
	if !e.brief.same(e.wasBrief) || t.Title != was.Title || t.Link != was.Link {
		e.brief.Revision++
		e.credit()
		briefs.Put(tx.Store, e.brief)
	}
	if t.Assignee != was.Assignee && t.Assignee != "" || tx.IsAgent() && t.Home == tx.Me.ID && (t.Status == InProgress || t.Status == InReview) {
		workers.Add(tx.Store, t.workerKey(t.Home), 1)
	}
	e.indexWords()
	e.count()
	save(tx, t)
	action := "task.updated"
	if e.isNew() {
		action = "task.created"
	} else if e.moved() {
		action = "task.moved"
	}
	tx.Record(action, t.Target(), struct {
		Version int      `json:"version"`
		From    Status   `json:"from,omitzero"`
		Status  Status   `json:"status"`
		Agent   string   `json:"agent,omitzero"`
		Fields  []string `json:"fields,omitempty"`
	}{t.Version, was.Status, t.Status, people.Handle(tx, t.Assignee), e.fields})
}
