package platform

import (
	"cmp"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/memory"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/staff"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// Memory is one note, as the agent table shows it too.
type Memory = shared.Memory

// memoryHistory is the most versions that read_memory lists.
const memoryHistory = 20

// MemoryOwner names whose memory is meant.
type MemoryOwner struct {
	AgentID string `json:"agentId" max:"64" doc:"An employee's id or slug, for its own memory, which takes memory.manage. Leave it out for shared memory."`
}

func (in MemoryOwner) id(v *kit.View) (people.ID, error) {
	if in.AgentID == "" {
		return memory.Shared, nil
	}
	if err := v.Permit(policy.MemoryManage, perms.At()); err != nil {
		return "", err
	}
	e, err := staff.Find(v, in.AgentID)
	return e.ID, err
}

// ListMemoryInput is the input of list_memory.
type ListMemoryInput struct {
	MemoryOwner
	All    bool          `json:"all" doc:"List the shared memory and every employee's together, which takes memory.manage."`
	Status memory.Status `json:"status" enum:"draft,active,superseded,archived" doc:"Any, if left out."`
	Search string        `json:"search" also:"query" max:"200" doc:"Words that must all be in the title, source or content."`
	PageInput
}

// MemoryInput names a note.
type MemoryInput struct {
	MemoryID memory.ID `json:"memoryId" also:"id" required:"true" max:"64" doc:"From list_memory."`
}

func (in MemoryInput) note(v *kit.View) *memory.Note {
	n, _ := memory.Get(v, in.MemoryID)
	return n
}

// ReadMemoryInput is the input of read_memory.
type ReadMemoryInput struct {
	MemoryInput
	Version int `json:"version" min:"1" doc:"An earlier version to read, in place of the latest."`
}

// MemoryDetail is the result of read_memory.
type MemoryDetail struct {
	Memory
	Content       string          `json:"content"`
	LatestVersion int             `json:"latestVersion"`
	History       []MemoryVersion `json:"history" doc:"This version and up to 19 before it. Read the oldest for more."`
}

// MemoryVersion is one change to a note.
type MemoryVersion struct {
	Version int           `json:"version"`
	Status  memory.Status `json:"status"`
	Edited  bool          `json:"edited" doc:"It changed the text, rather than the status."`
	By      string        `json:"by,omitzero"`
	At      time.Time     `json:"at"`
}

// CreateMemoryInput is the input of create_memory.
type CreateMemoryInput struct {
	MemoryOwner
	Title    string `json:"title" required:"true" max:"200" doc:"What it is about, in one line."`
	Content  string `json:"content" also:"body" required:"true" maxbytes:"16384" doc:"The text, in Markdown."`
	Source   string `json:"source" max:"500" doc:"Where it comes from, such as a task, a link or a person."`
	Activate bool   `json:"activate" doc:"Activate it at once, which takes memory.manage."`
}

// MemoryVersionInput names the version of a note that the caller read.
type MemoryVersionInput struct {
	MemoryInput
	ExpectedVersion *int `json:"expectedVersion" min:"1" doc:"The version that you read. Activating a draft that someone else has edited takes it."`
}

// UpdateMemoryInput is the input of update_memory.
type UpdateMemoryInput struct {
	MemoryVersionInput
	shared.MemoryEdit
}

// MemoryStatusInput is the input of set_memory_status.
type MemoryStatusInput struct {
	MemoryInput
	Status          memory.Status `json:"status" required:"true" enum:"draft,superseded,archived" record:"true" doc:"Runs are told none of these."`
	ExpectedVersion *int          `json:"expectedVersion" min:"1" doc:"The version that you read."`
}

// SavedMemory is a note as a write left it.
type SavedMemory struct {
	Memory
	LeftOut int `json:"leftOut,omitzero" doc:"How many active notes of this owner no longer fit in a run's prompt. Agents can still search them."`
}

func savedMemory(tx *kit.Tx, n *memory.Note, err error) (out SavedMemory, _ error) {
	if err != nil {
		return out, err
	}
	if out.Memory = shared.ShowMemory(tx.View, n); n.Status == memory.Active {
		out.LeftOut = memory.LeftOut(tx, n.Agent)
	}
	return out, nil
}

func memoryTools() []kit.Declaration {
	return []kit.Declaration{listMemory, readMemory, createMemory, updateMemory, activateMemory, setMemoryStatus}
}

var listMemory = kit.Tool[ListMemoryInput, List[Memory]]{
	Name:        "list_memory",
	Title:       "List memory",
	Description: "Lists or searches the shared memory, or one employee's own, newest first. A short page may still have a next.",
	Permission:  policy.MemoryRead,
	Scope:       scopeRead,
	Target:      kit.Anywhere[ListMemoryInput](),
	Read: func(v *kit.View, in *ListMemoryInput) (out List[Memory], err error) {
		filter := memory.Filter{Status: in.Status, Search: in.Search}
		if filter.Owner, err = in.id(v); err != nil {
			return out, err
		} else if in.All {
			filter.Owner = cmp.Or(filter.Owner, memory.Anyone)
		}
		out.Items, out.NextCursor, err = memory.List(v, filter, in.Limit, in.Cursor, func(n *memory.Note) Memory { return shared.ShowMemory(v, n) })
		return out, err
	},
}

var readMemory = kit.Tool[ReadMemoryInput, MemoryDetail]{
	Name:        "read_memory",
	Title:       "Read memory",
	Description: "Returns a note of memory with its history, now or at an earlier version.",
	Permission:  policy.MemoryRead,
	Scope:       scopeRead,
	Target:      shared.OnMemory(perms.Anywhere(), func(in *ReadMemoryInput) memory.ID { return in.MemoryID }),
	Read: func(v *kit.View, in *ReadMemoryInput) (out MemoryDetail, _ error) {
		out.LatestVersion = in.note(v).Version
		if in.Version > out.LatestVersion {
			return out, fault.New(fault.NotFound, "version: the latest is %d", out.LatestVersion)
		}
		for rev := range memory.History(v, in.MemoryID, cmp.Or(in.Version, out.LatestVersion)) {
			n := &rev.Note
			if out.History == nil {
				out.Memory, out.Content = shared.ShowMemory(v, n), memory.Content(v, n)
			}
			out.History = append(out.History, MemoryVersion{n.Version, n.Status, n.Written == n.Version, shared.NameOf(v, rev.By), n.Updated})
			if len(out.History) == memoryHistory {
				break
			}
		}
		return out, nil
	},
}

var createMemory = kit.Tool[CreateMemoryInput, SavedMemory]{
	Name:        "create_memory",
	Title:       "Create memory",
	Description: "Writes a note for all employees, or for one. It is a draft, which no run is told, until it is activated.",
	Permission:  policy.MemoryWrite,
	Scope:       scopeWrite,
	Target:      kit.Anywhere[CreateMemoryInput](),
	Write: func(tx *kit.Tx, in *CreateMemoryInput) (SavedMemory, error) {
		owner, err := in.id(tx.View)
		if err != nil {
			return SavedMemory{}, err
		}
		n, err := memory.Create(tx, owner, memory.Edit{Title: &in.Title, Content: &in.Content, Source: &in.Source})
		if err == nil && in.Activate {
			err = memory.Activate(tx, n, nil)
		}
		return savedMemory(tx, n, err)
	},
}

var updateMemory = kit.Tool[UpdateMemoryInput, SavedMemory]{
	Name:        "update_memory",
	Title:       "Update memory",
	Description: "Edits a draft or an active note. Without memory.manage, an edit of an active note is a new draft with its own memoryId.",
	Permission:  policy.MemoryWrite,
	Scope:       scopeWrite,
	Target:      shared.OnMemory(perms.Anywhere(), func(in *UpdateMemoryInput) memory.ID { return in.MemoryID }),
	Write: func(tx *kit.Tx, in *UpdateMemoryInput) (SavedMemory, error) {
		n, err := memory.Update(tx, in.note(tx.View), in.ExpectedVersion, memory.Edit(in.MemoryEdit))
		return savedMemory(tx, n, err)
	},
}

var activateMemory = kit.Tool[MemoryVersionInput, SavedMemory]{
	Name:        "activate_memory",
	Title:       "Activate memory",
	Description: "Lets the version of a draft that you read reach runs. If it is an edit of an active note, that note is superseded.",
	Permission:  policy.MemoryManage,
	Scope:       scopeWrite,
	Target:      shared.OnMemory(perms.At(), func(in *MemoryVersionInput) memory.ID { return in.MemoryID }),
	Write: func(tx *kit.Tx, in *MemoryVersionInput) (SavedMemory, error) {
		n := in.note(tx.View)
		return savedMemory(tx, n, memory.Activate(tx, n, in.ExpectedVersion))
	},
}

var setMemoryStatus = kit.Tool[MemoryStatusInput, SavedMemory]{
	Name:        "set_memory_status",
	Title:       "Set the status of memory",
	Description: "Makes a note a draft, superseded or archived. Its history stays.",
	Permission:  policy.MemoryManage,
	Scope:       scopeWrite,
	Idempotent:  true,
	Target:      shared.OnMemory(perms.At(), func(in *MemoryStatusInput) memory.ID { return in.MemoryID }),
	Write: func(tx *kit.Tx, in *MemoryStatusInput) (SavedMemory, error) {
		n := in.note(tx.View)
		return savedMemory(tx, n, memory.SetStatus(tx, n, in.Status, in.ExpectedVersion))
	},
}
