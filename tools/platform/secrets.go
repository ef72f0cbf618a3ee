package platform

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/keyring"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// SetSecretInput is the input of set_workspace_secret.
type SetSecretInput struct {
	Name           string `json:"name" required:"true" max:"128" doc:"Letters, digits and underscores. It is stored in capitals."`
	Value          string `json:"value" required:"true" maxbytes:"16384" doc:"At least 6 characters. Nothing shows it again."`
	AgentID        string `json:"agentId" max:"64" doc:"The one employee that it is for, whose secret then hides the workspace's of that name. Absent for the whole workspace."`
	ExposeToAgents bool   `json:"exposeToAgents" record:"true" doc:"Also hands the value to the employees' runtime, for their own scripts to read. The name then cannot end in API_KEY, TOKEN, PASSWORD, PRIVATE_KEY or SECRET."`
}

// AgentPageInput asks for a page of a list that one employee may narrow.
type AgentPageInput struct {
	AgentID   string `json:"agentId" max:"64" doc:"Only what concerns this employee."`
	PageInput `json:",embed"`
}

// Secret describes a secret, without its value.
type Secret struct {
	Name                string    `json:"name"`
	Scope               string    `json:"scope" enum:"workspace,agent"`
	AgentID             people.ID `json:"agentId,omitzero"`
	Slug                string    `json:"slug,omitzero"`
	ReachesAgentSandbox bool      `json:"reachesAgentSandbox" doc:"True if it was stored with exposeToAgents. Otherwise only the workspace uses it, on the employees' behalf."`
	UpdatedAt           time.Time `json:"updatedAt"`
	UpdatedBy           string    `json:"updatedBy,omitzero"`
}

func showSecret(v *kit.View, s *keyring.Secret) Secret {
	out := Secret{Name: s.Name, Scope: "workspace", ReachesAgentSandbox: s.Exposed, UpdatedAt: s.Updated, UpdatedBy: people.Handle(v, s.By)}
	if s.Owner != keyring.Workspace {
		out.Scope, out.AgentID, out.Slug = "agent", s.Owner, people.Handle(v, s.Owner)
	}
	return out
}

// listByAgent returns a page of the records of those employees whom the caller may see.
func listByAgent[R, Item any](v *kit.View, list string, in *AgentPageInput,
	scan func(agents []people.ID, after string) iter.Seq2[string, R], show func(*kit.View, R) Item,
) (out List[Item], err error) {
	agents := v.Owners(policy.WorkspaceRead, in.AgentID)
	out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: table.Key(list, in.AgentID), Limit: in.Limit, Cursor: in.Cursor},
		func(after string) iter.Seq2[string, R] { return scan(agents, after) },
		func(record R) Item { return show(v, record) })
	return out, err
}

var onAgentPage = kit.OnAgentOrAnywhere(func(in *AgentPageInput) string { return in.AgentID })

func secretTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[AgentPageInput, List[Secret]]{
			Name:        "list_secrets",
			Title:       "List secrets",
			Description: "Names the secrets of the workspace and of its employees, and says whether each reaches a sandbox. It never shows a value.",
			Permission:  policy.WorkspaceRead,
			Scope:       scopeRead,
			Target:      onAgentPage,
			Read: func(v *kit.View, in *AgentPageInput) (List[Secret], error) {
				return listByAgent(v, "secrets", in, func(agents []people.ID, after string) iter.Seq2[string, *keyring.Secret] {
					return keyring.List(v, agents, after)
				}, showSecret)
			},
		},
		kit.Tool[SetSecretInput, Secret]{
			Name:  "set_workspace_secret",
			Title: "Store a secret",
			Description: "Stores a secret, encrypted, for the workspace or one employee, in place of any of that name. " +
				"A custom MCP server's header can name it as ${secret:NAME}. Its value is redacted from what employees see.",
			Permission: policy.SecretsManage,
			Scope:      scopeSecrets,
			Idempotent: true,
			Write: func(tx *kit.Tx, in *SetSecretInput) (Secret, error) {
				owner, err := shared.SecretOwner(tx.View, in.AgentID)
				if err != nil {
					return Secret{}, err
				}
				s, err := o.Keyring.Set(tx, owner, in.Name, in.Value, in.ExposeToAgents)
				if err != nil {
					return Secret{}, err
				}
				return showSecret(tx.View, s), nil
			},
		},
	}
}
