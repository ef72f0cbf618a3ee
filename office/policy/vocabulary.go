package policy

import (
	"fmt"
	"slices"

	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/perms"
)

// vocabulary is [Options], checked and added to what is built in.
type vocabulary struct {
	catalog      *perms.Catalog
	capabilities []Capability
	baseline     []perms.Permission
	runtimes     []string
}

func newVocabulary(o Options) (*vocabulary, error) {
	v := &vocabulary{catalog: Catalog, capabilities: Capabilities(), runtimes: o.Runtimes}
	if v.runtimes == nil {
		v.runtimes = []string{RuntimeModel, RuntimeClaudeCode, RuntimeCodex, RuntimeCommand, RuntimeDemo}
	}
	v.runtimes = union(v.runtimes, []string{RuntimeExternal})
	for _, p := range o.Permissions {
		for _, role := range p.Roles {
			if !slices.ContainsFunc(Catalog.Roles(), func(r perms.RoleSpec) bool { return r.Name == role }) {
				return nil, fmt.Errorf("policy: the permission %s names %q, which is not a built-in role", p.Name, role)
			}
		}
	}
	if len(o.Permissions) > 0 {
		var err error
		if v.catalog, err = perms.NewCatalog(catalogSpec(o.Permissions)); err != nil {
			return nil, fmt.Errorf("policy: %w", err)
		}
	}
	for _, c := range o.Capabilities {
		if _, taken := lookupIn(v.capabilities, c.Name); taken || c.Name == "" || c.Description == "" {
			return nil, fmt.Errorf("policy: the capability %q needs a name of its own and a description", c.Name)
		}
		v.capabilities = append(v.capabilities, c)
	}
	for _, c := range v.capabilities {
		if c.Baseline {
			v.baseline = append(v.baseline, c.Name)
		}
	}
	return v, nil
}

func (v *vocabulary) readCapability(item value) perms.Permission {
	text := item.Word()
	for _, name := range []string{text, Catalog.SubjectID(text)} {
		if c, ok := lookupIn(v.capabilities, perms.Permission(name)); ok || text == "" {
			return c.Name
		}
	}
	known := make([]string, len(v.capabilities))
	for i, c := range v.capabilities {
		known[i] = string(c.Name)
	}
	item.Errorf("there is no capability %s%s", yamlfile.Quote(text), yamlfile.Suggest(text, known))
	return ""
}
