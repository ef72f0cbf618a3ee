package human

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools/kit"
)

// Run is a run in a list.
type Run struct {
	ID       runs.ID     `json:"id"`
	Agent    string      `json:"agent"`
	Status   runs.Status `json:"status"`
	Reason   string      `json:"reason,omitzero" doc:"Why the run did not succeed, and what to do."`
	Cause    string      `json:"cause" doc:"What woke the agent, such as chat, mail or approval."`
	ChatID   string      `json:"chat_id" doc:"Empty unless the run answers a chat."`
	ThreadID string      `json:"thread_id,omitzero" doc:"The thread that it answers, if that is not a chat."`
	Cost     money.USD   `json:"cost_usd"`
	Created  time.Time   `json:"created_at"`
	Ended    time.Time   `json:"ended_at,omitzero"`
}

func showRun(r *runs.Run, slug string) Run {
	run := Run{ID: r.ID, Agent: slug, Status: r.Status, Reason: r.Reason, Cause: r.Cause.Kind, Cost: r.Cost, Created: r.Created, Ended: r.Ended}
	if r.Thread.Kind == "chat" {
		run.ChatID = r.Thread.ID
	} else {
		run.ThreadID = r.Thread.ID
	}
	return run
}

// RunsInput is the input of runs_list.
type RunsInput struct {
	Agent  string      `json:"agent" max:"63" doc:"Only this agent's runs, by slug."`
	Status runs.Status `json:"status" enum:"queued,running,succeeded,failed,killed,refused" record:"true" doc:"Only runs with this status."`
	Limit  int         `json:"limit" default:"20" min:"1" max:"100" doc:"The most runs to return."`
	Cursor string      `json:"cursor" max:"512" doc:"The next_cursor of the page before."`
}

// Runs is the result of runs_list.
type Runs struct {
	Runs       []Run  `json:"runs"`
	NextCursor string `json:"next_cursor,omitzero"`
}

var runsList = kit.Tool[RunsInput, Runs]{
	Name:        "runs_list",
	Title:       "List runs",
	Description: "Lists the runs that you may see, newest first.",
	Permission:  policy.RunRead,
	Target:      kit.OnAgentOrAnywhere(func(in *RunsInput) string { return in.Agent }),
	Read: func(v *kit.View, in *RunsInput) (out Runs, err error) {
		owners := v.Owners(policy.RunRead, in.Agent)
		out.Runs, out.NextCursor, err = session.Paginate(v,
			session.Page{Query: table.Key("runs", in.Agent, string(in.Status)), Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, *runs.Run] { return runs.List(v, owners, in.Status, after) },
			func(r *runs.Run) Run { return showRun(r, people.Handle(v, r.Agent)) })
		return out, err
	},
}

// RunInput is the input of run_get.
type RunInput struct {
	ID          runs.ID `json:"id" required:"true" max:"64" doc:"The run's id."`
	WaitSeconds int     `json:"wait_seconds" min:"0" max:"50" doc:"Wait up to this long for the run to end."`
	Limit       int     `json:"limit" default:"200" min:"1" max:"200" doc:"The most events to return."`
	Cursor      string  `json:"cursor" max:"512" doc:"The next_cursor of an earlier call, for more of a long timeline."`
}

// RunDetail is the result of run_get.
type RunDetail struct {
	Run            `json:",embed"`
	Started        time.Time    `json:"started_at,omitzero"`
	Depth          int          `json:"depth" doc:"1 if a person woke the agent, and one more for each run between."`
	Turns          int          `json:"turns"`
	Tokens         int          `json:"tokens"`
	Model          string       `json:"model"`
	TranscriptHash string       `json:"transcript_hash" doc:"Set when the run ends, and kept in the ledger."`
	Erased         time.Time    `json:"transcript_erased_at,omitzero" doc:"Set once the events, the prompt and the reply are no longer kept."`
	Events         []runs.Event `json:"events"`
	NextCursor     string       `json:"next_cursor,omitzero"`
	Prompt         string       `json:"prompt" doc:"Empty without run.transcript.read. A long one loses its beginning."`
	Reply          string       `json:"reply" doc:"Empty until the run succeeds, and without run.transcript.read unless the thread is yours."`
}

const maxPromptShown = 48 << 10

func runGet(o *office.Office) kit.Declaration {
	return kit.Tool[RunInput, RunDetail]{
		Name:        "run_get",
		Title:       "A run and its reply",
		Description: "Shows one run: status, cost, timeline and the agent's reply. Pass wait_seconds to wait for it to end.",
		Permission:  policy.RunRead,
		Target:      kit.OnRun(func(in *RunInput) runs.ID { return in.ID }),
		Read: func(v *kit.View, in *RunInput) (out RunDetail, err error) {
			run, _ := runs.Get(v, in.ID)
			out = RunDetail{
				Run: showRun(run, people.Handle(v, run.Agent)), Started: run.Started, Depth: run.Origin.Depth,
				Turns: run.Turns, Tokens: run.Tokens, Model: run.Model, TranscriptHash: run.TranscriptHash, Erased: run.Erased,
			}
			private := v.Can(policy.RunTranscriptRead, v.TargetOf(run.Agent))
			if private && in.Cursor == "" {
				out.Prompt = text.Tail(runs.PromptOf(v, run).String(), maxPromptShown)
			}
			if o.Runs.MayReadReply(v, run) {
				out.Reply = runs.Reply(v, run.ID)
			}
			out.Events, out.NextCursor, err = session.Paginate(v,
				session.Page{Query: table.Key("events", string(run.ID)), Limit: in.Limit, Cursor: in.Cursor},
				func(after string) iter.Seq2[string, runs.Event] { return runs.Events(v, run.ID, after) },
				func(e runs.Event) runs.Event {
					if !private {
						e.Content = ""
					}
					return e
				})
			return out, err
		},
		Wait: func(_ *kit.View, in *RunInput, out RunDetail) (string, time.Duration) {
			if !out.Status.Live() {
				return "", 0
			}
			return runs.Topic(out.ID), time.Duration(in.WaitSeconds) * time.Second
		},
	}
}
