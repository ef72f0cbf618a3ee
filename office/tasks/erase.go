package tasks

import (
	"maps"
	"slices"

	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// Erasure blanks a person's comments and the answers to them, and the texts of tasks
// that they alone wrote, and takes their files off tasks. A task itself stays.
var Erasure = erasure.Step{Mark: markErased, Remove: removeErased}

// credit notes the author of each text that the edit changes. One that two have written has none.
func (e *edit) credit() {
	authors := map[string]people.ID{}
	maps.Copy(authors, e.wasBrief.Authors)
	for field, wasEmpty := range map[string]bool{
		fieldTitle: e.isNew() || e.was.Title == erasure.Placeholder, fieldLink: e.was.Link == "",
		fieldDescription: e.wasBrief.Description == "", fieldCriteria: len(e.wasBrief.Criteria) == 0,
	} {
		switch {
		case !slices.Contains(e.fields, field):
		case wasEmpty:
			authors[field] = e.tx.MyID()
		case authors[field] != e.tx.MyID():
			delete(authors, field)
		}
	}
	e.brief.Authors = authors
}

// toErase reports whether the person wrote a text of a task. That of a [Fix]ed one is what was approved.
func (b *Brief) toErase(j *erasure.Job, v *session.View) bool {
	if !j.Theirs(slices.Collect(maps.Values(b.Authors))...) {
		return false
	}
	t, ok := Get(v, b.Task)
	return ok && !t.Fixed
}

func (b *Brief) erase(j *erasure.Job, tx *session.Tx) {
	was, _ := Get(tx, b.Task)
	e := &edit{tx: tx, was: was, task: new(*was), wasBrief: new(*b), brief: b}
	for field, blank := range map[string]func(){
		fieldTitle: func() { e.task.Title = erasure.Placeholder }, fieldLink: func() { e.task.Link = "" },
		fieldDescription: func() { b.Description = "" }, fieldCriteria: func() { b.Criteria = nil },
	} {
		if j.Theirs(b.Authors[field]) {
			blank()
			delete(b.Authors, field)
		}
	}
	e.task.Version, b.Revision = was.Version+1, b.Revision+1
	e.indexWords()
	briefs.Put(tx.Store, b)
	save(tx, e.task)
}

// markErased meets the comments of a task oldest first.
func markErased(j *erasure.Job) error {
	if err := erasure.Each(j, briefs, func(v *session.View, b *Brief) {
		if t, ok := Get(v, b.Task); ok && b.toErase(j, v) {
			j.Mark(string(t.ID))
			j.MarkThread(t.Thread(), t.Created)
		}
	}); err != nil {
		return err
	}
	if err := erasure.Each(j, comments, func(v *session.View, c *Comment) {
		thread := session.Thread{Kind: Kind, ID: string(c.Task)}
		if c.Kind == Notice || c.Body == "" || c.Body == erasure.Placeholder || !j.Theirs(c.Author) && !j.Answers(c.Run) {
			return
		}
		if run, ok := runs.Get(v, c.Run); !ok || run.Thread != thread || run.Cause.Kind != Kind || j.InThread(thread, c.Created) {
			j.Mark(string(c.ID))
			j.MarkThread(thread, c.Created)
		}
	}); err != nil {
		return err
	}
	return erasure.Each(j, evidence, func(_ *session.View, e *Evidence) {
		if e.File.Marked(j) {
			j.Mark(string(e.ID))
		}
	})
}

func removeErased(j *erasure.Job) error {
	if err := erasure.Remove(j, briefs, &j.Counts.Tasks, func(v *session.View, b *Brief) bool { return b.toErase(j, v) }, func(tx *session.Tx, b *Brief) error {
		b.erase(j, tx)
		return nil
	}); err != nil {
		return err
	}
	if err := erasure.Remove(j, comments, &j.Counts.Comments, func(_ *session.View, c *Comment) bool {
		return j.Marked(string(c.ID)) && c.Body != erasure.Placeholder
	}, func(tx *session.Tx, c *Comment) error {
		c.Body = erasure.Placeholder
		comments.Put(tx.Store, c)
		tx.Store.Notify(Topic(c.Task))
		return nil
	}); err != nil {
		return err
	}
	return erasure.Remove(j, evidence, &j.Counts.Other, func(_ *session.View, e *Evidence) bool {
		return e.File.Marked(j)
	}, func(tx *session.Tx, e *Evidence) error {
		if !e.File.Erase(j) {
			evidence.Put(tx.Store, e)
			return nil
		}
		if c, ok := comments.Get(tx, keyIn(e.Task, e.Comment)); ok {
			c.Files--
			comments.Put(tx.Store, c)
		}
		e.drop(tx)
		return nil
	})
}
