package autonomy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// title holds none of the agent's text, since all who list approvals read it.
func (c Call) title(toolTitle string) string {
	title := cmp.Or(toolTitle, c.Tool)
	if c.Outside {
		title += ", outside the office"
	}
	for _, capability := range c.Lacks {
		title += ", without the capability " + string(capability)
	}
	return title
}

// describe tells a person why a call waits, and all that it holds.
func (c Call) describe(v *session.View) (string, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "If you approve, the office calls %s once, as %s.\n", c.Tool, v.Me.Handle)
	for _, name := range c.Lacks {
		capability, _ := v.Policy.Capability(name)
		fmt.Fprintf(&text, "It takes the capability %s (%s), which is lent for this call alone.\n", name, capability.Description)
	}
	if c.Outside {
		text.WriteString("It has an effect outside the office.\n")
	} else if len(c.Lacks) == 0 {
		text.WriteString("The agent is supervised, so it asks before each write.\n")
	}
	if len(c.Pins) > 0 {
		text.WriteString("\nIt is carried out only while these stay the same:\n")
	}
	for _, pin := range c.Pins {
		fmt.Fprintf(&text, "- %s: %s\n", line(pin.What), line(pin.Version))
	}
	err := describeInput(&text, c.Arguments)
	if c.Upload != nil {
		describeUpload(&text, c.Upload)
	}
	return strings.TrimSuffix(text.String(), "\n"), err
}

func describeInput(text *strings.Builder, input jsontext.Value) error {
	var args map[string]jsontext.Value
	if err := json.Unmarshal(input, &args); err != nil {
		return err
	}
	if len(args) > 0 {
		text.WriteString("\nIts input, as the agent wrote it:\n")
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		fmt.Fprintf(text, "- %s:%s\n", line(name), value(args[name]))
	}
	return nil
}

// value quotes a text of several lines line by line, so that none can pass for
// the office's own. Anything else stays JSON.
func value(raw jsontext.Value) string {
	var s string
	if json.Unmarshal(raw, &s) != nil || !strings.Contains(s, "\n") {
		return " " + line(string(raw))
	}
	return "\n" + quote(s)
}

func quote(s string) string {
	lines := strings.Split(s, "\n")
	for i := range lines {
		lines[i] = line(strings.TrimSuffix(lines[i], "\r"))
	}
	return runs.Quote(strings.Join(lines, "\n"))
}

// line spells out each character that would hide, reorder or break a line of text.
func line(s string) string {
	var shown strings.Builder
	for _, r := range s {
		if r == '\t' || unicode.IsGraphic(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return shown.String()
}
