package perms

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"strings"
	"time"
	"unicode/utf8"
)

const maxIDBytes = maxID * utf8.UTFMax

// index is the form of a policy that decisions read.
//
// In a large policy a decision's time goes on cache misses, so this is a hash
// table that takes two: one for the slot, and one for the record, which has
// the id and the subject's rules side by side. Equal grants share one rule.
type index struct {
	seed    maphash.Seed
	slots   []slot // a power of two of them, probed in order, at most half in use
	records []byte
	rules   []rule // of every grant, in use or not
}

// slot holds the high half of an id's hash and the offset of its record.
// No record has the offset 0, which marks a free slot.
type slot struct{ hash, record uint32 }

// A record is this header, the id, and a ruleList. The header has the
// subject's position in 4 bytes, then the lengths of the other two in 2 each.
const recordHeader, usualRecord = 8, 40

// ruleList is positions in index.rules, 4 bytes each: one for each grant of
// a subject, or none if it is disabled.
type ruleList []byte

func (l ruleList) len() int { return len(l) / 4 }

func (x *index) rule(l ruleList, i int) *rule { return &x.rules[binary.LittleEndian.Uint32(l[4*i:])] }

// A record's lengths must fit their fields.
const _, _ = uint16(maxIDBytes), uint16(4 * maxGrants)

// rule is a grant with its role resolved.
type rule struct {
	has   []bool
	scope Scope
	until time.Time
}

func (p *Policy) compile() {
	x := &p.index
	*x = index{seed: maphash.MakeSeed(), slots: make([]slot, 2<<bits.Len(uint(len(p.subjects)))), records: make([]byte, 1, 1+len(p.subjects)*usualRecord)}
	positions := map[Grant]uint32{}
	var list ruleList
	for i, s := range p.subjects {
		list = list[:0]
		for _, g := range s.Grants {
			g.Line = 0
			position, ok := positions[g]
			if !ok {
				position = uint32(len(x.rules))
				positions[g] = position
				g.Scope.ID = strings.Clone(g.Scope.ID) // to lie near the other rules' scopes
				x.rules = append(x.rules, rule{p.roles.byName[g.Role].has, g.Scope, g.Until})
			}
			if !s.Disabled {
				list = binary.LittleEndian.AppendUint32(list, position)
			}
		}
		x.add(s.ID, i, list)
	}
}

func (x *index) add(id string, subject int, list ruleList) {
	hash, mask := maphash.String(x.seed, id), uint64(len(x.slots)-1)
	i := hash & mask
	for x.slots[i].record != 0 {
		i = (i + 1) & mask
	}
	x.slots[i] = slot{uint32(hash >> 32), uint32(len(x.records))}
	x.records = binary.LittleEndian.AppendUint32(x.records, uint32(subject))
	x.records = binary.LittleEndian.AppendUint16(x.records, uint16(len(id)))
	x.records = binary.LittleEndian.AppendUint16(x.records, uint16(len(list)))
	x.records = append(append(x.records, id...), list...)
}

// probe returns id's rules and its position in Policy.subjects, or -1.
func probe[ID string | []byte](x *index, hash uint64, id ID) (ruleList, int) {
	mask := uint64(len(x.slots) - 1)
	for i := hash & mask; x.slots[i].record != 0; i = (i + 1) & mask {
		if x.slots[i].hash != uint32(hash>>32) {
			continue
		}
		record := x.records[x.slots[i].record:]
		header, rest := record[:recordHeader], record[recordHeader:]
		if n := binary.LittleEndian.Uint16(header[4:]); string(rest[:n]) == string(id) {
			return rest[n:][:binary.LittleEndian.Uint16(header[6:])], int(binary.LittleEndian.Uint32(header))
		}
	}
	return nil, -1
}

// lookup is [probe] for an id in any letter case that the catalog allows.
func (p *Policy) lookup(id string) (ruleList, int) {
	if list, subject := probe(&p.index, maphash.String(p.index.seed, id), id); subject >= 0 {
		return list, subject
	}
	return p.lookupLower(id)
}

func (p *Policy) lookupLower(id string) (ruleList, int) {
	if p.catalog.spec.SubjectKey != emailKey || utf8.RuneCountInString(id) > maxID {
		return nil, -1
	}
	lowered := make([]byte, 0, maxIDBytes)
	for _, r := range id {
		lowered = utf8.AppendRune(lowered, lowerRune(r))
	}
	return probe(&p.index, maphash.Bytes(p.index.seed, lowered), lowered)
}
