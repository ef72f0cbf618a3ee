package upstream

import (
	"context"
	"fmt"
	"time"

	"github.com/transparency-dev/formats/log"

	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/office/session"
)

// anchorFile is the one file on the branch of anchors.
const anchorFile = "latest.checkpoint"

// Anchors is how far the branch of anchors has come. It is kept with no entry,
// since an entry would call for another anchor.
type Anchors struct {
	Branch string    `json:"branch"`
	Commit string    `json:"commit,omitzero"`
	Size   uint64    `json:"size,omitzero"`
	Pushed time.Time `json:"pushed,omitzero"`
	// Pushing is the commit of a push that has no outcome.
	Pushing string `json:"pushing,omitzero"`
}

// PushAnchor adds an anchor to their branch, if the ledger has made one since
// the last. With fresh, it does so for any entry since.
func (l *Link) PushAnchor(ctx context.Context, fresh bool) error {
	branch, last := l.Settings.AnchorsBranch, l.State.Anchors
	if last.Branch != branch {
		last = Anchors{}
	}
	tip := l.Tips[branch]
	if !fresh && last.Commit != "" && tip == last.Commit && l.store.Ledger.Anchored() <= last.Size {
		return nil
	}
	if tip != last.Commit && (tip != last.Pushing || tip == "") {
		if err := l.adopt(ctx, last, tip); err != nil {
			return err
		}
	}
	anchor, err := l.store.Ledger.Anchor(ctx)
	if err != nil {
		return err
	}
	var c log.Checkpoint
	if _, err := c.Unmarshal(anchor); err != nil || tip == last.Commit && c.Size == last.Size {
		return err
	}
	page, err := repo.NewPage(tip, anchorFile, anchor, fmt.Sprintf("Anchor %d entries", c.Size))
	if err != nil {
		return err
	}
	if err := l.keep(ctx, Anchors{branch, tip, last.Size, last.Pushed, page.Commit()}); err != nil {
		return err
	}
	if err := l.Remote.Append(ctx, branch, page); err != nil {
		return err
	}
	l.Tips[branch] = page.Commit()
	return l.keep(ctx, Anchors{Branch: branch, Commit: page.Commit(), Size: c.Size, Pushed: time.Now().UTC()})
}

func (l *Link) keep(ctx context.Context, a Anchors) error {
	return l.update(ctx, func(tx *session.Tx, s *State) {
		tx.Store.Bookkeeping()
		s.Anchors = a
	})
}

// adopt goes on from a tip that the office did not push, and records that
// someone moved the branch.
func (l *Link) adopt(ctx context.Context, last Anchors, tip string) error {
	branch := l.Settings.AnchorsBranch
	if tip != "" {
		if ok, err := l.Remote.IsJournal(ctx, branch, anchorFile); err != nil {
			return err
		} else if !ok {
			return &Trouble{
				Cause: Refused, Message: "no anchor is pushed, because the branch " + branch + " holds other files",
				Mend: "Name an unused branch as anchors_branch, under forge in office.yaml.",
			}
		}
	}
	if last.Commit == "" {
		return nil
	}
	l.store.Log.Warn("someone else has moved the forge's branch of anchors", "from", last.Commit, "to", tip)
	return l.update(ctx, func(tx *session.Tx, s *State) {
		s.Anchors = Anchors{Branch: branch, Commit: tip}
		tx.Record("forge.anchors.moved", forge.Target, moved{last.Commit, tip})
	})
}
