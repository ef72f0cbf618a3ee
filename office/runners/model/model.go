// Package model is the runtime "model": a tool loop on the official Anthropic
// and OpenAI SDKs, which also serves OpenAI-compatible servers.
//
//	officed.Config{Runners: map[string]runs.Runner{"model": model.Runner{}}}
//
// It reads nothing from the environment. Keys, addresses, prices, budgets and
// retries are the meter's, and tools are called through the gate as the agent.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/officed/officed/office/meter"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

const (
	// maxOutput is the most tokens that one turn asks for.
	maxOutput = 16_384
	// fairOutput is the allowance below which a run would rather go lean.
	fairOutput = 2048
	// maxChatTools is the most that a Chat Completions request may define.
	maxChatTools = 128
	// maxFumbles is how many turns in a row may hold only unusable tool calls.
	maxFumbles = 3

	cutNotice = "\n\n(This reply was cut off at its limit of length or budget.)"
)

// Runner runs an agent on the model that its file names.
type Runner struct{}

// Admit implements [runs.Admitter].
func (Runner) Admit(tx *session.Tx, agent session.Agent, _ *runs.Run) (time.Time, *runs.Stop) {
	return meter.Admit(tx, agent)
}

// Run implements [runs.Runner].
func (Runner) Run(ctx context.Context, job *runs.Job) (string, error) {
	models, err := job.Models(ctx)
	if err != nil {
		return "", err
	}
	tools, err := job.Tools(ctx)
	if err != nil {
		return "", err
	}
	if tools, err = trimmed(tools); err != nil {
		return "", err
	}
	l := &loop{job: job, models: models, conversation: newConversation(job.Briefing(), tools, job.Prompt)}
	l.use(models[0])
	return l.run(ctx)
}

// query is one request to a model.
type query struct {
	*conversation
	model  runs.Model
	output int
	client client
	// stream is given the reply's text as it comes.
	stream func(string)
}

// answer is one whole reply.
type answer struct {
	message
	// cut says that it reached its output allowance, and declined that the
	// model would not answer.
	cut, declined bool
}

var askers = map[policy.API]func(context.Context, query) (answer, error){
	policy.APIAnthropic:       askAnthropic,
	policy.APIOpenAIChat:      askChat,
	policy.APIOpenAIResponses: askResponses,
}

// brokenOff is the error of a stream that ended before its reply did.
func brokenOff(err error) error {
	return cmp.Or(err, errors.New("the stream ended before the reply did"))
}

// loop is one run.
type loop struct {
	job *runs.Job
	// models are the one in use and any that remain to fall back on.
	models []runs.Model
	*conversation
	// output is the allowance in tokens, and room the bytes that a prompt may have.
	output, room int
	// shelved holds all the tools while the run is lean, and is otherwise nil.
	shelved []runs.Tool
}

func (l *loop) use(m runs.Model) {
	l.output = min(maxOutput, max(m.Context/4, 1))
	l.room = min(m.Context-l.output, maxPromptTokens) * bytesPerToken
	l.forgetNative()
	for i := range l.messages {
		l.messages[i].echo = echo{}
	}
	if m.API == policy.APIOpenAIChat {
		dropGrammarRules(l.tools)
		dropGrammarRules(l.shelved)
	}
	if l.fixedSize() > l.room*2/3 || m.API == policy.APIOpenAIChat && len(l.tools) > maxChatTools {
		l.goLean()
	}
}

func (l *loop) run(ctx context.Context) (string, error) {
	for fumbles := 0; fumbles < maxFumbles; {
		a, err := l.ask(ctx)
		if err != nil {
			return "", err
		}
		if a.declined || len(a.calls) == 0 {
			return l.reply(a)
		}
		if a.text != "" {
			if err := l.job.Note(ctx, runs.Event{Kind: runs.EventMessage, Content: a.text}); err != nil {
				return "", err
			}
		}
		used, err := l.callTools(ctx, a)
		if err != nil {
			return "", err
		}
		if fumbles++; used {
			fumbles = 0
		}
	}
	return "", runs.Stopped(runs.Failed, "%s wrote tool calls that could not be read, %d turns in a row. Ask for less at once, or choose another model.", l.models[0], maxFumbles)
}

