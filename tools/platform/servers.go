package platform

import (
	"iter"
	"slices"
	"time"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/gateway"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// AddServerInput is the input of add_custom_mcp_server.
type AddServerInput struct {
	Name    string            `json:"name" required:"true" max:"24" doc:"A short word such as crm. Employees see its tools as crm__<tool>."`
	URL     string            `json:"url" required:"true" max:"2048" doc:"Its streamable HTTP endpoint, starting with https://."`
	Headers map[string]string `json:"headers" doc:"Sent with each request, and never shown again. A value can name a secret that this key stored, as in Bearer ${secret:CRM_TOKEN}."`
	Tools   []string          `json:"tools" max:"128" doc:"Only these of its tools, by its own names. Absent for all."`
	Replace bool              `json:"replace" record:"true" doc:"Registers anew a server of this name that this connection created. Its employees keep their access."`
}

// ServerInput names a custom MCP server.
type ServerInput struct {
	ServerID string `json:"serverId" also:"id,name" required:"true" max:"64" doc:"The server's id, or its name."`
}

// Server describes a custom MCP server, without the values of its headers.
type Server struct {
	ServerID    gateway.ID        `json:"serverId"`
	Name        string            `json:"name"`
	URL         string            `json:"url" doc:"Without its query, or any long part of its path."`
	HeaderNames []string          `json:"headerNames"`
	SecretNames []string          `json:"secretNames" doc:"The secrets that its headers name."`
	Tools       []string          `json:"tools" doc:"As employees see them."`
	Skipped     []gateway.Skipped `json:"skippedTools,omitempty" doc:"Up to 20 of those that cannot be offered."`
	Agents      []string          `json:"agents" doc:"The slugs of the employees that have access."`
	ListedAt    time.Time         `json:"listedAt" doc:"When its tools were read."`
	CreatedBy   string            `json:"createdBy,omitzero"`
	CreatedAt   time.Time         `json:"createdAt"`
	Removable   bool              `json:"removable" doc:"True if this connection created it, and so may remove it."`
}

// RemovedServer is the result of remove_custom_mcp_server.
type RemovedServer struct {
	ServerID gateway.ID `json:"serverId"`
	Removed  bool       `json:"removed"`
}

// serverDesk holds the handlers of the tools about custom servers.
type serverDesk struct{ *office.Office }

func serverTools(o *office.Office) []kit.Declaration {
	d := serverDesk{o}
	return []kit.Declaration{
		kit.Tool[PageInput, List[Server]]{
			Name:        "list_custom_mcp_servers",
			Title:       "List custom MCP servers",
			Description: "Lists the custom MCP servers with their tools, the names of their headers, and the employees that have access.",
			Permission:  policy.ConfigManage,
			Scope:       scopeRead,
			Read:        d.list,
		},
		kit.Tool[ConnectedToolsInput, ConnectedTools]{
			Name:        "list_connected_tools",
			Title:       "List an employee's connected tools",
			Description: "Lists each connected app and custom MCP server with its tools, and says whether one employee has access to it.",
			Permission:  policy.ConfigManage,
			Scope:       scopeRead,
			Read:        d.connected,
		},
		kit.Tool[AddServerInput, Server]{
			Name:  "add_custom_mcp_server",
			Title: "Add a custom MCP server",
			Description: "Connects to an MCP server over HTTPS, reads its tools, and stores it with its headers encrypted. " +
				"No employee has its tools until set_agent_tool_access gives them.",
			Permission: policy.SecretsManage,
			Scope:      scopeSecrets,
			Outside:    true,
			Effect:     d.add,
		},
		kit.Tool[ServerInput, RemovedServer]{
			Name:        "remove_custom_mcp_server",
			Title:       "Remove a custom MCP server",
			Description: "Removes a server that this connection added, with its headers. Every employee loses its tools at once.",
			Permission:  policy.SecretsManage,
			Scope:       scopeSecrets,
			Destructive: true,
			Write:       d.remove,
		},
		kit.Tool[ToolAccessInput, ConnectedTool]{
			Name:        "set_agent_tool_access",
			Title:       "Set an employee's access to an app or server",
			Description: "Gives one employee the tools of a connected app or a custom MCP server, or takes them away. Its autonomy decides whether a call to a server waits for approval.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Idempotent:  true,
			Write:       d.setAccess,
		},
	}
}

func (d serverDesk) list(v *kit.View, in *PageInput) (out List[Server], err error) {
	out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: "servers", Limit: in.Limit, Cursor: in.Cursor},
		func(after string) iter.Seq2[string, *gateway.Server] { return gateway.List(v, after) },
		func(s *gateway.Server) Server { return d.show(v, s) })
	return out, err
}

func (d serverDesk) toolNames(v *kit.View, s *gateway.Server) (names []string) {
	for _, tool := range d.Gateway.Tools(v, s) {
		names = append(names, tool.Name)
	}
	return names
}

func (d serverDesk) show(v *kit.View, s *gateway.Server) Server {
	out := Server{
		ServerID: s.ID, Name: s.Name, URL: s.URL, HeaderNames: s.Headers, SecretNames: s.Secrets, Tools: d.toolNames(v, s), Skipped: s.Skipped,
		ListedAt: s.Listed, CreatedBy: people.Handle(v, s.Maker), CreatedAt: s.Created, Removable: s.Connection.Used(v),
	}
	for _, agent := range gateway.Agents(v, s.ID) {
		out.Agents = append(out.Agents, people.Handle(v, agent))
	}
	slices.Sort(out.Agents)
	return out
}

// ownServer returns a server that the caller's connection created.
func ownServer(v *kit.View, name string) (*gateway.Server, error) {
	s, err := gateway.Find(v, name)
	if err == nil && !s.Connection.Used(v) {
		return nil, errOtherConnection.Advise("An admin removes any server on the Connections page.")
	}
	return s, err
}

func (d serverDesk) add(tx *kit.Tx, in *AddServerInput) (_ kit.Act[Server], err error) {
	tx.Redoable()
	var old *gateway.Server
	if in.Replace {
		if old, err = ownServer(tx.View, in.Name); err != nil {
			return nil, err
		}
	}
	reg, err := d.Gateway.Prepare(tx.View, gateway.Spec{Name: in.Name, URL: in.URL, Headers: in.Headers, Only: in.Tools}, old)
	return shared.Register(reg, d.show), err
}

func (d serverDesk) remove(tx *kit.Tx, in *ServerInput) (RemovedServer, error) {
	s, err := ownServer(tx.View, in.ServerID)
	if err != nil {
		return RemovedServer{}, err
	}
	d.Gateway.Remove(tx, s)
	return RemovedServer{s.ID, true}, nil
}
