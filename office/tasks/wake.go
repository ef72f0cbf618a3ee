package tasks

import (
	"errors"
	"fmt"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// maxToldBytes bounds each text that a wake quotes.
const maxToldBytes = 16 << 10

// WakeStatus says what a change did to the assignee.
type WakeStatus string

// The outcomes of a wake.
const (
	Queued    WakeStatus = "queued"
	Delivered WakeStatus = "delivered"
	Refused   WakeStatus = "refused"
)

// Wake is what a change did to the assignee. It is zero if nobody was to be woken.
type Wake struct {
	Status WakeStatus `json:"status" doc:"queued for a run, delivered to an external agent, or refused. The change stands in each case."`
	Run    runs.ID    `json:"runId,omitzero" doc:"Absent if the wake waits behind a live run or a pause."`
	Reason string     `json:"reason,omitzero" doc:"Why it was refused."`
}

// news lists what the assignee must hear of a change.
func (e *edit) news() (news []string) {
	was, t := e.was, e.task
	if t.Assignee != was.Assignee {
		return []string{"assigned to you"}
	}
	if e.unblocked {
		news = append(news, "nothing blocks it any more")
	}
	if e.moved() {
		news = append(news, fmt.Sprintf("moved from %s to %s", was.Status, t.Status))
	}
	if t.Status.active() && !e.brief.same(e.wasBrief) {
		news = append(news, "what it asks for has changed")
	}
	return news
}

// wake tells the assignee of news, of a comment, or of both in one message.
func (b *Board) wake(tx *session.Tx, t *Task, news []string, c *Comment) (Wake, error) {
	agent, ok := tx.AgentByID(t.Assignee)
	if !ok || t.Assignee == tx.MyID() {
		return Wake{}, nil
	}
	return b.tell(tx, agent, t, c, telling(tx.View, t, news, c, guidance[t.Status]))
}

const reviewAdvice = "check the work against its criteria; with tasks_update, move it to done, or to in_progress with a comment that says what is missing"

// askReview wakes one agent that may accept submitted work, if there is any.
func (b *Board) askReview(tx *session.Tx, t *Task, c *Comment) (err error) {
	if reviewer, ok := reviewerOf(tx.View, t); ok {
		_, err = b.tell(tx, reviewer, t, c, telling(tx.View, t, []string{"submitted for your review"}, c, reviewAdvice))
	}
	return err
}

// askDrain wakes an agent for the work that already waits in review. However
// much that is, it is one wake, on the top task that the agent could accept.
func (b *Board) askDrain(tx *session.Tx, agent session.Agent) (Wake, error) {
	const maxExamined = 1000
	waiting := &listing{Filter: Filter{Status: InReview}, v: tx.View, reach: reachOf(tx.View)}
	for _, id := range table.Take(columns.Keys(tx, table.Under(waiting.columns()...).Backward()), maxExamined) {
		if t, ok := Get(tx, id); ok && !workedOn(tx.View, agent.Account.ID, t) {
			const rest = "; then do the same for your peers' other tasks that tasks_list shows as in_review"
			return b.tell(tx, agent, t, nil, telling(tx.View, t, []string{"you may now accept your peers' work, and this waits for review"}, nil, reviewAdvice+rest))
		}
	}
	return Wake{}, nil
}

func (b *Board) tell(tx *session.Tx, agent session.Agent, t *Task, c *Comment, words string) (Wake, error) {
	w := runs.Wake{Agent: agent, Thread: t.Thread(), Cause: runs.Cause{Kind: Kind, Ref: string(t.ID), By: tx.MyID()}, Text: words, Owed: tx.Me == nil}
	if c != nil {
		w.Cause.Ref = string(c.ID)
	}
	var run *runs.Run
	err := runs.MayWake(tx.View, agent, policy.TasksWrite)
	if err == nil {
		run, err = b.runs.Wake(tx, w)
	}
	switch refusal, refused := errors.AsType[*fault.Error](err); {
	case refused:
		return Wake{Status: Refused, Reason: refusal.Message}, nil
	case run != nil:
		return Wake{Status: Queued, Run: run.ID}, err
	case runs.External(agent):
		return Wake{Status: Delivered}, err
	}
	return Wake{Status: Queued}, err
}

var guidance = map[Status]string{
	Backlog:    "it is not to be started yet",
	Todo:       "with tasks_update, move it to in_progress as you start, and to in_review once it meets its criteria; someone else accepts it",
	InProgress: "with tasks_update, move it to in_review once it meets its criteria, or to blocked if you cannot go on; someone else accepts it",
	Blocked:    "do not work on it until what blocks it is cleared",
	InReview:   "it waits for someone else to accept it",
	Done:       "it was accepted, and needs no more work",
	Cancelled:  "stop work on it",
}

// telling is what a woken agent reads. It names no other task, since those who
// read the transcript may not be allowed to know of it.
func telling(v *session.View, t *Task, news []string, c *Comment, advice string) string {
	head := fmt.Sprintf("[task | taskId: %s | title: %q | status: %s | priority: %s", t.ID, t.Title, t.Status, t.Priority)
	if t.Due != "" {
		head += " | due: " + t.Due
	}
	if t.Link != "" {
		head += fmt.Sprintf(" | link: %q", t.Link)
	}
	lines := []string{runs.Header(v), head + "]"}
	quote := func(what, words string) {
		if blank(words) {
			return
		}
		if lines = append(lines, "["+what+"]", runs.Quote(text.Cut(words, maxToldBytes))); len(words) > maxToldBytes {
			lines = append(lines, "[cut short: tasks_read_text gives all of it]")
		}
	}
	if news != nil {
		lines = append(lines, "["+strings.Join(news, "; ")+"]")
	}
	if news != nil && !t.Status.Closed() {
		brief := BriefOf(v, t)
		by := ", last edited by " + people.Handle(v, brief.Editor)
		quote("the description"+by, brief.Description)
		quote("the acceptance criteria, one a line"+by, strings.Join(brief.Criteria, "\n"))
	}
	if c != nil {
		what := "the sender's comment | commentId: " + string(c.ID)
		if c.Parent != "" {
			what += " | in reply to: " + string(c.Parent)
		}
		if quote(what, c.Body); c.Files > 0 {
			lines = append(lines, "[evidence was attached: tasks_read lists it]")
		}
	}
	return strings.Join(append(lines, "["+advice+" | your reply becomes a comment on the task]"), "\n")
}

// channel puts what runs answer into the discussion.
type channel struct{}

func (channel) Includes(v *session.View, thread string) bool {
	t, ok := Get(v, ID(thread))
	return ok && MayRead(v, t)
}

// Deliver wakes nobody, and moves nothing: a run's success is not acceptance.
func (channel) Deliver(tx *session.Tx, run *runs.Run, reply string) error {
	t, ok := Get(tx, ID(run.Thread.ID))
	if !ok {
		return errors.New("the task does not exist")
	}
	c := &Comment{Kind: Reply, Body: reply}
	if run.Status != runs.Succeeded {
		c.Kind, c.Body = Notice, fmt.Sprintf("No reply: the run ended as %s.", run.Status)
	} else if blank(reply) || repeats(tx.View, t, run, reply) {
		return nil
	}
	for _, cause := range runs.Causes(tx, run) {
		if cause.Kind == Kind && cause.Ref != string(t.ID) {
			c.Parent = CommentID(cause.Ref)
		}
	}
	return post(tx, t, c, nil)
}

// repeats reports whether a reply says just what its run has lately posted.
func repeats(v *session.View, t *Task, run *runs.Run, reply string) bool {
	const lately = 5
	for _, c := range table.Take(Comments(v, t, ""), lately) {
		if c.Run == run.ID && strings.EqualFold(oneLine(c.Body), oneLine(reply)) {
			return true
		}
	}
	return false
}
