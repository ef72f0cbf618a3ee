package permsbench

import (
	"fmt"
	"strings"
	"time"

	"github.com/casbin/casbin/v2"
	"github.com/casbin/casbin/v2/model"
	"github.com/cedar-policy/cedar-go"

	"github.com/officed/officed/perms"
)

// decider answers one request.
type decider func(*request) bool

func newPerms(w *world) (decider, error) {
	names := table(permissions, func(i int) perms.Permission { return perms.Permission(permissionName(i)) })
	spec := perms.Spec{
		Scopes: []string{"department", "agent"},
		Permissions: table(permissions, func(i int) perms.PermissionSpec {
			return perms.PermissionSpec{Name: perms.Permission(permissionName(i))}
		}),
		Roles: table(roles, func(i int) perms.RoleSpec {
			return perms.RoleSpec{Name: roleName(i), Permissions: names[:(i+1)*permissionsPerRole]}
		}),
	}
	file := []byte("humans:\n")
	for _, p := range w.people {
		file = fmt.Appendf(file, "  - email: %s\n    roles:\n", p.email)
		for _, g := range p.grants {
			if g.scope == everywhere {
				file = fmt.Appendf(file, "      - %s\n", roleName(g.role))
			} else {
				file = fmt.Appendf(file, "      - {role: %s, %s: %s}\n", roleName(g.role), strings.TrimRight(g.scope, "0123456789"), g.scope)
			}
		}
	}
	policy, err := perms.MustCatalog(spec).Parse("access.yaml", file)
	targets := table(agents, func(i int) perms.Target {
		return perms.At(perms.Scope{Kind: "department", ID: departmentOf(i)}, perms.Scope{Kind: "agent", ID: agentName(i)})
	})
	now := time.Now()
	return func(r *request) bool {
		return policy.Check(r.email, names[r.permission], targets[r.agent], now).Allowed
	}, err
}

func uid(kind, id string) cedar.EntityUID {
	return cedar.NewEntityUID(cedar.EntityType(kind), cedar.String(id))
}

func group(role int, scope string) cedar.EntityUID { return uid("Group", roleName(role)+"@"+scope) }

// cedarWorld is the entities that cedar-go decides on.
type cedarWorld struct {
	entities        cedar.EntityMap
	actions, agents []cedar.EntityUID
}

func newCedarWorld() cedarWorld {
	return cedarWorld{
		entities: cedar.EntityMap{},
		actions:  table(permissions, func(i int) cedar.EntityUID { return uid("Action", permissionName(i)) }),
		agents:   table(agents, func(i int) cedar.EntityUID { return uid("Agent", agentName(i)) }),
	}
}

func (c cedarWorld) add(id cedar.EntityUID, attributes cedar.RecordMap, parents ...cedar.EntityUID) {
	c.entities[id] = cedar.Entity{UID: id, Parents: cedar.NewEntityUIDSet(parents...), Attributes: cedar.NewRecord(attributes)}
}

// decider asks, for each permission, the policies that policiesFor writes.
func (c cedarWorld) decider(policiesFor func(permission int) string) (decider, error) {
	sets, parsed := make([]*cedar.PolicySet, permissions), map[string]*cedar.PolicySet{}
	for i := range sets {
		text := policiesFor(i)
		if parsed[text] == nil {
			set, err := cedar.NewPolicySetFromBytes("policies.cedar", []byte(text))
			if err != nil {
				return nil, err
			}
			parsed[text] = set
		}
		sets[i] = parsed[text]
	}
	return func(r *request) bool {
		decision, _ := cedar.Authorize(sets[r.permission], c.entities, cedar.Request{
			Principal: uid("User", r.email), Action: c.actions[r.permission], Resource: c.agents[r.agent],
		})
		return decision == cedar.Allow
	}, nil
}

