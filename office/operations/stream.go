package operations

import (
	"bytes"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/officed/officed/internal/fault"
)

// fingerprint tells the stream that came with a request from other content. It
// guards a caller against its own mistakes, so its hash need not resist attack.
type fingerprint struct {
	Size   int64  `json:"size"`
	Sealed []byte `json:"sealed"`
}

// stream is content that is hashed as it is read.
type stream struct {
	content io.Reader
	hash    *xxhash.Digest
	size    int64
	ended   bool
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.content.Read(p)
	_, _ = s.hash.Write(p[:n]) // it never fails
	s.size, s.ended = s.size+int64(n), err == io.EOF
	return n, err
}

// Stream returns the content that comes with a request. If it is read to its
// end, the operation remembers it for [Attempt.SameStream].
func (a *Attempt) Stream(content io.Reader) io.Reader {
	if a.op == nil {
		return content
	}
	a.stream = &stream{content: content, hash: xxhash.New()}
	return a.stream
}

func (a *Attempt) fingerprint(holder *Operation) *fingerprint {
	if a.stream == nil || !a.stream.ended {
		return nil
	}
	return &fingerprint{a.stream.size, a.journal.box.Seal("stream/"+holder.key(), a.stream.hash.Sum(nil))}
}

// SameStream reads the content of a replay, and refuses it unless the first
// request had the same. Call it outside any transaction.
func (a *Attempt) SameStream(content io.Reader) error {
	first := a.replayed.Stream
	if first == nil {
		return nil
	}
	sum, err := a.journal.box.Open("stream/"+a.replayed.progressKey(), first.Sealed)
	if err != nil {
		return err
	}
	hash := xxhash.New()
	switch size, err := io.Copy(hash, io.LimitReader(content, first.Size+1)); {
	case err != nil:
		return fault.New(fault.Invalid, "the upload broke off after %d bytes", size).MaybeApplied().Advise("Send it again.").Because("body")
	case !bytes.Equal(hash.Sum(nil), sum):
		return errReused
	}
	return nil
}
