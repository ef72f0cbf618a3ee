package policy

import (
	"bytes"
	"encoding/gob"
	"errors"
	"maps"
)

// parsed is what the files that grow with an office say.
type parsed struct {
	Access []byte
	Slugs  []string
	Agents []layer
}

// Parsed returns what [ParseAgain] takes.
func (p *Policy) Parsed() (_ []byte, err error) {
	var all parsed
	if all.Access, err = p.written.MarshalBinary(); err != nil {
		return nil, err
	}
	for _, a := range p.sorted {
		all.Slugs, all.Agents = append(all.Slugs, a.Slug), append(all.Agents, *p.layerOf(a.Slug))
	}
	var encoded bytes.Buffer
	err = gob.NewEncoder(&encoded).Encode(all)
	return encoded.Bytes(), err
}

// ParseAgain is [Parse] without most of the YAML. The caller vouches that
// earlier is [Policy.Parsed] of these same files and options, from this same
// program. The rules between files are all checked again.
func ParseAgain(files Files, o Options, earlier []byte) (*Policy, error) {
	empty, err := newPolicy(o)
	if err != nil {
		return nil, err
	}
	var all parsed
	if err := gob.NewDecoder(bytes.NewReader(earlier)).Decode(&all); err != nil {
		return nil, err
	} else if len(all.Slugs) != len(all.Agents) {
		return nil, errors.New("policy: what was parsed earlier is damaged")
	}
	access, err := empty.catalog.UnmarshalPolicy(all.Access)
	if err != nil {
		return nil, err
	}
	docs, rest := make(map[string]*doc, len(files)), maps.Clone(files)
	docs[AccessFile] = &doc{data: files[AccessFile], access: access}
	for i, slug := range all.Slugs {
		own := &all.Agents[i]
		own.file = AgentFile(slug)
		docs[own.file] = &doc{data: files[own.file], agent: own}
		delete(rest, own.file)
	}
	delete(rest, AccessFile)
	maps.Copy(docs, empty.readAll(rest))
	return empty.whole(docs)
}
