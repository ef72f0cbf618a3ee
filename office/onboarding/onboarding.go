// Package onboarding takes an office from empty to a first job that a person
// has accepted: a brief is agreed, an agent is prepared for it, a task is
// started, and its result is reviewed.
//
// What was decided is one record with one revision. How far things have come is
// worked out from that record, the policy and the task each time it is asked,
// so it cannot drift from them. Functions check no permission unless they say so.
package onboarding

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/office/vercel"
)

// Brief says who the company is, and what its first job is.
type Brief struct {
	Job                Job      `json:"job,omitzero"`
	Goal               string   `json:"goal,omitzero"`
	AcceptanceCriteria []string `json:"acceptanceCriteria,omitempty"`
	Context            string   `json:"context,omitzero"`
	Repository         string   `json:"repository,omitzero"`
	CompanyName        string   `json:"companyName,omitzero"`
	CompanyDescription string   `json:"companyDescription,omitzero"`
}

// Patch changes a brief. What is nil stays.
type Patch struct {
	Job                *Job      `json:"job" enum:"research_memo,repository_review,site_preview" doc:"The first job. A brief without one is a research_memo."`
	Goal               *string   `json:"goal" max:"2000" doc:"The question to answer, what to review or what to change. A brief needs it."`
	AcceptanceCriteria *[]string `json:"acceptanceCriteria" lone:"true" max:"10" maxbytes:"1000" doc:"What must hold for the result to be accepted."`
	Context            *string   `json:"context" max:"10000" doc:"Notes and sources to work from."`
	Repository         *string   `json:"repository" max:"210" doc:"As owner/name. A repository_review needs it; a site_preview defaults to its project's."`
	CompanyName        *string   `json:"companyName" max:"100" doc:"A brief without one takes the workspace's name."`
	CompanyDescription *string   `json:"companyDescription" max:"2000" doc:"What the company does, and for whom."`
}

func (p Patch) apply(b Brief) Brief {
	set := func(field, to *string) { *field = strings.TrimSpace(text.Unix(*cmp.Or(to, field))) }
	set(&b.Goal, p.Goal)
	set(&b.Context, p.Context)
	set(&b.Repository, p.Repository)
	set(&b.CompanyName, p.CompanyName)
	set(&b.CompanyDescription, p.CompanyDescription)
	b.Job = *cmp.Or(p.Job, &b.Job)
	if p.AcceptanceCriteria != nil {
		b.AcceptanceCriteria = nil
		for _, criterion := range *p.AcceptanceCriteria {
			if criterion = oneLine(criterion); criterion != "" {
				b.AcceptanceCriteria = append(b.AcceptanceCriteria, criterion)
			}
		}
	}
	return b
}

func oneLine(s string) string { return text.OneLine(text.Unix(s)) }

// withoutSecrets refuses a brief that would hand a stored secret to a model and to readers.
func (b Brief) withoutSecrets(v *session.View) error {
	all := strings.Join(slices.Concat(b.AcceptanceCriteria, []string{b.Goal, b.Context, b.Repository, b.CompanyName, b.CompanyDescription}), "\n")
	if v.Redact(all) != all {
		return fault.New(fault.Invalid, "the text holds one of the office's secrets").Advise("Leave it out: onboarding takes no credentials.")
	}
	return nil
}

// Draft is a brief that nobody has approved.
type Draft struct {
	Version int       `json:"version"`
	Brief   Brief     `json:"brief"`
	Updated time.Time `json:"updated"`
}

// Selection is the Vercel project that was verified for a site preview.
type Selection struct {
	Connection connections.ID `json:"connection"`
	Project    vercel.Project `json:"project"`
	Verified   time.Time      `json:"verified"`
}

// State is all that was decided.
type State struct {
	// Revision counts the decisions. It is 0 before the first brief.
	Revision    int          `json:"revision"`
	Brief       *Brief       `json:"brief,omitzero"`
	Approved    time.Time    `json:"approved,omitzero"`
	Selection   *Selection   `json:"selection,omitzero"`
	Preparation *Preparation `json:"preparation,omitzero"`
	// Task is the first job, for good. Its result is what the agent wrote after the comment Since.
	Task    tasks.ID        `json:"task,omitzero"`
	Since   tasks.CommentID `json:"since,omitzero"`
	Receipt *Receipt        `json:"receipt,omitzero"`
}

// Each table holds one record.
const only = "office"

var (
	drafts = table.New("onboarding.draft", func(*Draft) string { return only })
	states = table.New("onboarding", func(*State) string { return only })
)

// DraftOf returns the office's draft, which is empty at version 0.
func DraftOf(r ledger.Reader) *Draft {
	d, _ := drafts.Get(r, only)
	return cmp.Or(d, &Draft{})
}

func stateOf(r ledger.Reader) *State {
	s, _ := states.Get(r, only)
	return cmp.Or(s, &State{})
}

// expect returns the state, if it is at the revision that the caller read. Nil expects any.
func expect(r ledger.Reader, revision *int) (*State, error) {
	s := stateOf(r)
	if revision != nil && *revision != s.Revision {
		return nil, fault.New(fault.Conflict, "onboarding changed after you read it, and is now at revision %d (expectedRevision was %d)", s.Revision, *revision).
			Advise("Read it again, and decide whether your change still applies.").Because("version")
	}
	return s, nil
}

func target(v *session.View) string { return "onboarding:" + v.WorkplaceID() }

// decide stores the state as its next revision.
func (s *State) decide(tx *session.Tx, action string) {
	s.Revision++
	states.Put(tx.Store, s)
	entry := struct {
		Revision int      `json:"revision"`
		Job      Job      `json:"job"`
		Task     tasks.ID `json:"task,omitzero"`
		Result   string   `json:"result,omitzero"`
	}{Revision: s.Revision, Job: s.Brief.Job, Task: s.Task}
	if s.Receipt != nil {
		entry.Result = s.Receipt.Result.Digest
	}
	tx.Record("onboarding."+action, target(tx.View), entry)
}

