package admin

import (
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/staff"
	"github.com/officed/officed/tools/kit"
)

// EmployeeInput names an agent, or a draft of one.
type EmployeeInput struct {
	Agent string `json:"agent" required:"true" max:"64" doc:"Its slug or its id."`
}

// AgentFileInput is the input of agent_file_remove.
type AgentFileInput struct {
	EmployeeInput
	Path string `json:"path" required:"true" max:"200" doc:"Such as scripts/report.py."`
}

// setupTools are the deletions that the platform table leaves out on purpose.
func setupTools() []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[EmployeeInput, Done]{
			Name:        "agent_draft_discard",
			Title:       "Discard a draft of an agent",
			Description: "Removes a draft that was never provisioned.",
			Permission:  policy.ConfigManage,
			Destructive: true,
			Write: func(tx *kit.Tx, in *EmployeeInput) (Done, error) {
				e, err := staff.Find(tx.View, in.Agent)
				if err != nil {
					return Done{}, err
				}
				return Done{"discarded"}, staff.Discard(tx, e)
			},
		},
		kit.Tool[AgentFileInput, Done]{
			Name:        "agent_file_remove",
			Title:       "Remove a custom file",
			Description: "Deletes one of an agent's custom skills or scripts for good.",
			Permission:  policy.ConfigManage,
			Destructive: true,
			Write: func(tx *kit.Tx, in *AgentFileInput) (Done, error) {
				e, err := staff.Find(tx.View, in.Agent)
				if err != nil {
					return Done{}, err
				}
				return Done{"removed"}, staff.RemoveFile(tx, e, in.Path)
			},
		},
	}
}
