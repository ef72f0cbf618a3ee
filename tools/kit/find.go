package kit

import (
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
)

var (
	absent   = tools.Target{Absent: true}
	anywhere = tools.Target{In: perms.Anywhere()}
)

// Anywhere is the target of a list, which a grant on any scope may call. The
// handler shows only what the caller may see.
func Anywhere[In any]() Finder[In] { return tools.Anywhere[*View, In]() }

// Own is the target of a tool that acts on the caller's own account.
func Own[In any]() Finder[In] {
	return Finder[In]{Public: true, Find: func(v *View, _ *In) (tools.Target, error) {
		return tools.Target{ID: v.Actor, In: perms.Anywhere()}, nil
	}}
}

// OnAgent is the target of a tool that names an agent by its slug.
func OnAgent[In any](slug func(*In) string) Finder[In] {
	return Finder[In]{Kind: "agent", See: policy.AgentRead, Find: func(v *View, in *In) (tools.Target, error) {
		a, ok := v.Agent(slug(in))
		if !ok {
			return absent, nil
		}
		return tools.Target{ID: a.Account.Actor(), In: a.Target()}, nil
	}}
}

// OnAgentOrAnywhere is the target of a list that a slug may narrow to one agent.
func OnAgentOrAnywhere[In any](slug func(*In) string) Finder[In] {
	finder := OnAgent(slug)
	onAgent := finder.Find
	finder.Find = func(v *View, in *In) (tools.Target, error) {
		if slug(in) == "" {
			return anywhere, nil
		}
		return onAgent(v, in)
	}
	return finder
}

// OnRecord is the target of a tool that names a record of an agent's. owner
// returns the record's id and its agent, if it exists. Those who hold see on
// that agent may know of it, and among agents only the owner may.
func OnRecord[In any](kind string, see perms.Permission, owner func(*View, *In) (id string, agent people.ID, ok bool)) Finder[In] {
	return Finder[In]{Kind: kind, See: see, Find: func(v *View, in *In) (tools.Target, error) {
		id, agent, ok := owner(v, in)
		if !ok {
			return absent, nil
		}
		return tools.Target{ID: kind + ":" + id, In: v.TargetOf(agent), Hidden: v.IsAgent() && agent != v.Me.ID}, nil
	}}
}

// OnRun is the target of a tool that names a run.
func OnRun[In any](id func(*In) runs.ID) Finder[In] {
	return OnRecord("run", policy.RunRead, func(v *View, in *In) (string, people.ID, bool) {
		if run, ok := runs.Get(v, id(in)); ok {
			return string(run.ID), run.Agent, true
		}
		return "", "", false
	})
}

// OnApproval is the target of a tool that names an approval. Those who hold
// see may know of it.
func OnApproval[In any](see perms.Permission, id func(*In) approvals.ID) Finder[In] {
	return OnRecord("approval", see, func(v *View, in *In) (string, people.ID, bool) {
		if a, ok := approvals.Get(v, id(in)); ok {
			return string(a.ID), a.Agent, true
		}
		return "", "", false
	})
}
