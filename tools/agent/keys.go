package agent

import (
	"time"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms/tokens"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// notMCP offers a tool to whoever runs an agent, and not to its model.
var notMCP = []tools.Via{tools.ViaAPI, tools.ViaCLI}

// KeyInput names one of the caller's keys.
type KeyInput struct {
	Name string `json:"name" required:"true" min:"1" max:"64" doc:"The key's name."`
}

// KeyCreateInput is the input of keys_create.
type KeyCreateInput struct {
	KeyInput   `json:",embed"`
	ValidUntil time.Time `json:"validUntil" doc:"When it stops working. Without this it lasts as long as the key in use would."`
}

// KeyRotateInput is the input of keys_rotate.
type KeyRotateInput struct {
	KeyInput    `json:",embed"`
	OperationID operations.ID `json:"operationId" min:"16" max:"128" doc:"A new UUID, kept secret. If the reply is lost, the old key can send this request again for 10 minutes."`
}

// Key is a named key, without its secret.
type Key struct {
	KeyID      string    `json:"keyId"`
	Name       string    `json:"name"`
	InUse      bool      `json:"inUse" doc:"Whether this call was made with it."`
	CreatedAt  time.Time `json:"createdAt"`
	ValidUntil time.Time `json:"validUntil,omitzero"`
	LastUsedAt time.Time `json:"lastUsedAt,omitzero"`
	RevokedAt  time.Time `json:"revokedAt,omitzero"`
}

// NewKey is a key with its secret.
type NewKey struct {
	Key    `json:",embed"`
	Secret string `json:"key"`
}

type keyring struct{ use *tokens.Usage }

func keyTools(o *office.Office) []kit.Declaration {
	k := keyring{o.TokenUse}
	return []kit.Declaration{
		kit.Tool[kit.None, List[Key]]{
			Name:        "keys_list",
			Title:       "List keys",
			Description: "Lists your keys by name, with when each was last used.",
			Permission:  policy.CapAccountManage,
			Target:      admission.OwnOutsideRuns[kit.None](),
			Only:        notMCP,
			Read:        k.list,
		},
		kit.Tool[KeyCreateInput, NewKey]{
			Name:        "keys_create",
			Title:       "Create a key",
			Description: "Creates another named key. It has all of your account's rights.",
			Permission:  policy.CapAccountManage,
			Target:      admission.OwnOutsideRuns[KeyCreateInput](),
			Only:        notMCP,
			Write:       k.create,
		},
		kit.Tool[KeyRotateInput, NewKey]{
			Name:        admission.RotateTool,
			Title:       "Rotate a key",
			Description: "Gives a key a new secret. The old one stops working at once.",
			Permission:  policy.CapAccountManage,
			Target:      admission.OwnOutsideRuns[KeyRotateInput](),
			Only:        notMCP,
			Destructive: true,
			Write:       k.rotate,
		},
		kit.Tool[KeyInput, Key]{
			Name:        "keys_revoke",
			Title:       "Revoke a key",
			Description: "Revokes a key, even your last. It stops working at once.",
			Permission:  policy.CapAccountManage,
			Target:      admission.OwnOutsideRuns[KeyInput](),
			Only:        notMCP,
			Destructive: true,
			Write:       k.revoke,
		},
	}
}

func (k keyring) show(v *kit.View, t *tokens.Token) Key {
	return Key{t.ID, t.Name, t.ID == v.Credential, t.Created, t.Expires, k.use.LastUsed(v, t.ID), t.Revoked}
}

func (in KeyInput) key(v *kit.View) (*tokens.Token, error) {
	if t, ok := tokens.Named(v, string(v.Me.ID), in.Name); ok {
		return t, nil
	}
	return nil, fault.New(fault.NotFound, "name: you have no key of that name").Advise("See keys_list.")
}

func (k keyring) list(v *kit.View, _ *kit.None) (out List[Key], _ error) {
	for _, t := range tokens.List(v, string(v.Me.ID)) {
		out.Items = append(out.Items, k.show(v, t))
	}
	return out, nil
}

func (k keyring) create(tx *kit.Tx, in *KeyCreateInput) (NewKey, error) {
	if !in.ValidUntil.IsZero() && !in.ValidUntil.After(tx.Now()) {
		return NewKey{}, fault.New(fault.Invalid, "validUntil: must be in the future")
	}
	expires, err := credentials.Lifespan(tx.View, in.ValidUntil)
	if err != nil {
		return NewKey{}, err
	}
	secret, t, err := credentials.Mint(tx, tx.Me, credentials.Spec{Kind: credentials.Agent, Name: in.Name, Expires: expires})
	if err != nil {
		return NewKey{}, err
	}
	return NewKey{k.show(tx.View, t), secret}, nil
}

func (k keyring) rotate(tx *kit.Tx, in *KeyRotateInput) (NewKey, error) {
	old, err := in.key(tx.View)
	if err != nil {
		return NewKey{}, err
	}
	secret, t, err := credentials.Rotate(tx, old, in.OperationID != "")
	if err != nil {
		return NewKey{}, err
	}
	return NewKey{k.show(tx.View, t), secret}, nil
}

func (k keyring) revoke(tx *kit.Tx, in *KeyInput) (Key, error) {
	t, err := in.key(tx.View)
	if err != nil {
		return Key{}, err
	}
	tokens.Revoke(tx.Store, credentials.By(tx), t)
	return k.show(tx.View, t), nil
}
