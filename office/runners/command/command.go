// Package command is the runtime that runs any program as an agent: the prompt
// goes to its standard input, and its standard output is the reply.
package command

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/process"
	"github.com/officed/officed/office/runs"
)

const briefingFile = "briefing.md"

// Runner runs the command in an agent's file, in the agent's sandbox.
type Runner struct {
	// Officed is the path of the officed command. If it is set, programs find
	// that on their PATH, for `officed call`.
	Officed string
}

// Run implements [runs.Runner].
func (r Runner) Run(ctx context.Context, job *runs.Job) (string, error) {
	s, err := process.Open(ctx, job)
	if err != nil {
		return "", err
	}
	defer s.Close()
	c, err := s.Resolve(job.Agent.Command)
	if err != nil {
		return "", err
	}
	c.Env, c.Officed, c.Files[briefingFile] = modelVariables(ctx, job, s.URL), r.Officed, []byte(job.Briefing())
	c.Env["OFFICED_AGENT"], c.Env["OFFICED_RUN"], c.Env["OFFICED_BRIEFING"] = job.Agent.Slug, string(job.ID), s.File(briefingFile)
	out := &output{job: job}
	c.Stdin, c.Stdout, c.MaxOutput = strings.NewReader(job.Prompt.String()+"\n"), out, runs.MaxReplyBytes
	exit, err := s.Run(ctx, c)
	said := out.all.String()
	if err = cmp.Or(err, exit.Err()); err == nil && (!utf8.ValidString(said) || strings.ContainsRune(said, 0)) {
		err = runs.Stopped(runs.Failed, "The program's standard output is not text: it must be UTF-8, with no NUL. The transcript has it.")
	}
	if err != nil && said != "" {
		// This fails only if the run has ended, or its timeline is full.
		_ = job.Note(context.WithoutCancel(ctx), runs.Event{Kind: runs.EventMessage, Summary: "The program's standard output was not delivered.", Content: process.Text(said)})
	}
	return strings.TrimSpace(text.Unix(said)), err
}

// output keeps the reply, and shows its whole lines to those who watch the run.
type output struct {
	job   *runs.Job
	all   strings.Builder
	shown int
}

func (o *output) Write(p []byte) (int, error) {
	o.all.Write(p)
	if slices.Contains(p, '\n') {
		lines := o.all.String()[o.shown : strings.LastIndexByte(o.all.String(), '\n')+1]
		o.job.Stream(process.Text(lines))
		o.shown += len(lines)
	}
	return len(p), nil
}

// modelVariables lead the SDKs of Anthropic and OpenAI to the meter: to the
// provider of the agent's model if it speaks that SDK's API, and else to the usual one.
func modelVariables(ctx context.Context, job *runs.Job, office string) map[string]string {
	anthropic, openai := "anthropic", "openai"
	name, model, _ := strings.Cut(job.Agent.Model, "/")
	if models, err := job.Models(ctx); err == nil { // A program need not have a model.
		name, model = models[0].Provider, models[0].ID
	}
	switch provider, ok := job.Policy.Office.Providers[name]; {
	case ok && provider.API == policy.APIAnthropic:
		anthropic = name
	case ok:
		openai = name
	}
	return map[string]string{
		"ANTHROPIC_BASE_URL": office + "/models/" + anthropic, "ANTHROPIC_API_KEY": job.Token,
		"OPENAI_BASE_URL": office + "/models/" + openai, "OPENAI_API_KEY": job.Token,
		"OFFICED_MODEL": model,
	}
}
