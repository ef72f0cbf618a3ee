package admin

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/gateway"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// MCPServerInput names a custom MCP server.
type MCPServerInput struct {
	ID string `json:"id" required:"true" max:"64" doc:"The server's id, or its name."`
}

// MCPServerListed is the result of mcp_server_refresh.
type MCPServerListed struct {
	Tools int `json:"tools" doc:"How many tools it now offers."`
}

func serverTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[MCPServerInput, MCPServerListed]{
			Name:        "mcp_server_refresh",
			Title:       "Read a server's tools again",
			Description: "Asks a custom MCP server for its tools, and offers those to its agents from now on.",
			Permission:  policy.SecretsManage,
			Outside:     true,
			Effect: func(tx *kit.Tx, in *MCPServerInput) (kit.Act[MCPServerListed], error) {
				tx.Redoable()
				s, err := gateway.Find(tx, in.ID)
				if err != nil {
					return nil, err
				}
				reg, err := o.Gateway.PrepareAgain(tx.View, s)
				return shared.Register(reg, func(v *kit.View, s *gateway.Server) MCPServerListed {
					return MCPServerListed{len(o.Gateway.Tools(v, s))}
				}), err
			},
		},
		kit.Tool[MCPServerInput, Done]{
			Name:        "mcp_server_remove",
			Title:       "Remove a custom MCP server",
			Description: "Removes a custom MCP server and its headers, whoever added it.",
			Permission:  policy.SecretsManage,
			Destructive: true,
			Write: func(tx *kit.Tx, in *MCPServerInput) (Done, error) {
				s, err := gateway.Find(tx, in.ID)
				if err != nil {
					return Done{}, err
				}
				o.Gateway.Remove(tx, s)
				return Done{"removed"}, nil
			},
		},
	}
}
