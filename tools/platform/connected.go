package platform

import (
	"cmp"
	"iter"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/coding"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/gateway"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/vercel"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// ToolAccessInput is the input of set_agent_tool_access.
type ToolAccessInput struct {
	AgentID      string `json:"agentId" required:"true" max:"64" doc:"The employee's id or slug."`
	ServerID     string `json:"serverId" max:"64" doc:"A custom MCP server's id, or its name."`
	ConnectionID string `json:"connectionId" max:"64" doc:"In place of serverId: a connected app's id, or its provider if just one of those is linked."`
	Enabled      bool   `json:"enabled" required:"true" record:"true" doc:"Whether the employee has it."`
}

// ConnectedToolsInput is the input of list_connected_tools.
type ConnectedToolsInput struct {
	AgentID   string `json:"agentId" required:"true" max:"64" doc:"The employee's id or slug."`
	PageInput `json:",embed"`
}

// ConnectedTool says whether one employee has one connected app or custom server.
type ConnectedTool struct {
	Kind         string             `json:"kind" doc:"connected_app or custom_mcp_server."`
	ServerID     gateway.ID         `json:"serverId,omitzero"`
	ConnectionID connections.ID     `json:"connectionId,omitzero"`
	Provider     connections.Kind   `json:"provider,omitzero" doc:"An app's service, such as vercel."`
	Status       connections.Status `json:"status,omitzero" doc:"An app is connected, or expired until a person links it again."`
	RestrictedTo string             `json:"restrictedTo,omitzero" doc:"The one resource that employees reach through an app."`
	Name         string             `json:"name"`
	Tools        []string           `json:"tools"`
	AgentID      people.ID          `json:"agentId"`
	Slug         string             `json:"slug"`
	Enabled      bool               `json:"enabled"`
}

// ConnectedTools is the result of list_connected_tools.
type ConnectedTools struct {
	List[ConnectedTool] `json:",embed"`
	CloudCoding         []CloudCodingState `json:"cloudCoding" doc:"Each coding provider, as set_agent_cloud_coding left it."`
}

// appTools names the tools that a grant of each kind of account gives.
var appTools = map[connections.Kind][]string{vercel.Kind: {vercel.ProjectsTool, vercel.PreviewsTool}, coding.GitHub: {"coding_start"}}

func showApp(v *kit.View, agent session.Agent, a *connections.Account) ConnectedTool {
	out := ConnectedTool{
		Kind: "connected_app", ConnectionID: a.ID, Provider: a.Kind, Status: a.Status, Name: a.Name, Tools: appTools[a.Kind],
		AgentID: agent.Account.ID, Slug: agent.Slug, Enabled: connections.HasAccess(v, agent.Account.ID, a.ID),
	}
	if a.Restriction != nil {
		out.RestrictedTo = a.Restriction.Name
	}
	return out
}

func (d serverDesk) showAccess(v *kit.View, agent session.Agent, s *gateway.Server) ConnectedTool {
	return ConnectedTool{
		Kind: "custom_mcp_server", ServerID: s.ID, Name: s.Name, Tools: d.toolNames(v, s),
		AgentID: agent.Account.ID, Slug: agent.Slug, Enabled: gateway.HasAccess(v, agent.Account.ID, s.ID),
	}
}

// The first bytes of positions in list_connected_tools, in their order.
const (
	amongApps    = "a"
	amongServers = "s"
)

func (d serverDesk) connected(v *kit.View, in *ConnectedToolsInput) (out ConnectedTools, err error) {
	agent, err := shared.NamedAgent(v, in.AgentID)
	if err != nil {
		return out, err
	}
	out.CloudCoding = showCloudCoding(v, agent.Account.ID)
	scan := func(after string) iter.Seq2[string, ConnectedTool] {
		return func(yield func(string, ConnectedTool) bool) {
			for _, a := range connections.List(v, "") {
				if at := amongApps + string(a.ID); at > after && !yield(at, showApp(v, agent, a)) {
					return
				}
			}
			for at, s := range gateway.List(v, strings.TrimPrefix(max(after, amongServers), amongServers)) {
				if !yield(amongServers+at, d.showAccess(v, agent, s)) {
					return
				}
			}
		}
	}
	out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: "connected", Limit: in.Limit, Cursor: in.Cursor}, scan,
		func(t ConnectedTool) ConnectedTool { return t })
	return out, err
}

func (d serverDesk) setAccess(tx *kit.Tx, in *ToolAccessInput) (ConnectedTool, error) {
	agent, err := shared.NamedAgent(tx.View, in.AgentID)
	if err != nil {
		return ConnectedTool{}, err
	} else if (in.ServerID == "") == (in.ConnectionID == "") {
		return ConnectedTool{}, fault.New(fault.Invalid, "serverId: give either this or connectionId")
	}
	s, noServer := gateway.Find(tx, in.ServerID)
	if noServer == nil {
		gateway.SetAccess(tx, agent.Account, s, in.Enabled)
		return d.showAccess(tx.View, agent, s), nil
	}
	a, err := connections.Find(tx, cmp.Or(in.ConnectionID, in.ServerID))
	if err != nil && in.ServerID != "" {
		return ConnectedTool{}, noServer
	} else if err != nil {
		return ConnectedTool{}, err
	}
	connections.SetAccess(tx, agent.Account, a, in.Enabled)
	return showApp(tx.View, agent, a), nil
}
