package gateway

import (
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// grant lets one agent call one server's tools.
type grant struct {
	Agent  people.ID `json:"agent"`
	Server ID        `json:"server"`
}

func grantKey(agent people.ID, server ID) string { return table.Key(string(agent), string(server)) }

var (
	grants   = table.New("gateway.grants", func(g *grant) string { return grantKey(g.Agent, g.Server) })
	byServer = grants.Index("server", func(g *grant) []string { return table.One(string(g.Server)) })
)

func grantsOf(r ledger.Reader, agent people.ID) []*grant {
	return table.All(grants.Scan(r, table.Under(table.Key(string(agent)))))
}

// HasAccess reports whether an agent may call a server's tools.
func HasAccess(r ledger.Reader, agent people.ID, server ID) bool {
	return grants.Has(r, grantKey(agent, server))
}

// SetAccess gives an agent a server's tools, or takes them away.
func SetAccess(tx *session.Tx, agent *people.Account, s *Server, enabled bool) {
	if HasAccess(tx, agent.ID, s.ID) == enabled {
		return
	}
	action := "mcp_server.withdrawn"
	if enabled {
		action = "mcp_server.granted"
		grants.Put(tx.Store, &grant{agent.ID, s.ID})
	} else {
		grants.Delete(tx.Store, grantKey(agent.ID, s.ID))
	}
	tx.Record(action, s.Target(), struct {
		Agent string `json:"agent"`
	}{agent.Handle})
}

// Agents returns those who have access to a server.
func Agents(r ledger.Reader, server ID) (agents []people.ID) {
	for _, g := range byServer.Scan(r, table.Under(table.Key(string(server)))) {
		agents = append(agents, g.Agent)
	}
	return agents
}

// ServersOf returns those to which an agent has access.
func ServersOf(r ledger.Reader, agent people.ID) (granted []*Server) {
	for _, g := range grantsOf(r, agent) {
		if s, ok := servers.Get(r, g.Server); ok {
			granted = append(granted, s)
		}
	}
	return granted
}

// Retire takes all access from an agent that was removed.
func Retire(tx *session.Tx, gone *people.Account) error {
	for _, g := range grantsOf(tx, gone.ID) {
		grants.Delete(tx.Store, grantKey(g.Agent, g.Server))
	}
	return nil
}
