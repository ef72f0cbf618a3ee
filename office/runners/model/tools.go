package model

import (
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/runs"
)

const (
	// maxResultBytes is above what one page of any list can hold.
	maxResultBytes = 96 << 10
	noArguments    = "{}"

	malformed = "This call was not made: its arguments are not one JSON object. Send it again, with valid JSON."
	cutOff    = "This call was not made: your output reached its limit before the arguments ended. Send less in one call."
	shortened = "\n[The office cut this result short. Ask for a smaller part.]"
)

// callID is the form that every provider accepts, so a fallback can take over.
var callID = regexp.MustCompile(`^[\w-]{1,40}$`)

// callTools carries out a reply's calls in order, and adds both to the
// conversation. It reports whether any of them could be read.
func (l *loop) callTools(ctx context.Context, a answer) (used bool, err error) {
	results := make([]result, len(a.calls))
	for i := range a.calls {
		c := &a.calls[i]
		if !callID.MatchString(c.id) {
			c.id, a.native = "call_"+rand.Text(), nil
		}
		if flaw := c.check(a.cut && i == len(a.calls)-1); flaw != "" {
			results[i] = result{c.id, flaw, true}
			err = l.job.Note(ctx, runs.Event{Kind: runs.EventError, Summary: "The model wrote a tool call that could not be read.", Content: c.name + " " + c.args})
			c.args, a.native = noArguments, nil
		} else if c.name == loadTool && l.lean() {
			results[i], used, a.native = l.load(*c), true, nil
			l.forgetNative()
			err = l.job.Note(ctx, runs.Event{Kind: runs.EventMessage, Summary: "The model loaded tools.", Content: c.args})
		} else {
			results[i], err = l.callTool(ctx, *c)
			used = true
		}
		if err != nil {
			return used, err
		}
	}
	a.mine = true
	l.messages = append(l.messages, a.message, message{results: results})
	return used, nil
}

// check returns what to tell the model if a call's arguments cannot be used.
func (c *call) check(cut bool) (flaw string) {
	if strings.TrimSpace(c.args) == "" && !cut {
		c.args = noArguments
	}
	switch args := jsontext.Value(c.args); {
	case args.Kind() == '{' && args.IsValid():
		return ""
	case cut:
		return cutOff
	}
	return malformed
}

func (l *loop) callTool(ctx context.Context, c call) (result, error) {
	out, err := l.job.Call(ctx, c.name, []byte(c.args))
	if err == nil {
		said := string(out)
		if limit := max(min(maxResultBytes, l.room/4), minTextBytes); len(said) > limit {
			said = text.Cut(said, limit) + shortened
		}
		return result{id: c.id, text: said}, nil
	}
	refusal, ok := errors.AsType[*fault.Error](err)
	switch {
	case !ok || refusal.Code == fault.Unauthenticated || ctx.Err() != nil:
		return result{}, err
	case refusal.Code == fault.ApprovalRequired:
		return result{id: c.id, text: "approval_required: this call has not been carried out. It waits for a person, as the request " + refusal.ApprovalID +
			". Do not send it again. If they approve, the office carries it out. You will be woken with the result, the denial or the expiry, " +
			"so finish what does not depend on it, and say what you are waiting for."}, nil
	}
	said, err := json.Marshal(refusal, jsontext.AllowInvalidUTF8(true))
	return result{c.id, string(said), true}, err
}
