package policy

import (
	"go.yaml.in/yaml/v3"

	"github.com/officed/officed/internal/yamlfile"
)

// Restore reads files that were once in force, to compare a new policy with.
// The program may since have lost a runtime, a permission or a key that they
// use. Restore keeps every person and agent regardless, with what it can read of
// them, so its result must not decide a call.
func Restore(files Files, o Options) (*Policy, error) {
	empty, err := newPolicy(o)
	if err != nil {
		return nil, err
	}
	docs := empty.readAll(files)
	if d := docs[AccessFile]; d != nil && d.access == nil {
		var roster struct {
			Humans []struct{ Email, Name string }
		}
		if err := yamlfile.Unmarshal(d.data, &roster); err != nil {
			return nil, err
		}
		bare, err := yaml.Marshal(roster)
		if err != nil {
			return nil, err
		}
		if d.access, err = empty.catalog.Parse(AccessFile, bare); err != nil {
			return nil, err
		}
	}
	p, _ := empty.build(docs)
	return p, nil
}