// repository is the one that the job works in, if that is known.
func (s *State) repository() repos.Name {
	name := s.Brief.Repository
	if name == "" && s.Selection != nil {
		name = s.Selection.Project.Repository
	}
	repo, _ := repos.ParseName(name)
	return repo
}

// Config is what a [Desk] works with.
type Config struct {
	URL       string
	Runners   map[string]runs.Runner
	Runs      *runs.Runs
	Sandbox   *sandbox.Host
	Proposals *proposals.Desk
	Tasks     *tasks.Board
}

// Desk guides one office.
type Desk struct{ cfg Config }

// New returns the desk of an office.
func New(cfg Config) *Desk {
	cfg.Proposals.OnDecided(hireDecided)
	return &Desk{cfg}
}

// SaveDraft changes the draft, and approves nothing.
func SaveDraft(tx *session.Tx, expectedVersion int, p Patch) (*Draft, error) {
	d := DraftOf(tx)
	if err := session.Expect(&expectedVersion, d.Version); err != nil {
		return nil, err
	} else if p == (Patch{}) {
		return nil, fault.New(fault.Invalid, "patch: give at least one field, such as goal")
	}
	d = &Draft{d.Version + 1, p.apply(d.Brief), tx.Now()}
	if err := d.Brief.withoutSecrets(tx.View); err != nil {
		return nil, err
	}
	drafts.Put(tx.Store, d)
	tx.Record("onboarding.drafted", target(tx.View), struct {
		Version int `json:"version"`
	}{d.Version})
	return d, nil
}

var (
	errNoBrief = fault.New(fault.Conflict, "no brief is approved yet").Advise("Agree on one, and save it with save_onboarding_brief.")
	errStarted = fault.New(fault.Conflict, "the first job has started, so its scope stays as it was agreed").
			Advise("Comment on its task, or create another task for other work.").Because("started")
	errPrepared = fault.New(fault.Conflict, "an employee was prepared for another job, repository or project").
			Advise("The owner cancels that first, with cancel_onboarding_preparation.").Because("prepared")
)

// SaveBrief approves a whole brief. It takes nothing from the draft or from the brief before.
func SaveBrief(tx *session.Tx, revision int, whole Patch) error {
	s, err := expect(tx, &revision)
	if err != nil {
		return err
	} else if s.Task != "" {
		return errStarted
	}
	b, err := complete(tx.View, whole.apply(Brief{}))
	if err != nil {
		return err
	}
	if s.Brief != nil && (b.Job != s.Brief.Job || b.Repository != s.Brief.Repository) {
		if s.Preparation.stands() {
			return errPrepared
		}
		s.Selection = nil
	}
	s.Brief, s.Approved = &b, tx.Now()
	s.decide(tx, "brief_saved")
	return s.introduce(tx)
}

// complete fills in a brief's defaults, and checks it.
func complete(v *session.View, b Brief) (Brief, error) {
	b.Job, b.CompanyName = cmp.Or(b.Job, ResearchMemo), cmp.Or(oneLine(b.CompanyName), v.Policy.Office.Name)
	address := b.Repository
	if f := v.Policy.Office.Forge; f != nil {
		address = strings.TrimPrefix(address, f.URL+"/")
	}
	repo, notRepo := repos.ParseName(strings.TrimSuffix(address, "/"))
	switch {
	case b.Goal == "":
		return b, fault.New(fault.Invalid, "goal: is required").Advise("Say what the job is to find out or to change.")
	case b.Repository == "" && b.Job != RepositoryReview:
	case b.Job == ResearchMemo:
		return b, fault.New(fault.Invalid, "repository: a research memo reads none").Advise("Leave it out, or choose another job.")
	case notRepo != nil:
		return b, fault.New(fault.Invalid, "repository: must be owner/name, such as acme/site")
	}
	b.Repository = string(repo)
	return b, b.withoutSecrets(v)
}

// MaySelect returns why no project can be selected at a revision, or nil.
func MaySelect(r ledger.Reader, revision int) error {
	switch s, err := expect(r, &revision); {
	case err != nil:
		return err
	case s.Brief == nil:
		return errNoBrief
	case s.Brief.Job != SitePreview:
		return fault.New(fault.Conflict, "the job %s takes no resource of an account", s.Brief.Job).Advise("Only a site_preview verifies a project.")
	case s.Receipt != nil:
		return errStarted
	}
	return nil
}

// Select stores a project that Vercel has just shown. It grants nothing.
func Select(tx *session.Tx, revision int, a *connections.Account, p vercel.Project) error {
	if err := MaySelect(tx, revision); err != nil {
		return err
	}
	s := stateOf(tx)
	moved := s.Selection != nil && (s.Selection.Project.ProjectID != p.ProjectID || s.Selection.Project.Repository != p.Repository)
	switch {
	case moved && s.Task != "":
		return errStarted
	case moved && s.Preparation.stands():
		return errPrepared
	}
	s.Selection = &Selection{a.ID, p, tx.Now()}
	if repo := s.repository(); repo == "" {
		return fault.New(fault.Conflict, "the project builds no GitHub repository, and the brief names none").Advise("Add the repository to the brief.")
	} else if p.Repository != "" && !repo.Is(p.Repository) {
		return fault.New(fault.Conflict, "the project builds %s, so a branch of %s would get no preview", p.Repository, repo).
			Advise("Choose another project, or change the brief's repository.")
	}
	s.decide(tx, "resource_verified")
	return nil
}
