package shared

import (
	"time"

	"github.com/officed/officed/office/memory"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/staff"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// OnMemory is the target of a tool that names a note. The tool's permission is
// checked at in.
func OnMemory[In any](in perms.Target, id func(*In) memory.ID) kit.Finder[In] {
	return kit.Finder[In]{Kind: "memory", See: policy.MemoryRead, Public: true, Find: func(v *kit.View, input *In) (tools.Target, error) {
		n, ok := memory.Get(v, id(input))
		if !ok {
			return absent, nil
		}
		return tools.Target{ID: n.Target(), In: in, Hidden: !memory.Visible(v, n)}, nil
	}}
}

// Memory is a note as the agent and platform tables show it.
type Memory struct {
	MemoryID     memory.ID     `json:"memoryId"`
	AgentID      people.ID     `json:"agentId,omitzero" doc:"Whose memory it is. Absent for shared memory."`
	Slug         string        `json:"slug,omitzero"`
	Title        string        `json:"title"`
	Source       string        `json:"source,omitzero" doc:"Where its writer says that it comes from."`
	Status       memory.Status `json:"status"`
	Version      int           `json:"version"`
	Bytes        int           `json:"bytes"`
	Author       string        `json:"author,omitzero" doc:"Who wrote this text: an email or a slug."`
	RunID        runs.ID       `json:"runId,omitzero" doc:"The run in which an agent wrote it."`
	Updated      time.Time     `json:"updatedAt"`
	Revises      memory.ID     `json:"revises,omitzero" doc:"The active memory that this draft replaces once it is activated."`
	SupersededBy memory.ID     `json:"supersededBy,omitzero"`
}

// ShowMemory presents a visible note.
func ShowMemory(v *kit.View, n *memory.Note) Memory {
	m := Memory{
		MemoryID: n.ID, AgentID: n.Agent, Slug: staff.Slug(v, n.Agent), Title: n.Title, Source: n.Source, Status: n.Status,
		Version: n.Version, Bytes: n.Bytes, Author: NameOf(v, n.Author), Updated: n.Updated, Revises: n.Revises, SupersededBy: n.SupersededBy,
	}
	if v.IsHuman() && v.Can(policy.RunRead, v.TargetOf(n.Author)) {
		m.RunID = n.Run
	}
	return m
}

// NameOf returns an account's email or slug, or "" for an agent that a person
// may not see.
func NameOf(v *kit.View, id people.ID) string {
	a, ok := people.Get(v, id)
	if !ok || a.Kind == people.Agent && v.IsHuman() && !v.Can(policy.AgentRead, v.TargetOf(id)) {
		return ""
	}
	return a.Handle
}

// MemoryEdit is the text of a note in a tool's input. What is left out stays.
type MemoryEdit struct {
	Title   *string `json:"title" max:"200" doc:"What it is about, in one line."`
	Content *string `json:"content" also:"body" maxbytes:"16384" doc:"The whole text, in Markdown."`
	Source  *string `json:"source" max:"500" doc:"Where it comes from, such as a task, a link or a person."`
}
