package admin

import (
	"context"
	"slices"
	"time"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/vercel"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// ConnectedAccount is an account at another service, without its credential.
type ConnectedAccount struct {
	ID           connections.ID     `json:"id"`
	Kind         connections.Kind   `json:"kind"`
	Name         string             `json:"name"`
	Status       connections.Status `json:"status" doc:"connected, or expired until it is linked again."`
	RestrictedTo string             `json:"restricted_to,omitzero" doc:"The one resource that agents reach through it."`
	Agents       []string           `json:"agents" doc:"The slugs of those that were given it."`
	LinkedBy     string             `json:"linked_by"`
	Linked       time.Time          `json:"linked"`
}

// ConnectedAccounts is the result of connections_list.
type ConnectedAccounts struct {
	Items     []ConnectedAccount `json:"items"`
	VercelApp string             `json:"vercel_app,omitzero" doc:"The id of the client with which people can sign in with Vercel."`
}

// ConnectionInput names a connected account.
type ConnectionInput struct {
	ID string `json:"id" required:"true" min:"1" max:"64" doc:"From connections_list."`
}

// VercelTokenInput is the input of vercel_link.
type VercelTokenInput struct {
	Token string `json:"token" required:"true" maxbytes:"4096" doc:"A personal access token. It is never shown again."`
}

// VercelAppInput is the input of vercel_app_set.
type VercelAppInput struct {
	ClientID     string `json:"client_id" max:"128" doc:"Leave out both to remove the app."`
	ClientSecret string `json:"client_secret" maxbytes:"4096" doc:"It is never shown again."`
}

// VercelSignIn is the result of vercel_signin_begin.
type VercelSignIn struct {
	URL string `json:"url" doc:"The page at Vercel on which to sign in, within ten minutes."`
}

// VercelCodeInput is what Vercel sends a person back with.
type VercelCodeInput struct {
	State string `json:"state" required:"true" max:"128" doc:"As it was sent to Vercel."`
	Code  string `json:"code" max:"2048" doc:"Absent if the person declined."`
}

// VercelRestrictInput is the input of vercel_restrict.
type VercelRestrictInput struct {
	ConnectionInput
	TeamID    string `json:"teamId" max:"128" doc:"The id or slug of the project's team."`
	ProjectID string `json:"projectId" required:"true" max:"128" doc:"The project's id or name."`
}

// onTheWeb keeps a tool from every token and command: it takes a signed-in person.
var onTheWeb = []tools.Via{tools.ViaWeb}

func showConnectedAccount(v *kit.View, a *connections.Account) ConnectedAccount {
	out := ConnectedAccount{ID: a.ID, Kind: a.Kind, Name: a.Name, Status: a.Status, LinkedBy: people.Handle(v, a.LinkedBy), Linked: a.Linked}
	if a.Restriction != nil {
		out.RestrictedTo = a.Restriction.Name
	}
	for _, agent := range connections.Agents(v, a.ID) {
		out.Agents = append(out.Agents, people.Handle(v, agent))
	}
	slices.Sort(out.Agents)
	return out
}

func connectionTools(o *office.Office) []kit.Declaration {
	return append(vercelTools(o),
		kit.Tool[kit.None, ConnectedAccounts]{
			Name:        "connections_list",
			Title:       "List connected accounts",
			Description: "Lists the office's accounts at other services, with the agents that were given each.",
			Permission:  policy.ConfigManage,
			Read: func(v *kit.View, _ *kit.None) (ConnectedAccounts, error) {
				out := ConnectedAccounts{VercelApp: vercel.AppID(v)}
				for _, a := range connections.List(v, "") {
					out.Items = append(out.Items, showConnectedAccount(v, a))
				}
				return out, nil
			},
		},
		kit.Tool[ConnectionInput, Done]{
			Name:        "connection_unlink",
			Title:       "Unlink an account",
			Description: "Forgets a connected account and its credential. Every agent loses it at once.",
			Permission:  policy.SecretsManage,
			Only:        onTheWeb,
			Destructive: true,
			Write: func(tx *kit.Tx, in *ConnectionInput) (Done, error) {
				a, err := connections.Find(tx, in.ID)
				if err == nil {
					o.Connections.Unlink(tx, a)
				}
				return Done{"unlinked"}, err
			},
		},
		kit.Tool[ConnectionInput, Done]{
			Name:        "connection_unrestrict",
			Title:       "Lift an account's restriction",
			Description: "Lets the agents that were given an account see all that it reaches.",
			Permission:  policy.SecretsManage,
			Only:        onTheWeb,
			Write: func(tx *kit.Tx, in *ConnectionInput) (Done, error) {
				a, err := connections.Find(tx, in.ID)
				if err == nil {
					connections.Restrict(tx, a, nil)
				}
				return Done{"unrestricted"}, err
			},
		},
	)
}

func vercelTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[VercelTokenInput, ConnectedAccount]{
			Name:        "vercel_link",
			Title:       "Link a Vercel account",
			Description: "Asks Vercel whose an access token is, and stores it encrypted. No agent has the account until it is granted.",
			Permission:  policy.SecretsManage,
			Only:        onTheWeb,
			Outside:     true,
			Effect: func(tx *kit.Tx, in *VercelTokenInput) (kit.Act[ConnectedAccount], error) {
				tx.Redoable()
				return linking(o.Vercel.ByToken(tx.View, in.Token))
			},
		},
		kit.Tool[VercelAppInput, Done]{
			Name:        "vercel_app_set",
			Title:       "Set the Vercel app",
			Description: "Stores the client with which people sign in with Vercel, or removes it.",
			Permission:  policy.OfficeOwn,
			Only:        onTheWeb,
			Write: func(tx *kit.Tx, in *VercelAppInput) (Done, error) {
				return Done{"stored"}, o.Vercel.SetApp(tx, in.ClientID, in.ClientSecret)
			},
		},
		kit.Tool[kit.None, VercelSignIn]{
			Name:        "vercel_signin_begin",
			Title:       "Begin to sign in with Vercel",
			Description: "Gives the page at Vercel on which this browser signs in.",
			Permission:  policy.SecretsManage,
			Only:        onTheWeb,
			Write: func(tx *kit.Tx, _ *kit.None) (VercelSignIn, error) {
				tx.Secret()
				page, err := o.Vercel.BeginSignIn(tx)
				return VercelSignIn{page}, err
			},
		},
		kit.Tool[VercelCodeInput, ConnectedAccount]{
			Name:        "vercel_signin_finish",
			Title:       "Finish signing in with Vercel",
			Description: "Exchanges the code that Vercel sent back, and links its account.",
			Permission:  policy.SecretsManage,
			Only:        onTheWeb,
			Outside:     true,
			Effect: func(tx *kit.Tx, in *VercelCodeInput) (kit.Act[ConnectedAccount], error) {
				return linking(o.Vercel.BySignIn(tx, in.State, in.Code))
			},
		},
		kit.Tool[VercelRestrictInput, ConnectedAccount]{
			Name:        "vercel_restrict",
			Title:       "Restrict a Vercel account",
			Description: "Checks a project at Vercel, and makes it the only one that agents see through an account.",
			Permission:  policy.SecretsManage,
			Only:        onTheWeb,
			Outside:     true,
			Effect: func(tx *kit.Tx, in *VercelRestrictInput) (kit.Act[ConnectedAccount], error) {
				return shared.OnVercelProject(o, tx, in.ID, in.TeamID, in.ProjectID, func(tx *kit.Tx, a *connections.Account, p vercel.Project) (ConnectedAccount, error) {
					connections.Restrict(tx, a, p.Resource())
					return showConnectedAccount(tx.View, a), nil
				})
			},
		},
	}
}

// linking returns the later steps of an effect that links an account.
func linking(prove vercel.Proof, err error) (kit.Act[ConnectedAccount], error) {
	return func(ctx context.Context) (kit.Finish[ConnectedAccount], error) {
		link, err := prove(ctx)
		if err != nil {
			return nil, err
		}
		return func(tx *kit.Tx) (ConnectedAccount, error) {
			a, err := link(tx)
			if err != nil {
				return ConnectedAccount{}, err
			}
			return showConnectedAccount(tx.View, a), nil
		}, nil
	}, err
}
