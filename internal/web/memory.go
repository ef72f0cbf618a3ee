package web

import (
	"net/url"
	"strconv"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/memory"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/platform"
)

// sharedOnly is the value of the query's "agent" that leaves agents' own memory out.
const sharedOnly = "-"

type memoryPage struct {
	platform.List[platform.Memory]
	// Owners are the agents whose own memory the viewer may choose.
	Owners []option
}

type notePage struct {
	platform.MemoryDetail
	// Replaces is the active note that a draft is an edit of.
	Replaces platform.MemoryDetail
}

func (s *Site) memoryRoutes() {
	s.page("/memory", "memory", loadMemory)
	s.page("/memory/new", "memory-new", func(v *view) any {
		v.Title = "New memory"
		return readMemoryOwners(v)
	})
	s.page("/memory/{memoryId}", "memory-note", loadNote)
	s.form("/memory", action{Tool: "platform.create_memory", After: savedNote})
	s.form("/memory/{memoryId}", action{Tool: "platform.update_memory", After: savedNote, KeepEmpty: []string{"title", "content", "source"}})
	s.form("/memory/{memoryId}/activate", action{Tool: "platform.activate_memory", After: savedNote})
	s.form("/memory/{memoryId}/status", action{Tool: "platform.set_memory_status", Then: "/memory/{memoryId}", Done: "Runs are not told this memory."})
}

func savedNote(out any) (then, done string) {
	note := out.(platform.SavedMemory)
	switch then = "/memory/" + url.PathEscape(string(note.MemoryID)); {
	case note.Status != memory.Active:
		return then + "?version=" + strconv.Itoa(note.Version), "The draft is saved. Runs are told it once an admin activates it."
	case note.LeftOut > 0:
		return then, "The memory is active. Runs have no room for " + count(note.LeftOut, "other note") + ", which agents must now search for."
	}
	return then, "The memory is active from the next run."
}

func readMemoryOwners(v *view) (owners []option) {
	if v.CanOn(policy.MemoryManage, "", "") {
		for _, e := range read[platform.List[platform.Employee]](v, "platform.list_agents", args{"limit": mostChoices}).Items {
			owners = append(owners, option{Value: e.Slug, Label: e.Name})
		}
	}
	if chosen := v.Query("agent"); owners != nil && chosen != "" && chosen != sharedOnly {
		return offering(owners, chosen)
	}
	return owners
}

func loadMemory(v *view) any {
	v.Title = "Memory"
	v.Watch(ledger.TopicEntries)
	in := args{"status": v.Query("status"), "search": v.Query("q"), "limit": rowsPerPage, "cursor": v.Query("cursor")}
	if agent := v.Query("agent"); agent != sharedOnly {
		in["agentId"], in["all"] = agent, v.CanOn(policy.MemoryManage, "", "")
	}
	return memoryPage{read[platform.List[platform.Memory]](v, "platform.list_memory", in), readMemoryOwners(v)}
}

func loadNote(v *view) any {
	v.Watch(ledger.TopicEntries)
	p := notePage{MemoryDetail: read[platform.MemoryDetail](v, "platform.read_memory", args{"memoryId": v.Param("memoryId"), "version": v.Query("version")})}
	if v.Title = p.Title; p.Revises != "" {
		p.Replaces = read[platform.MemoryDetail](v, "platform.read_memory", args{"memoryId": p.Revises})
	}
	return p
}
