package agent

import (
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/memory"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// MemoryListInput is the input of memory_list.
type MemoryListInput struct {
	Query  string        `json:"query" max:"200" doc:"Words that must all be in a note."`
	Scope  string        `json:"scope" enum:"own,shared" doc:"Both, if left out."`
	Status memory.Status `json:"status" enum:"active,draft" doc:"Both, if left out."`
	PageInput
}

// MemoryInput names a note.
type MemoryInput struct {
	MemoryID memory.ID `json:"memoryId" required:"true" max:"64" doc:"From memory_list."`
}

// MemoryText is a note with its content.
type MemoryText struct {
	shared.Memory
	Content string `json:"content"`
}

// MemoryWriteInput is the input of memory_write.
type MemoryWriteInput struct {
	MemoryID        memory.ID `json:"memoryId" max:"64" doc:"The note to edit. Leave it out for a new one, which needs a title and content."`
	ExpectedVersion *int      `json:"expectedVersion" min:"1" doc:"The version that you read. Required with memoryId."`
	Scope           string    `json:"scope" enum:"own,shared" doc:"Who a new note is for: you alone (the default), or every agent."`
	shared.MemoryEdit
}

func memoryTools() []kit.Declaration {
	onNote := shared.OnMemory(perms.Anywhere(), func(in *MemoryWriteInput) memory.ID { return in.MemoryID })
	onNoteOrNew := onNote
	onNoteOrNew.Find = func(v *kit.View, in *MemoryWriteInput) (tools.Target, error) {
		if in.MemoryID == "" {
			return kit.Own[MemoryWriteInput]().Find(v, in)
		}
		return onNote.Find(v, in)
	}
	return []kit.Declaration{
		kit.Tool[MemoryListInput, List[shared.Memory]]{
			Name:        "memory_list",
			Title:       "List memory",
			Description: "Lists or searches the active memory, shared and your own, and the drafts that you wrote. A short page may still have a next.",
			Permission:  policy.CapMemoryRead,
			Target:      kit.Own[MemoryListInput](),
			Read: func(v *kit.View, in *MemoryListInput) (out List[shared.Memory], err error) {
				filter := memory.Filter{Owner: memoryOwner(v, in.Scope, memory.Anyone), Status: in.Status, Search: in.Query}
				err = out.fill(memory.List(v, filter, in.Limit, in.Cursor, func(n *memory.Note) shared.Memory { return shared.ShowMemory(v, n) }))
				return out, err
			},
		},
		kit.Tool[MemoryInput, MemoryText]{
			Name:        "memory_read",
			Title:       "Read memory",
			Description: "Returns one note of memory.",
			Permission:  policy.CapMemoryRead,
			Target:      shared.OnMemory(perms.Anywhere(), func(in *MemoryInput) memory.ID { return in.MemoryID }),
			Read: func(v *kit.View, in *MemoryInput) (MemoryText, error) {
				n, _ := memory.Get(v, in.MemoryID)
				return MemoryText{shared.ShowMemory(v, n), memory.Content(v, n)}, nil
			},
		},
		kit.Tool[MemoryWriteInput, shared.Memory]{
			Name:        "memory_write",
			Title:       "Write a draft of memory",
			Description: "Writes down something worth keeping, as a draft. Runs are told it once an admin activates it. Editing an active note makes a new draft.",
			Permission:  policy.CapMemoryWrite,
			Target:      onNoteOrNew,
			Write: func(tx *kit.Tx, in *MemoryWriteInput) (shared.Memory, error) {
				n, err := in.write(tx)
				if err != nil {
					return shared.Memory{}, err
				}
				return shared.ShowMemory(tx.View, n), nil
			},
		},
	}
}

func memoryOwner(v *kit.View, scope string, otherwise people.ID) people.ID {
	switch scope {
	case "own":
		return v.Me.ID
	case "shared":
		return memory.Shared
	}
	return otherwise
}

func (in *MemoryWriteInput) write(tx *kit.Tx) (*memory.Note, error) {
	n, exists := memory.Get(tx, in.MemoryID)
	switch {
	case !exists:
		return memory.Create(tx, memoryOwner(tx.View, in.Scope, tx.Me.ID), memory.Edit(in.MemoryEdit))
	case in.ExpectedVersion == nil:
		return nil, fault.New(fault.Invalid, "expectedVersion: is required with memoryId")
	case memoryOwner(tx.View, in.Scope, n.Agent) != n.Agent:
		return nil, fault.New(fault.Invalid, "scope: a note keeps its scope").Advise("Write a new note in the other scope.")
	}
	return memory.Update(tx, n, in.ExpectedVersion, memory.Edit(in.MemoryEdit))
}
