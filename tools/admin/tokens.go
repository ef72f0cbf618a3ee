package admin

import (
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/perms/tokens"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// Holder names whose credentials a tool acts on.
type Holder struct {
	For string `json:"for" max:"254" doc:"An email or a slug, if not your own. That takes people.manage."`
}

// account returns the holder. Another's credentials are for those who manage
// people there, and who hold all that the holder does.
func (h Holder) account(v *kit.View) (*people.Account, error) {
	a, ok := v.Account(h.For)
	if v.Me != nil && (h.For == "" || ok && a.ID == v.Me.ID) {
		return v.Me, nil
	}
	where := perms.At()
	if ok {
		where = v.TargetOf(a.ID)
	}
	if !v.Can(policy.PeopleManage, where) {
		return nil, v.Permit(policy.PeopleManage, perms.At())
	} else if !ok {
		return nil, fault.New(fault.NotFound, "for: nobody in this office has that email or slug")
	}
	return a, credentials.Outranks(v, a)
}

// TokenCreateInput is the input of token_create.
type TokenCreateInput struct {
	Holder  `json:",embed"`
	Kind    credentials.Kind `json:"kind" default:"human" enum:"human,agent,platform,admin" record:"true" doc:"Which endpoint the token opens."`
	Name    string           `json:"name" required:"true" min:"1" max:"64" doc:"A name to know it by."`
	Scopes  []string         `json:"scopes" max:"8" doc:"read makes a human or admin token read-only."`
	Expires time.Time        `json:"expires" doc:"When it stops working. Without this it lasts until it is revoked."`
}

// Token is a credential, without its secret.
type Token struct {
	ID       string           `json:"id"`
	Name     string           `json:"name"`
	Kind     credentials.Kind `json:"kind"`
	Scopes   []string         `json:"scopes"`
	Created  time.Time        `json:"created_at"`
	Expires  time.Time        `json:"expires_at,omitzero"`
	LastUsed time.Time        `json:"last_used_at,omitzero"`
}

// NewToken is a credential with its secret, which is shown only this once.
type NewToken struct {
	Token  `json:",embed"`
	Secret string `json:"token"`
}

// TokenInput names a token.
type TokenInput struct {
	Holder `json:",embed"`
	Name   string `json:"name" required:"true" max:"64" doc:"The token's name."`
}

func (in *TokenInput) token(v *kit.View) (*tokens.Token, error) {
	owner, err := in.account(v)
	if err != nil {
		return nil, err
	}
	t, ok := tokens.Named(v, string(owner.ID), in.Name)
	if !ok {
		return nil, fault.New(fault.NotFound, "name: %s has no token of that name", owner.Handle)
	}
	return t, nil
}

func tokenTools(o *office.Office) []kit.Declaration {
	show := func(v *kit.View, t *tokens.Token) Token {
		return Token{t.ID, t.Name, credentials.KindOf(t), t.Scopes, t.Created, t.Expires, o.TokenUse.LastUsed(v, t.ID)}
	}
	return []kit.Declaration{
		kit.Tool[TokenCreateInput, NewToken]{
			Name:        "token_create",
			Title:       "Create a token",
			Description: "Creates a named token for yourself. A token cannot create another, so this takes a signed-in browser or the command line.",
			Permission:  policy.AccountManage,
			Target:      kit.Own[TokenCreateInput](),
			Only:        []tools.Via{tools.ViaWeb, tools.ViaCLI},
			Write: func(tx *kit.Tx, in *TokenCreateInput) (NewToken, error) {
				owner, err := in.account(tx.View)
				if err != nil {
					return NewToken{}, err
				}
				secret, t, err := credentials.Mint(tx, owner, credentials.Spec{Kind: in.Kind, Name: in.Name, Scopes: in.Scopes, Expires: in.Expires})
				if err != nil {
					return NewToken{}, err
				}
				return NewToken{show(tx.View, t), secret}, nil
			},
		},
		kit.Tool[TokenInput, NewToken]{
			Name:        "token_rotate",
			Title:       "Rotate a token",
			Description: "Gives one of your tokens a new secret, and ends the old one at once. This takes a signed-in browser or the command line.",
			Permission:  policy.AccountManage,
			Target:      kit.Own[TokenInput](),
			Only:        []tools.Via{tools.ViaWeb, tools.ViaCLI},
			Destructive: true,
			Write: func(tx *kit.Tx, in *TokenInput) (NewToken, error) {
				old, err := in.token(tx.View)
				if err != nil {
					return NewToken{}, err
				}
				secret, t, err := credentials.Rotate(tx, old, false)
				if err != nil {
					return NewToken{}, err
				}
				return NewToken{show(tx.View, t), secret}, nil
			},
		},
		kit.Tool[Holder, List[Token]]{
			Name:        "tokens_list",
			Title:       "List tokens",
			Description: "Lists tokens by name, with when each was last used.",
			Permission:  policy.AccountManage,
			Target:      kit.Own[Holder](),
			Read: func(v *kit.View, in *Holder) (out List[Token], err error) {
				owner, err := in.account(v)
				if err != nil {
					return out, err
				}
				for _, t := range tokens.List(v, string(owner.ID)) {
					out.Items = append(out.Items, show(v, t))
				}
				return out, nil
			},
		},
		kit.Tool[TokenInput, Done]{
			Name:        "token_revoke",
			Title:       "Revoke a token",
			Description: "Revokes a token. It stops working at once.",
			Permission:  policy.AccountManage,
			Target:      kit.Own[TokenInput](),
			Destructive: true,
			Write: func(tx *kit.Tx, in *TokenInput) (Done, error) {
				t, err := in.token(tx.View)
				if err != nil {
					return Done{}, err
				}
				tokens.Revoke(tx.Store, credentials.By(tx), t)
				return Done{"revoked"}, nil
			},
		},
	}
}
