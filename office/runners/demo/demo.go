// Package demo is the runtime "demo": a stand-in for an agent that follows a
// few rules, needs no model and costs nothing.
package demo

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
)

const (
	signature = "(I am the demo runtime: a rule-based stand-in, with no model behind it.)"
	// maxEcho bounds how much of a message a reply repeats.
	maxEcho = 200
)

// Runner answers each message in turn. Asked to deploy, it requests a
// capability window, and reports the decision when that wakes it.
type Runner struct{}

// Run implements [runs.Runner].
func (Runner) Run(ctx context.Context, job *runs.Job) (string, error) {
	var answers []string
	for _, turn := range job.Prompt.New {
		switch said := turn.Quoted(); {
		case turn.Cause.Kind == approvals.CauseKind:
			answer, err := report(ctx, job, turn.Cause.Ref)
			if err != nil {
				return "", err
			}
			answers = append(answers, answer)
		case strings.Contains(strings.ToLower(said), "deploy"):
			answers = append(answers, ask(ctx, job))
		default:
			answers = append(answers, fmt.Sprintf("%s here. I read: %q.", job.Agent.Name, text.Cut(said, maxEcho)))
		}
	}
	return strings.Join(append(answers, signature), "\n\n"), nil
}

type request struct {
	Kind       approvals.Kind `json:"kind"`
	Title      string         `json:"title"`
	Details    string         `json:"details"`
	Capability string         `json:"capability"`
}

type approval struct {
	ID     string           `json:"approvalId"`
	Status approvals.Status `json:"status,omitzero"`
	Title  string           `json:"title,omitzero"`
	Note   string           `json:"note,omitzero"`
}

func ask(ctx context.Context, job *runs.Job) string {
	a, err := call(ctx, job, "approval_request", request{
		Kind: approvals.CapabilityWindow, Capability: string(policy.CapDeploy),
		Title: "Let " + job.Agent.Name + " deploy", Details: "I was asked to deploy, which takes the deploy capability.",
	})
	if err != nil {
		return fmt.Sprintf("I could not ask to deploy: %v.", err)
	}
	return fmt.Sprintf("Deploying takes approval, so I asked for a window (request %s). I will report back when someone decides.", a.ID)
}

func report(ctx context.Context, job *runs.Job, id string) (string, error) {
	a, err := call(ctx, job, "approval_status", approval{ID: id})
	if err != nil {
		return "", err
	}
	answer := fmt.Sprintf("The request %q was %s.", a.Title, a.Status)
	if a.Note != "" {
		answer += fmt.Sprintf(" The note says: %q.", a.Note)
	}
	if a.Status == approvals.Approved {
		return answer + " A real agent would now go ahead.", nil
	}
	return answer + " I will leave it.", nil
}

func call(ctx context.Context, job *runs.Job, tool string, in any) (a approval, err error) {
	args, err := json.Marshal(in)
	if err != nil {
		return a, err
	}
	result, err := job.Call(ctx, tool, args)
	if err != nil {
		return a, err
	}
	err = json.Unmarshal(result, &a)
	return a, err
}
