package upstream

import (
	"context"

	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

// Verdict says whether the office's forge works.
type Verdict struct {
	Set     bool   `json:"set" doc:"False if office.yaml names no forge, which is no fault."`
	OK      bool   `json:"ok"`
	Message string `json:"message"`
	Mend    string `json:"mend,omitzero" doc:"What to do, unless all is well."`
}

// Check asks the forge whether it takes the office's credential, and adds any
// trouble that the policy has with it. It changes nothing, here or there. It
// must not be called inside a transaction.
func Check(ctx context.Context, store *session.Store, keeper *forge.Keeper) (Verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, forge.Timeout)
	defer cancel()
	l := &Link{store: store, keeper: keeper}
	var noKey error
	err := store.View(ctx, func(v *session.View) error {
		if settings := v.Policy.Office.Forge; settings != nil {
			l.Settings, l.State, noKey = *settings, *StateOf(v), forge.MissingKey(v)
		}
		return nil
	})
	switch {
	case err != nil:
		return Verdict{}, err
	case l.Settings.Kind == "":
		return Verdict{OK: true, Message: "office.yaml names no forge"}, nil
	case noKey != nil && l.Settings.Kind != policy.PlainGit:
		err = noKey
	default:
		err = l.probe(ctx)
	}
	if t := l.State.Trouble; err == nil && t != nil && t.Cause != Unreachable {
		err = t
	}
	if err == nil {
		return Verdict{Set: true, OK: true, Message: l.Settings.URL + " answers, and lets the office in"}, nil
	}
	t, worded := troubleOf(err)
	if !worded {
		return Verdict{}, err
	}
	return Verdict{Set: true, Message: store.Redactor.Text(t.Message), Mend: t.Mend}, nil
}

func (l *Link) probe(ctx context.Context) error {
	err := l.connect(ctx)
	if err == nil && l.Forge != nil {
		err = l.Forge.Ping(ctx)
	}
	if err == nil && l.Settings.HostsPolicy() {
		if _, err = l.Remote.Tips(ctx); err == nil {
			err = l.checkPrivate(ctx)
		}
	}
	return err
}
