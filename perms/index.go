package perms

import (
	"encoding/binary"
	"strings"
	"time"
	"unicode/utf8"
)

const maxIDBytes = maxID * utf8.UTFMax

// index is the form of a policy that decisions read. It is laid out to stay in
// the processor's cache: the ids are side by side, and subjects with the same
// grants share their rules.
type index struct {
	entries map[string]entry
	rules   []rule
}

// entry places a subject: its position in Policy.subjects, and its rules.
type entry struct{ subject, first, count uint32 }

// rule is a grant with its role resolved.
type rule struct {
	has   []bool
	scope Scope
	until time.Time
}

func (p *Policy) compile() {
	var all strings.Builder
	for _, s := range p.subjects {
		all.WriteString(s.ID)
	}
	ids := all.String()
	p.index = index{entries: make(map[string]entry, len(p.subjects))}
	shared, numbers := map[string]uint32{}, map[Grant]uint32{}
	var key []byte
	for i, s := range p.subjects {
		if s.Disabled {
			s.Grants = nil
		}
		key = key[:0]
		for _, g := range s.Grants {
			g.Line = 0
			if _, ok := numbers[g]; !ok {
				numbers[g] = uint32(len(numbers))
			}
			key = binary.LittleEndian.AppendUint32(key, numbers[g])
		}
		first, ok := shared[string(key)]
		if !ok {
			first = uint32(len(p.index.rules))
			shared[string(key)] = first
			for _, g := range s.Grants {
				p.index.rules = append(p.index.rules, rule{p.roles.byName[g.Role].has, g.Scope, g.Until})
			}
		}
		p.index.entries[ids[:len(s.ID)]] = entry{uint32(i), first, uint32(len(s.Grants))}
		ids = ids[len(s.ID):]
	}
}

func (p *Policy) lookup(id string) (entry, bool) {
	if e, ok := p.index.entries[id]; ok {
		return e, true
	}
	return p.lookupLower(id)
}

// lookupLower finds an email in another letter case, without allocating.
func (p *Policy) lookupLower(id string) (entry, bool) {
	if p.catalog.spec.SubjectKey != emailKey || utf8.RuneCountInString(id) > maxID {
		return entry{}, false
	}
	lowered := make([]byte, 0, maxIDBytes)
	for _, r := range id {
		lowered = utf8.AppendRune(lowered, lowerRune(r))
	}
	e, ok := p.index.entries[string(lowered)]
	return e, ok
}
