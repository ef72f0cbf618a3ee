package session

import (
	"slices"
	"strings"

	"github.com/officed/officed/office/policy"
)

// directory holds the words of all agents in one text, which is far quicker to
// search than each agent. Those of the i-th end at ends[i], before a line break.
type directory struct {
	text string
	ends []int
}

func newDirectory(p *policy.Policy) directory {
	var text strings.Builder
	ends := make([]int, len(p.Agents()))
	for i, a := range p.Agents() {
		text.WriteString(a.Words())
		ends[i] = text.Len()
		text.WriteByte('\n')
	}
	return directory{text.String(), ends}
}

// Mentioning returns, by slug, all agents for which [policy.Agent.Mentions]
// holds. It checks no permission.
func (v *View) Mentioning(text string) (found []*policy.Agent) {
	if strings.Contains(text, "\n") {
		return nil
	}
	d := Derive(v, newDirectory)
	for start := 0; start < len(d.text); {
		at := strings.Index(d.text[start:], text)
		if at < 0 {
			break
		}
		i, _ := slices.BinarySearch(d.ends, start+at)
		found, start = append(found, v.Policy.Agents()[i]), d.ends[i]+1
	}
	return found
}
