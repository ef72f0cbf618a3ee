package onboarding

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/signin"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/perms"
)

// Start puts the first job on the board, or asks again on the same task after
// it failed. While a run is under way or a result stands, it changes nothing.
func (d *Desk) Start(tx *session.Tx, revision *int) error {
	s, err := expect(tx, revision)
	if err != nil {
		return err
	}
	p := d.progress(tx.View, s)
	if slices.Contains([]Phase{Running, AwaitingReview, Accepted}, p.Phase) {
		return nil
	} else if err := d.mayStart(tx, p); err != nil {
		return err
	}
	var out tasks.Outcome
	if t, ok := tasks.Get(tx, s.Task); ok {
		out, err = d.cfg.Tasks.Update(tx, t, tasks.Change{
			Status: tasks.Todo, Assignee: &p.Agent.Slug,
			Comment: "Please try this job again. Read the task and check what is already done before you go on." + s.branchNote(p.Agent.Slug),
		})
	} else {
		out, err = d.cfg.Tasks.Create(tx, s.task(p.Agent.Slug))
	}
	if err := cmp.Or(err, unheard(out)); err != nil {
		return err
	}
	tasks.Fix(tx, out.Task)
	s.ask(out)
	s.decide(tx, "started")
	return nil
}

// branchNote tells an agent its branch, which is another if it took the job over.
func (s *State) branchNote(slug string) string {
	if s.Brief.Job != SitePreview {
		return ""
	}
	return " Your branch is " + branchOf(slug) + "."
}

func (d *Desk) mayStart(tx *session.Tx, p *Progress) error {
	switch {
	case p.Brief == nil:
		return errNoBrief
	case p.Phase == Uncertain || p.Phase == Cancelled && p.Run != nil && p.Run.CutOff():
		return uncertain(d.cfg.URL, p).refusal().Because("uncertain")
	case !p.Readiness.EmployeePrepared && p.Proposal == nil:
		if p.Preparation != nil {
			if err := tx.Permit(policy.OfficeOwn, perms.Target{}); err != nil {
				return fault.New(fault.Forbidden, "the job has to be prepared again, which takes %s: the role owner, office-wide", policy.OfficeOwn)
			}
		}
		return fault.New(fault.Conflict, "no employee is prepared for the job").Advise("The owner consents to that with prepare_onboarding.")
	}
	if missing := d.beforeStart(tx.View, p); len(missing) > 0 {
		return missing[0].refusal()
	}
	return cmp.Or(tx.Permit(policy.TasksWrite, p.Agent.Target()), d.cfg.Runs.Ready(tx, p.Agent))
}

// unheard is the error of a change that its agent was not woken for.
func unheard(out tasks.Outcome) error {
	if out.Wake.Status != tasks.Queued {
		return fault.New(fault.Conflict, "the employee could not be woken: %s", cmp.Or(out.Wake.Reason, "the office does not run it"))
	}
	return nil
}

// ask notes that what the agent writes from now on is the result.
func (s *State) ask(out tasks.Outcome) {
	if s.Task = out.Task.ID; out.Comment != nil {
		s.Since = out.Comment.ID
	}
}

// Result is what the agent has delivered. None of its parts can change.
type Result struct {
	// Comments are the agent's words, oldest first.
	Comments []tasks.CommentID  `json:"comments"`
	Evidence []tasks.EvidenceID `json:"evidence,omitempty"`
	// Commit is where the agent left a site preview's branch.
	Repository repos.Name `json:"repository,omitzero"`
	Branch     string     `json:"branch,omitzero"`
	Commit     string     `json:"commit,omitzero"`
	// Digest differs if any of the rest does.
	Digest string `json:"digest"`
}

// ArtifactIDs returns the ids of the result's comments and files.
func (r *Result) ArtifactIDs() (ids []string) {
	for _, id := range r.Comments {
		ids = append(ids, string(id))
	}
	for _, id := range r.Evidence {
		ids = append(ids, string(id))
	}
	return ids
}

// A result is the agent's latest few comments, among the latest of its task.
const (
	resultComments   = 10
	searchedComments = 200
)

// result returns nil unless the agent has written in a run that succeeded.
func (s *State) result(v *session.View, t *tasks.Task) *Result {
	agent, r, finished := s.Preparation.Agent, &Result{}, false
	for _, c := range table.Take(tasks.Comments(v, t, ""), searchedComments) {
		if c.ID == s.Since || len(r.Comments) == resultComments {
			break
		} else if c.Author == agent && c.Kind != tasks.Notice && strings.TrimSpace(c.Body) != "" {
			run, ok := runs.Get(v, c.Run)
			finished = finished || ok && run.Status == runs.Succeeded
			r.Comments = slices.Insert(r.Comments, 0, c.ID)
		}
	}
	if !finished {
		return nil
	}
	for _, e := range tasks.EvidenceOf(v, t, "") {
		if e.By == agent {
			r.Evidence = append(r.Evidence, e.ID)
		}
	}
	if s.Brief.Job == SitePreview {
		r.Repository, r.Branch = s.repository(), branchOf(people.Handle(v, agent))
		r.Commit = repos.Delivered(v, agent, r.Repository, r.Branch)
	}
	r.Digest = hex.EncodeToString(v.Sign(append(r.ArtifactIDs(), "onboarding.result", r.Commit)...))
	return r
}

// Receipt says that a person accepted exactly one result. Only [Desk.Accept] makes one.
type Receipt struct {
	By          people.ID `json:"by"`
	At          time.Time `json:"at"`
	Result      Result    `json:"result"`
	ModelOutput bool      `json:"model_output"`
}

// reviewing returns the job, if the actor is signed in and has seen the result that waits.
func (d *Desk) reviewing(tx *session.Tx, digest string) (*Progress, *tasks.Task, error) {
	if !signin.InBrowser(tx.View) {
		return nil, nil, fault.New(fault.Forbidden, "only a person who is signed in reviews the first job").
			Advise("Open %s.", d.cfg.URL+ReviewPath).Because("not_signed_in")
	}
	p := d.Progress(tx.View)
	if p.Phase != AwaitingReview {
		return nil, nil, fault.New(fault.Conflict, "no result waits for review")
	} else if p.Result.Digest != digest {
		return nil, nil, fault.New(fault.Conflict, "the result changed after you opened it").Advise("Read it as it is now, and decide again.").Because("version")
	}
	t, _ := tasks.Get(tx, p.Task)
	return p, t, nil
}

// Accept makes the receipt for the result with a digest, and closes its task.
func (d *Desk) Accept(tx *session.Tx, digest string) error {
	p, t, err := d.reviewing(tx, digest)
	if err != nil {
		return err
	}
	p.Receipt = &Receipt{tx.MyID(), tx.Now(), *p.Result, p.Proof.ModelOutputObserved}
	p.decide(tx, "accepted")
	_, err = d.cfg.Tasks.Update(tx, t, tasks.Change{Status: tasks.Done})
	return err
}

// SendBack refuses the result with a digest, and wakes the agent with a note.
func (d *Desk) SendBack(tx *session.Tx, digest, note string) error {
	p, t, err := d.reviewing(tx, digest)
	if err != nil {
		return err
	} else if strings.TrimSpace(note) == "" {
		return fault.New(fault.Invalid, "note: must say what is missing")
	}
	out, err := d.cfg.Tasks.Update(tx, t, tasks.Change{Status: tasks.InProgress, Assignee: new(string(p.Preparation.Agent)), Comment: note})
	if err := cmp.Or(err, unheard(out)); err != nil {
		return err
	}
	p.ask(out)
	p.decide(tx, "sent_back")
	return nil
}
