package perms

import (
	"bytes"
	"slices"
	"sort"

	"github.com/officed/officed/internal/yamlfile"
)

// Reparse is [Catalog.Parse] for a new version of the file that p was parsed
// from, which was the text before. Where it can, it reads only the subjects
// around the change.
func (p *Policy) Reparse(before, data []byte) (*Policy, error) {
	if half := halfway(before, data); half != nil {
		if between := p.patched(before, half); between != nil {
			p, before = between, half
		}
	}
	if next := p.patched(before, data); next != nil {
		return next, nil
	}
	return p.catalog.Parse(p.file, data)
}

// halfway returns a text that starts as data and ends as before, if they differ
// in places that lie far apart, or else nil. Going by way of it spares reading
// what lies between two changes. A poor guess costs only time.
func halfway(before, data []byte) []byte {
	const farApart, landmark = 16 << 10, 256
	head, tail := yamlfile.SharedEnds(before, data)
	changed := len(before) - head - tail
	if changed < farApart {
		return nil
	}
	rest := before[head+changed/2:]
	i := bytes.Index(data[head:], rest[:landmark])
	if i < 0 {
		return nil
	}
	return slices.Concat(data[:head+i], rest)
}

// patched parses the file without the runs of subjects that lie before and
// behind the change, and takes those from p. It returns nil if in any doubt.
func (p *Policy) patched(before, data []byte) *Policy {
	// A large change gains little, and if it is invalid would take its memory twice.
	const largeChange = 256 << 10
	if head, tail := yamlfile.SharedEnds(before, data); len(data)-head-tail > largeChange {
		return nil
	}
	was, ok := yamlfile.ItemsOf(before)
	is, alsoOK := yamlfile.ItemsOf(data)
	if !ok || !alsoOK || !p.inBlock {
		return nil
	}
	old, last, moved := p.subjects, len(p.subjects)-1, is.Lines()-was.Lines()
	// The subjects before head and from tail on have the same text. So has the
	// first line of head. It and the last stay, to show where the runs belong.
	head := max(0, sort.Search(len(old), func(i int) bool { return !bytes.HasPrefix(data, before[:was.Offset(old[i].Line+1)]) })-1)
	tail := sort.Search(last, func(i int) bool {
		return i > head && old[i].Line+moved > old[head].Line && bytes.Equal(before[was.Offset(old[i].Line):], data[is.Offset(old[i].Line+moved):])
	})
	if !was.Dashed(old[0].Line, old[head].Line, old[tail].Line, old[last].Line) {
		return nil
	}
	text := without(data, is, old[tail].Line+moved, old[last].Line+moved)
	next, err := p.catalog.Parse(p.file, without(text, is, old[0].Line, old[head].Line))
	if err != nil || !next.inBlock || slices.ContainsFunc(p.roles.list, func(r *role) bool { return next.roles.byName[r.Name] == nil }) {
		return nil
	}
	read, end := next.subjects, len(next.subjects)-1
	if head > 0 && read[0].Line != old[head].Line || tail < last && read[end].Line != old[last].Line+moved {
		return nil
	}
	next.subjects = slices.Concat(old[:head], read[:end], old[tail:last], read[end:])
	move(next.subjects[head+end:][:last-tail], moved)
	for _, s := range read {
		if _, i := p.lookup(s.ID); i >= 0 && (i < head || tail <= i && i < last) {
			return nil // it is listed twice
		}
	}
	next.compile()
	return next
}

// without leaves some lines of a text blank. Those before them lie where items has them.
func without(text []byte, items yamlfile.Items, from, to int) []byte {
	if from == to {
		return text
	}
	return slices.Concat(text[:items.Offset(from)], bytes.Repeat([]byte("\n"), to-from), text[items.Offset(to):])
}

// move puts subjects some lines further down, and leaves alone the policy that they came from.
func move(subjects []Subject, lines int) {
	if lines == 0 {
		return
	}
	unshareGrants(subjects)
	for i := range subjects {
		s := &subjects[i]
		s.Line += lines
		for j := range s.Grants {
			s.Grants[j].Line += lines
		}
	}
}
