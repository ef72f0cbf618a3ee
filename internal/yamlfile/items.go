package yamlfile

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// IsBlockList reports whether v is a list that is written with dashes.
func (v Value) IsBlockList() bool {
	return v.IsList() && v.node.Style&yaml.FlowStyle == 0
}

// Items finds the items of a list in a file's text, so that a long list can be
// read or changed a few items at a time.
type Items struct {
	data []byte
	// starts holds the offset of each line, and then the file's length.
	starts []int
}

// ItemsOf reports false if an item's meaning could depend on more than its own
// lines: where a file may have an alias, or ends a line in an unusual way.
func ItemsOf(data []byte) (Items, bool) {
	has := func(text string) bool { return bytes.Contains(data, []byte(text)) }
	if mayAlias(data) || has("\u0085") || has("\u2028") || has("\u2029") || bytes.Count(data, []byte("\r")) != bytes.Count(data, []byte("\r\n")) ||
		len(data) > MaxSize || len(data) > maxMarks && marks(data) > maxMarks {
		return Items{}, false
	}
	starts := make([]int, 1, bytes.Count(data, []byte("\n"))+2)
	for line := range bytes.Lines(data) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	return Items{data, starts}, true
}

// mayAlias reports whether something like an alias starts as something like an
// anchor does. A star in a comment or a name seldom does.
func mayAlias(data []byte) bool {
	var anchors [256]bool
	for _, mark := range []byte("&*") {
		for rest := data; ; {
			i := bytes.IndexByte(rest, mark)
			if rest = rest[i+1:]; i < 0 || len(rest) == 0 {
				break
			}
			if first := rest[0]; mark == '&' {
				anchors[first] = first != ' '
			} else if anchors[first] {
				return true
			}
		}
	}
	return false
}

// Lines returns how many the file has.
func (s Items) Lines() int { return len(s.starts) - 1 }

// Offset returns where a line, counted from 1, starts. Past the last it is the file's length.
func (s Items) Offset(line int) int { return s.starts[min(line-1, s.Lines())] }

// Dashed reports whether some lines all open with a dash in the same column. If
// items of one list start on them, the text can be cut there.
func (s Items) Dashed(lines ...int) bool {
	first := s.data[s.Offset(lines[0]):]
	indent := len(first) - len(bytes.TrimLeft(first, " "))
	for _, line := range lines {
		if rest, ok := bytes.CutPrefix(s.data[s.Offset(line):], first[:indent]); !ok || !bytes.HasPrefix(rest, []byte("- ")) {
			return false
		}
	}
	return true
}

// SharedEnds counts the bytes with which two texts both start, and then those
// of the rest with which they both end.
func SharedEnds(a, b []byte) (head, tail int) {
	most := min(len(a), len(b))
	for _, step := range [...]int{1024, 1} {
		for head+step <= most && bytes.Equal(a[head:][:step], b[head:][:step]) {
			head += step
		}
	}
	for _, step := range [...]int{1024, 1} {
		for head+tail+step <= most && bytes.Equal(a[len(a)-tail-step:][:step], b[len(b)-tail-step:][:step]) {
			tail += step
		}
	}
	return head, tail
}