func (l *loop) reply(a answer) (string, error) {
	switch {
	case a.declined:
		return "", runs.Stopped(runs.Failed, "%s declined to answer. Put the request another way, or choose another model.", l.models[0])
	case a.cut && a.text == "":
		return "", runs.Stopped(runs.Killed, "%s used all %d tokens of a turn's output before it said anything. Ask for less at once.", l.models[0], l.output)
	case a.cut:
		return a.text + cutNotice, nil
	}
	return a.text, nil
}

// afford asks a model within what the budgets and the cap on tokens leave. It
// goes lean before it takes a short allowance. If such an allowance is used up
// before a word is said, it insists on a whole one: the meter then grants that,
// or stops the run in the way that lets people resume it.
func (l *loop) afford(ctx context.Context, m runs.Model) (answer, error) {
	for least := 0; ; {
		allowance := meter.Allowance{Least: least}
		if !l.lean() && len(l.tools) > 0 {
			allowance.Least = max(least, fairOutput)
		}
		l.job.Restream()
		a, err := askers[m.API](meter.WithAllowance(ctx, &allowance), query{l.conversation, m, l.output, client{l.job.Transport(), m.API}, l.job.Stream})
		a.text = strings.TrimSpace(a.text)
		switch {
		case allowance.Short && l.goLean():
		case err == nil && a.cut && a.text == "" && len(a.calls) == 0 && allowance.Granted < l.output && least == 0:
			least = l.output
		default:
			return a, err
		}
	}
}

// ask returns the next whole reply. It shortens a conversation that proves too
// long, asks once more after a broken stream, and then turns to the fallback.
func (l *loop) ask(ctx context.Context) (answer, error) {
	for broken := 0; ; {
		m := l.models[0]
		if !l.fit(l.room) {
			return answer{}, runs.Stopped(runs.Failed, "The agent's charter, skills and tools leave no room in the window of %s. Shorten them, or choose a model with a larger window.", m)
		}
		a, err := l.afford(ctx, m)
		if err == nil || ctx.Err() != nil {
			return a, err
		}
		f, fromProvider := errors.AsType[*meter.Failure](err)
		if !fromProvider {
			if stop, ok := errors.AsType[*runs.Stop](err); ok {
				return a, stop
			}
			if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
				return a, runs.Stopped(runs.Failed, "The reply from %s is over %d MiB, far past its allowance. Check that the server heeds the limit on output tokens.", m, over.Limit>>20)
			}
			broken++
			f = &meter.Failure{Kind: meter.Unavailable, Detail: err.Error(), Stop: runs.Stopped(runs.Failed,
				"The reply from %s was cut short or could not be read. Ask again later.", m)}
		}
		var next string
		switch {
		case f.Kind == meter.TooLong && l.fit(l.size()*2/3):
			l.room, next = min(l.room, l.size()*4/3), "The conversation was too long for %s, and is shortened."
		case f.Kind == meter.TooLong && l.goLean():
			next = "The prompt was too long for %s, so tools are loaded only as they are needed."
		case !fromProvider && broken == 1:
			next = "The reply from %s was cut short or could not be read, and is asked for again."
		case f.Kind == meter.Unavailable && len(l.models) > 1:
			l.models, broken, next = l.models[1:], 0, "%s is not available, so the run goes on with the fallback model."
			l.use(l.models[0])
		}
		event := runs.Event{Kind: runs.EventError, Content: cmp.Or(f.Detail, f.Reason), Summary: fmt.Sprintf(cmp.Or(next, "A request to %s failed."), m)}
		if err := l.job.Note(ctx, event); err != nil {
			return a, err
		}
		if next == "" {
			return a, f.Stop
		}
	}
}
