package runs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/session"
)

// The bounds of the earlier conversation that a run is given.
const (
	maxHistoryRuns  = 50
	maxHistoryBytes = 96 << 10
)

// Turn is one part of a conversation.
type Turn struct {
	// Mine marks the agent's own reply. All else was said to it.
	Mine bool
	Text string
	// Cause is set on what was said to the agent.
	Cause Cause
}

// Prompt is the conversation that a run answers.
type Prompt struct {
	// History holds the thread's latest earlier runs, oldest first.
	History []Turn
	// New holds what woke the agent, in the order in which it came.
	New []Turn
}

// String lays the conversation out as one text.
func (p Prompt) String() string {
	var parts []string
	for _, turn := range slices.Concat(p.History, p.New) {
		if turn.Mine {
			turn.Text = "[from: you]\n" + Quote(turn.Text)
		}
		parts = append(parts, turn.Text)
	}
	return strings.Join(parts, "\n\n")
}

// PromptOf returns the conversation of a run, as far as it is still kept.
func PromptOf(r ledger.Reader, run *Run) Prompt {
	var earlier [][]Turn
	size := 0
	for _, past := range InThread(r, run.Agent, run.Thread, run.ID) {
		turns := said(r, past)
		if reply := Reply(r, past.ID); reply != "" {
			turns = append(turns, Turn{Mine: true, Text: reply})
		} else if done := recap(r, past); done != "" {
			turns = append(turns, Turn{Text: done})
		}
		for _, turn := range turns {
			size += len(turn.Text)
		}
		if len(earlier) == maxHistoryRuns || size > maxHistoryBytes && len(earlier) > 0 {
			break
		}
		earlier = append(earlier, turns)
	}
	slices.Reverse(earlier)
	return Prompt{History: slices.Concat(earlier...), New: said(r, run)}
}

func said(r ledger.Reader, run *Run) (turns []Turn) {
	for _, m := range answered(r, run) {
		turns = append(turns, Turn{Text: m.Text, Cause: m.Cause})
	}
	return turns
}

// Said returns the actor's words under the header that tells an agent who is
// talking. Only the office writes lines that are not quoted, so no text can
// pass for a header.
func Said(v *session.View, text string) string { return Header(v) + "\n" + Quote(text) }

// Header returns the line that names the actor to an agent.
func Header(v *session.View) string {
	switch {
	case v.Me == nil:
		return "[from: the office]"
	case v.IsAgent():
		return fmt.Sprintf("[from: %q, the agent %s | account: %s]", v.Me.Name, v.Me.Handle, v.Me.ID)
	}
	person, _ := v.Policy.Access.Subject(v.Me.Handle)
	var roles []string
	for _, grant := range person.Grants {
		if grant.Until.IsZero() || v.Now().Before(grant.Until) {
			roles = append(roles, grant.String())
		}
	}
	return fmt.Sprintf("[from: %q <%s> | roles: %s | via: %s]", v.Me.Name, v.Me.Handle, strings.Join(roles, ", "), v.Via)
}

const quoteMark = "> "

// lineBreaks starts a quoted line at each character that any reader may take
// for the end of one.
var lineBreaks = func() *strings.Replacer {
	var pairs []string
	for _, end := range []string{"\r\n", "\n", "\r", "\v", "\f", "\x1c", "\x1d", "\x1e", "\u0085", "\u2028", "\u2029"} {
		pairs = append(pairs, end, "\n"+quoteMark)
	}
	return strings.NewReplacer(pairs...)
}()

// Quote marks each line of someone's text as theirs.
func Quote(text string) string { return quoteMark + lineBreaks.Replace(text) }

// Quoted returns the quoted lines of a turn, without their marks.
func (t Turn) Quoted() string {
	var words strings.Builder
	for line := range strings.Lines(t.Text) {
		if rest, ok := strings.CutPrefix(line, quoteMark); ok {
			words.WriteString(rest)
		}
	}
	return strings.TrimSuffix(words.String(), "\n")
}
