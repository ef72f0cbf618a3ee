package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/session"
)

// Source is content that was found on a snapshot. Read it once that snapshot
// is released, as the second step of a detached tool does.
type Source struct {
	keeper *Keeper
	// content is nil if it was already deleted.
	content *content
	inline  []byte
}

// Source finds the Content of a [Revision] or an [Attachment]. The caller has
// checked that the actor may read that.
func (k *Keeper) Source(v *session.View, id UploadID) Source {
	c, ok := held(v, id)
	if !ok {
		return Source{}
	}
	return Source{k, c, bytes.Clone(v.Get(inlineSpace, string(id)))}
}

// Open returns the content as a stream, which the caller closes.
func (s Source) Open(ctx context.Context) (io.ReadCloser, error) {
	switch {
	case s.content == nil:
		return nil, errGone
	case s.content.Inline:
		return io.NopCloser(bytes.NewReader(s.inline)), nil
	}
	blob, err := s.keeper.openBlob(ctx, s.content)
	if err == nil {
		return blob, nil
	}
	// It may have been deleted since the snapshot. If not, the store is damaged.
	return nil, s.keeper.store.View(ctx, func(v *session.View) error {
		if _, ok := held(v, s.content.ID); !ok {
			return errGone
		}
		return fmt.Errorf("open the blob of content %s: %w", s.content.ID, err)
	})
}

const streamInstead = "Download it as a stream, with the API or the command line."

// Text returns the content if it is valid UTF-8 of at most [MaxText] bytes.
func (s Source) Text(ctx context.Context) (string, error) {
	if s.content != nil && s.content.Size > MaxText {
		return "", fault.New(fault.Limit, "the content has %d bytes, and text is limited to %d", s.content.Size, MaxText).Advise(streamInstead)
	}
	r, err := s.Open(ctx)
	if err != nil {
		return "", err
	}
	data := make([]byte, s.content.Size)
	_, err = io.ReadFull(r, data)
	switch err := errors.Join(err, r.Close()); {
	case err != nil:
		return "", err
	case !utf8.Valid(data):
		return "", fault.New(fault.Invalid, "the content is not UTF-8 text").Advise(streamInstead)
	}
	return string(data), nil
}