// newCedar is the usual form: one policy set, with a policy for each role.
// A role on a scope is a group. A person's parents are their groups, an
// action's is the least role that has it, and an agent lists, for each role,
// the groups that hold that role or a higher one on it.
func newCedar(w *world) (decider, error) {
	c := newCedarWorld()
	for i, action := range c.actions {
		c.add(action, nil, uid("Action", roleName(leastRole(i))))
	}
	for i, agent := range c.agents {
		attributes := cedar.RecordMap{}
		var groups []cedar.Value
		for role := roles - 1; role >= 0; role-- {
			for _, scope := range scopesOf(i) {
				groups = append(groups, group(role, scope))
			}
			attributes[cedar.String(roleName(role))] = cedar.NewSet(groups...)
		}
		c.add(agent, attributes)
	}
	for _, p := range w.people {
		groups := table(len(p.grants), func(i int) cedar.EntityUID { return group(p.grants[i].role, p.grants[i].scope) })
		c.add(uid("User", p.email), nil, groups...)
	}
	policies := table(roles, func(i int) string {
		return fmt.Sprintf(`permit(principal, action in Action::"%[1]s", resource) when { principal in resource.%[1]s };`, roleName(i))
	})
	return c.decider(func(int) string { return strings.Join(policies, "\n") })
}

// newSlicedCedar is the fastest form found. The caller picks the one policy
// that can apply, and each person's roles are flattened ahead of time into the
// set of scopes on which they hold each role.
func newSlicedCedar(w *world) (decider, error) {
	c := newCedarWorld()
	for i, agent := range c.agents {
		scopes := table(len(scopesOf(i)), func(n int) cedar.Value { return cedar.String(scopesOf(i)[n]) })
		c.add(agent, cedar.RecordMap{"scopes": cedar.NewSet(scopes...)})
	}
	for _, p := range w.people {
		attributes := cedar.RecordMap{}
		for role := range roles {
			var scopes []cedar.Value
			for _, g := range p.grants {
				if g.role >= role {
					scopes = append(scopes, cedar.String(g.scope))
				}
			}
			attributes[cedar.String(roleName(role))] = cedar.NewSet(scopes...)
		}
		c.add(uid("User", p.email), attributes)
	}
	return c.decider(func(permission int) string {
		return fmt.Sprintf(`permit(principal, action, resource) when { resource.scopes.containsAny(principal.%s) };`, roleName(leastRole(permission)))
	})
}

// casbinModel is roles with domains. There is one rule for each permission, and
// the matcher compares the permission first, so that one rule looks up roles.
const casbinModel = `
[request_definition]
r = sub, act, department, agent
[policy_definition]
p = role, act
[role_definition]
g = _, _, _
[policy_effect]
e = some(where (p.eft == allow))
[matchers]
m = r.act == p.act && (g(r.sub, p.role, r.department) || g(r.sub, p.role, r.agent) || g(r.sub, p.role, "*"))
`

func newCasbin(w *world) (decider, error) {
	m, err := model.NewModelFromString(casbinModel)
	if err != nil {
		return nil, err
	}
	for i := range permissions {
		if err := m.AddPolicy("p", "p", []string{roleName(leastRole(i)), permissionName(i)}); err != nil {
			return nil, err
		}
	}
	for _, p := range w.people {
		for _, g := range p.grants {
			for role := range g.role + 1 {
				if err := m.AddPolicy("g", "g", []string{p.email, roleName(role), g.scope}); err != nil {
					return nil, err
				}
			}
		}
	}
	e, err := casbin.NewEnforcer(m)
	if err != nil {
		return nil, err
	}
	names := table(permissions, func(i int) any { return permissionName(i) })
	places := table(agents, func(i int) [2]any { return [2]any{departmentOf(i), agentName(i)} })
	return func(r *request) bool {
		allowed, err := e.Enforce(r.email, names[r.permission], places[r.agent][0], places[r.agent][1])
		return err == nil && allowed
	}, e.BuildRoleLinks()
}
