package admin

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/coding"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/vercel"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// CodingSessionsInput is the input of coding_sessions_list.
type CodingSessionsInput struct {
	Agent     string `json:"agent" max:"63" doc:"Only this agent's sessions, by slug."`
	PageInput `json:",embed"`
}

// CodingSessionInput names a coding session.
type CodingSessionInput struct {
	ID coding.SessionID `json:"id" required:"true" max:"64" doc:"From coding_sessions_list."`
}

// CodingConnectionInput names a coding connection.
type CodingConnectionInput struct {
	ID coding.ConnectionID `json:"id" required:"true" max:"64" doc:"From the platform's list_cloud_agent_connections."`
}

// CodingSession is work that an agent handed to a coding provider.
type CodingSession struct {
	ID          coding.SessionID `json:"id"`
	Agent       string           `json:"agent"`
	Kind        coding.Kind      `json:"kind"`
	Provider    coding.Provider  `json:"provider"`
	Connection  string           `json:"connection" doc:"Its connection's label."`
	Repo        repos.Name       `json:"repo,omitzero"`
	Status      coding.Status    `json:"status"`
	Reason      string           `json:"reason,omitzero"`
	URL         string           `json:"url,omitzero" doc:"A fired routine's own page."`
	RunID       runs.ID          `json:"run_id,omitzero" doc:"Its live run, or else its last."`
	Cost        money.USD        `json:"cost_usd" doc:"Of its runs. A routine has none here."`
	Created     time.Time        `json:"created_at"`
	Cancellable bool             `json:"cancellable" doc:"True if it is live, and you may cancel it."`
}

// Installation is an account that has installed the office's GitHub App.
type Installation struct {
	ID        int64  `json:"id"`
	Account   string `json:"account"`
	Suspended bool   `json:"suspended"`
	Bound     bool   `json:"bound"`
}

// BindInput is the input of github_bind.
type BindInput struct {
	InstallationID int64 `json:"installation_id" required:"true" min:"1" record:"true" doc:"From github_installations_list."`
}

func showCodingSession(v *kit.View, s *coding.Session) CodingSession {
	p := s.Progress(v)
	out := CodingSession{
		ID: s.ID, Agent: people.Handle(v, s.Agent), Kind: s.Kind, Provider: s.Provider, Repo: s.Repo, Status: p.Status, Reason: p.Reason,
		URL: s.URL, RunID: p.Run, Cost: p.Cost, Created: s.Created, Cancellable: s.Live() && v.Can(policy.RunKill, v.TargetOf(s.Agent)),
	}
	if c, err := coding.FindConnection(v, s.Connection); err == nil {
		out.Connection = c.Label
	}
	return out
}

func codingTools(o *office.Office) []kit.Declaration {
	return append(bindingTools(o),
		kit.Tool[CodingSessionsInput, List[CodingSession]]{
			Name:        "coding_sessions_list",
			Title:       "List coding sessions",
			Description: "Lists the coding sessions of the agents whose runs you may see, newest first.",
			Permission:  policy.RunRead,
			Target:      kit.OnAgentOrAnywhere(func(in *CodingSessionsInput) string { return in.Agent }),
			Read: func(v *kit.View, in *CodingSessionsInput) (out List[CodingSession], err error) {
				owners := v.Owners(policy.RunRead, in.Agent)
				out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: table.Key("coding", in.Agent), Limit: in.Limit, Cursor: in.Cursor},
					func(after string) iter.Seq2[string, *coding.Session] { return coding.Sessions(v, owners, after) },
					func(s *coding.Session) CodingSession { return showCodingSession(v, s) })
				return out, err
			},
		},
		kit.Tool[CodingSessionInput, CodingSession]{
			Name:        "coding_session_cancel",
			Title:       "Cancel a coding session",
			Description: "Ends a repository session, with its run and the approvals that it waits for. Its agent is told.",
			Permission:  policy.RunKill,
			Target:      shared.OnCodingSession(policy.RunRead, func(in *CodingSessionInput) coding.SessionID { return in.ID }),
			Destructive: true,
			Write: func(tx *kit.Tx, in *CodingSessionInput) (CodingSession, error) {
				s, _ := coding.GetSession(tx, in.ID)
				err := o.Coding.Cancel(tx, s)
				return showCodingSession(tx.View, s), err
			},
		},
		kit.Tool[CodingConnectionInput, Done]{
			Name:        "coding_connection_revoke",
			Title:       "Revoke a coding connection",
			Description: "Revokes a routine or repository, whoever connected it. Its token is erased and its live sessions are cancelled. Its record stays.",
			Permission:  policy.SecretsManage,
			Destructive: true,
			Write: func(tx *kit.Tx, in *CodingConnectionInput) (Done, error) {
				c, err := coding.FindConnection(tx, in.ID)
				if err != nil {
					return Done{}, err
				}
				return Done{"revoked"}, o.Coding.Revoke(tx, c)
			},
		},
	)
}

func bindingTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[kit.None, List[Installation]]{
			Name:        "github_installations_list",
			Title:       "List the GitHub App's installations",
			Description: "Asks GitHub which accounts have installed the office's App.",
			Permission:  policy.OfficeOwn,
			Only:        onTheWeb,
			Outside:     true,
			Detached: func(v *kit.View, _ *kit.None) (func(context.Context) (List[Installation], error), error) {
				app, err := o.Coding.App(v)
				bindings := coding.Bindings(v)
				return func(ctx context.Context) (out List[Installation], _ error) {
					all, err := app.Installations(ctx)
					for _, in := range all {
						bound := slices.ContainsFunc(bindings, func(b *connections.Account) bool { return coding.InstallationOf(b) == in.ID })
						out.Items = append(out.Items, Installation{in.ID, in.Account, in.Suspended, bound})
					}
					return out, err
				}, err
			},
		},
		kit.Tool[BindInput, ConnectedAccount]{
			Name:        "github_bind",
			Title:       "Bind an installation of the GitHub App",
			Description: "Checks an installation with the App's own key, and makes it a connected account. Its private repositories can then be connected for coding.",
			Permission:  policy.OfficeOwn,
			Only:        onTheWeb,
			Outside:     true,
			Effect: func(tx *kit.Tx, in *BindInput) (kit.Act[ConnectedAccount], error) {
				tx.Redoable()
				verify, err := o.Coding.Verify(tx.View, in.InstallationID)
				return linking(func(ctx context.Context) (vercel.Link, error) {
					account, err := verify(ctx)
					return func(tx *kit.Tx) (*connections.Account, error) {
						return o.Connections.Link(tx, account, connections.Credential{})
					}, err
				}, err)
			},
		},
	}
}
