package agentcli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/meter"
	"github.com/officed/officed/office/runners/process"
	"github.com/officed/officed/office/runs"
)

const (
	// Of the lines that are no events, notedGarbage go on the timeline, and
	// maxGarbage end the run.
	notedGarbage = 20
	maxGarbage   = 10_000
	// maxTokens bounds the JSON of one event, whose every value takes memory however short it is.
	maxTokens = 100_000
	// linger is how long a CLI that has given its result gets to exit.
	linger = 5 * time.Second
)

// turn is one start of a CLI, and what it has said so far.
type turn struct {
	cli
	job     *runs.Job
	session *process.Session
	model   runs.Model
	prompt  string

	// said is the text since the last tool call, which is the reply if none follows.
	said string
	// concluded says that the CLI has given its result, and failure what that was.
	concluded bool
	failure   error
	garbage   int
	// stderr is the end of its standard error, once it has exited.
	stderr string
}

// meterURL is the base URL of the model's provider.
func (t *turn) meterURL() string { return t.session.URL + meter.PathPrefix + t.model.Provider }

// lenient reads what JavaScript writes: it may cut a string within a surrogate pair.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

var errLingered = errors.New("the program did not exit after its result")

// follow runs a command, each line of whose output is an event for handle.
func follow[Event any](ctx context.Context, t *turn, c process.Command, handle func(context.Context, *Event) error) (string, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c.Line = func(line []byte) error {
		if t.concluded {
			return nil
		} else if tooManyTokens(line) {
			return t.unreadable(ctx, line)
		}
		var e Event
		switch err := json.Unmarshal(line, &e, lenient); {
		case err != nil && jsontext.Value(line).Kind() == '{' && jsontext.Value(line).IsValid(lenient):
			return nil // Another version of the CLI may have events of other shapes.
		case err != nil:
			return t.unreadable(ctx, line)
		}
		err := handle(ctx, &e)
		if t.concluded {
			time.AfterFunc(linger, func() { stop(errLingered) })
		}
		return err
	}
	exit, err := t.session.Run(running, c)
	switch t.stderr = exit.Stderr; {
	case err != nil && !errors.Is(err, errLingered):
		return "", err
	case t.concluded:
		return t.said, t.failure
	case !exit.Success():
		return "", runs.Stopped(runs.Failed, "%s %s before it gave a result. The transcript has its output.", t.name, exit.Exit)
	}
	return "", runs.Stopped(runs.Failed, "%s ended with no result that the office can read. The transcript has its output. Check that it is the program from %s.", t.name, t.npm)
}

func tooManyTokens(line []byte) bool {
	if len(line) <= maxTokens {
		return false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(line), lenient)
	for range maxTokens + 1 {
		if _, err := dec.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

func (t *turn) unreadable(ctx context.Context, line []byte) error {
	switch t.garbage++; {
	case t.garbage <= notedGarbage:
		return t.note(ctx, runs.Event{Kind: runs.EventError, Summary: t.name + " wrote a line that is not an event.", Content: process.Text(string(line))})
	case t.garbage == maxGarbage:
		return runs.Stopped(runs.Killed, "%s wrote %d lines that are not events, and was ended. Check that it is the program from %s.", t.name, maxGarbage, t.npm)
	}
	return nil
}

func (t *turn) note(ctx context.Context, events ...runs.Event) error {
	err := t.job.Note(ctx, events...)
	if fault.Is(err, fault.Limit) {
		return runs.Stopped(runs.Killed, "The run's timeline is full, so %s was ended. Ask for less at once.", t.name)
	}
	return err
}

// aside puts what was said on the timeline, now that it has proved not to be the
// reply, and then some events.
func (t *turn) aside(ctx context.Context, events ...runs.Event) error {
	if t.said != "" {
		events = append([]runs.Event{{Kind: runs.EventMessage, Content: t.said}}, events...)
		t.said = ""
		t.job.Restream()
	}
	if len(events) == 0 {
		return nil
	}
	return t.note(ctx, events...)
}

func (t *turn) say(text string) {
	if len(t.said) <= runs.MaxReplyBytes {
		t.said = strings.TrimSpace(t.said + "\n\n" + text)
	}
}

// fail concludes with an error that the CLI has reported.
func (t *turn) fail(ctx context.Context, detail string) error {
	t.concluded, t.failure = true, runs.Stopped(runs.Failed, "%s reported an error. The transcript has it.", t.name)
	return t.aside(ctx, runs.Event{Kind: runs.EventError, Summary: t.name + " reported an error.", Content: cmp.Or(detail, "It gave no details.")})
}

// noTools is the end of a run whose CLI could not connect to the office.
func (t *turn) noTools() error {
	return runs.Stopped(runs.Failed, "%s could not reach the office's tools over MCP. Ask again, and check its version and any settings that the machine forces on it.", t.name)
}

func called(tool, input string) runs.Event {
	return runs.Event{Kind: runs.EventToolCall, Content: tool + " " + input}
}
