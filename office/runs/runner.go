package runs

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

// Runner is one way to run agents, chosen by an agent's runtime.
type Runner interface {
	// Run does a job, and returns the agent's reply. It is called for many
	// jobs at once, and must return soon after ctx ends. A [*Stop] gives the
	// run a status and a reason; any other error fails it, and its text shows
	// only in the transcript.
	Run(ctx context.Context, job *Job) (reply string, err error)
}

// Admitter is a [Runner] that looks at a run before it starts, in the
// transaction that would start it.
type Admitter interface {
	// Admit returns a [*Stop] to end the run unstarted, or a time until which
	// the agent's runs stay queued, or neither.
	Admit(tx *session.Tx, agent session.Agent, run *Run) (notBefore time.Time, stop *Stop)
}

// Stop ends a run without success.
type Stop struct {
	Status Status
	// Reason says what happened and what to do. All who may see the run can
	// read it, so it holds no prompt text and no secret.
	Reason string
}

// Stopped returns a [Stop] with the status [Failed], [Killed] or [Refused].
func Stopped(status Status, format string, args ...any) *Stop {
	return &Stop{status, fmt.Sprintf(format, args...)}
}

func (s *Stop) Error() string { return s.Reason }

// Tool describes a tool that an agent may call.
type Tool struct {
	Name, Description string
	InputSchema       jsontext.Value
}

// Office is how a run reaches the office: as its agent, by its token.
type Office interface {
	// Tools lists the tools that the agent may use.
	Tools(ctx context.Context, token string) ([]Tool, error)
	// Call calls one, with JSON arguments, and returns its JSON result.
	Call(ctx context.Context, token, tool string, args []byte) ([]byte, error)
	// Handler serves the HTTP requests of a job's programs.
	Handler(job *Job) http.Handler
}

// Job is a run as its [Runner] sees it.
type Job struct {
	ID     ID
	Agent  session.Agent
	Policy *policy.Policy
	Thread session.Thread
	Prompt Prompt
	// Sections are the agent's documents, skills and active memory, as
	// [Job.Briefing] tells them.
	Sections []Section
	// Token is the agent's credential until the run ends.
	Token string

	store   *session.Store
	office  Office
	meter   Meter
	exposed exposer
	cancel  context.CancelCauseFunc

	processes *processes

	mu      sync.Mutex
	draft   strings.Builder // guarded by mu
	changed chan struct{}   // closed when draft changes; guarded by mu
}

// Tools lists the tools that the agent may use.
func (j *Job) Tools(ctx context.Context) ([]Tool, error) { return j.office.Tools(ctx, j.Token) }

// Call calls a tool as the agent, and puts the call and its outcome on the
// timeline. A refusal is an error whose JSON form a model can be shown.
func (j *Job) Call(ctx context.Context, tool string, args []byte) ([]byte, error) {
	result, err := j.office.Call(ctx, j.Token, tool, args)
	j.Called(ctx, tool, args, result, err)
	return result, err
}

// Called puts a call that the run has made on its timeline.
func (j *Job) Called(ctx context.Context, tool string, args, result []byte, err error) {
	outcome := Event{Kind: EventToolResult, Content: string(result)}
	if err != nil {
		outcome.Content = err.Error()
	}
	// Only a tool that exists gives these codes, so its name is not the model's text.
	switch {
	case fault.Is(err, fault.Forbidden):
		outcome.Kind, outcome.Summary = EventDenial, "The office refused a call to "+tool+"."
	case fault.Is(err, fault.ApprovalRequired):
		outcome.Kind, outcome.Summary = EventApproval, "A call to "+tool+" waits for approval."
	}
	if noteErr := j.Note(context.WithoutCancel(ctx), Event{Kind: EventToolCall, Content: tool + " " + string(args)}, outcome); noteErr != nil {
		j.cancel(Stopped(Killed, "The run's timeline could not be kept: %v.", noteErr))
	}
}

// Note puts events on the timeline.
func (j *Job) Note(ctx context.Context, events ...Event) error {
	return j.store.Update(ctx, part, func(tx *session.Tx) error {
		tx.Store.Bookkeeping()
		for _, e := range events {
			if err := Note(tx, j.ID, e); err != nil {
				return err
			}
		}
		return nil
	})
}

// Stream shows more of the reply to those who watch the run. It is not kept.
func (j *Job) Stream(more string) {
	j.redraft(func() {
		if j.draft.Len() < MaxReplyBytes {
			j.draft.WriteString(more)
		}
	})
}

// Restream withdraws what was streamed, as when it turned out not to be the reply.
func (j *Job) Restream() { j.redraft(j.draft.Reset) }

func (j *Job) redraft(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
	if j.changed != nil {
		close(j.changed)
		j.changed = nil
	}
}

// Draft returns what a running run has streamed so far, and a channel that is
// closed when that changes. The channel is nil if the run is not running here.
// The caller checks the right to read the reply.
func (r *Runs) Draft(id ID) (string, <-chan struct{}) {
	r.mu.Lock()
	j := r.jobs[id]
	r.mu.Unlock()
	if j == nil {
		return "", nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.changed == nil {
		j.changed = make(chan struct{})
	}
	return r.store.Redactor.Draft(strings.ReplaceAll(j.draft.String(), j.Token, tokenPrefix+"[hidden]")), j.changed
}
