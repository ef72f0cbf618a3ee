package admin

import (
	"context"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// SecretInput names a secret.
type SecretInput struct {
	Name  string `json:"name" required:"true" max:"128" doc:"The secret's name."`
	Agent string `json:"agent" max:"64" doc:"The agent whose secret it is. Absent for one of the whole office."`
}

func secretTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[SecretInput, Done]{
			Name:        "secret_remove",
			Title:       "Remove a secret",
			Description: "Forgets a named secret. Calls to a server whose headers name it fail until it is set again.",
			Permission:  policy.SecretsManage,
			Destructive: true,
			Write: func(tx *kit.Tx, in *SecretInput) (Done, error) {
				owner, err := shared.SecretOwner(tx.View, in.Agent)
				if err != nil {
					return Done{}, err
				}
				return Done{"removed"}, o.Keyring.Remove(tx, owner, in.Name)
			},
		},
		kit.Tool[kit.None, secrets.Rotated]{
			Name:        "secrets_rekey",
			Title:       "Rotate the key for secrets",
			Description: "Encrypts all that the office keeps encrypted under a new key, and removes the old key from " + secrets.KeyFile + ".",
			Permission:  policy.SecretsManage,
			Effect: func(tx *kit.Tx, _ *kit.None) (kit.Act[secrets.Rotated], error) {
				tx.Redoable()
				return func(ctx context.Context) (kit.Finish[secrets.Rotated], error) { return rekey(ctx, o) }, nil
			},
		},
	}
}

func rekey(ctx context.Context, o *office.Office) (kit.Finish[secrets.Rotated], error) {
	done, err := o.Rekey(ctx)
	if err != nil {
		o.Store.Log.Error("the key for secrets could not be rotated", "error", err)
		return nil, fault.New(fault.Unavailable, "the rotation did not finish, and the log says why").MaybeApplied().
			Advise("Every secret is still readable. Rotate again.")
	}
	return func(tx *kit.Tx) (secrets.Rotated, error) {
		office.RecordRekey(tx, done)
		return done, nil
	}, nil
}
