package perms

import (
	"bytes"
	"encoding/gob"
	"errors"
	"slices"
)

// marshaled is all that [Catalog.Parse] takes from a file.
type marshaled struct {
	File     string
	Roles    []marshaledRole
	Subjects []Subject
	InBlock  bool
}

type marshaledRole struct {
	Spec RoleSpec
	Line int
}

// MarshalBinary encodes a policy that was parsed, for a cache. The encoding may
// change with any version of this package.
func (p *Policy) MarshalBinary() ([]byte, error) {
	if p.empty() || p.dropped != nil {
		return nil, errors.New("perms: only a policy as it was parsed can be marshaled")
	}
	m := marshaled{File: p.file, Subjects: p.subjects, InBlock: p.inBlock}
	for _, r := range p.roles.list[len(p.catalog.roles.list):] {
		m.Roles = append(m.Roles, marshaledRole{r.RoleSpec, r.line})
	}
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(m)
	return encoded.Bytes(), err
}

// UnmarshalPolicy reads what [Policy.MarshalBinary] wrote, several times sooner
// than [Catalog.Parse] reads the file. It is not for data from anywhere else.
func (c *Catalog) UnmarshalPolicy(data []byte) (*Policy, error) {
	var m marshaled
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&m)
	if err != nil {
		return nil, err
	}
	defs := make([]*role, len(m.Roles))
	for i, r := range m.Roles {
		defs[i] = &role{RoleSpec: r.Spec, line: r.Line}
	}
	p := &Policy{catalog: c, file: m.File, subjects: m.Subjects, inBlock: m.InBlock}
	p.roles = c.define(defs, func(_ *role, message string) { err = errors.New(message) })
	for _, s := range p.subjects {
		if i := slices.IndexFunc(s.Grants, func(g Grant) bool { return p.roles.byName[g.Role] == nil }); i >= 0 {
			err = errors.New(p.roles.unknown(s.Grants[i].Role))
			break
		}
	}
	if err != nil {
		return nil, err
	}
	p.compile()
	return p, nil
}
