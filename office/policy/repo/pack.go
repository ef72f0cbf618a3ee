package repo

import (
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/yamlfile"
)

const (
	// maxFetch is the most bytes that one fetch may bring.
	maxFetch = 256 << 20
	// maxObject bounds one file of any commit, which go-git holds whole in memory.
	maxObject = yamlfile.MaxSize
	// maxRefsBytes bounds a remote's list of its branches and tags.
	maxRefsBytes = 16 << 20
)

func tooLarge(what string, limit int) *fault.Error {
	return fault.New(fault.Unavailable, "the policy's repository has %s of over %d MiB", what, limit>>20).
		Advise("Keep the policy in a repository of its own, with no large file in its history.")
}

// boundedTransport fails a reply that passes its limit.
type boundedTransport struct{ http.RoundTripper }

func (b boundedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := b.RoundTripper.RoundTrip(r)
	if err == nil {
		limit := int64(maxFetch)
		if r.Method == http.MethodGet || resp.StatusCode != http.StatusOK {
			limit = maxRefsBytes
		}
		resp.Body = http.MaxBytesReader(nil, resp.Body, limit)
	}
	return resp, err
}

// unpack stores a pack's objects one by one, since a pack for each fetch would
// slow every later read. A small pack can hold a huge file, so it is looked through first.
func unpack(pack io.Reader, into storer.EncodedObjectStorer) error {
	spool, err := os.CreateTemp("", "officed-pack")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	size, err := io.Copy(spool, pack)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge("new commits", maxFetch)
	} else if err != nil {
		return err
	}
	if err := checkSizes(packfile.NewScanner(io.NewSectionReader(spool, 0, size))); err != nil {
		return err
	}
	parser, err := packfile.NewParserWithStorage(packfile.NewScanner(io.NewSectionReader(spool, 0, size)), into)
	if err == nil {
		_, err = parser.Parse()
	}
	return err
}

func checkSizes(pack *packfile.Scanner) error {
	_, count, err := pack.Header()
	for ; err == nil && count > 0; count-- {
		var header *packfile.ObjectHeader
		if header, err = pack.NextObjectHeader(); err != nil {
			return err
		} else if header.Length > maxObject {
			return tooLarge("a file", maxObject)
		}
		var start opening
		if _, _, err = pack.NextObject(&start); err == nil && header.Type.IsDelta() && start.resultSize() > maxObject {
			return tooLarge("a file", maxObject)
		}
	}
	return err
}

// opening keeps the first bytes that are written to it.
type opening []byte

func (o *opening) Write(p []byte) (int, error) {
	*o = append(*o, p[:min(len(p), 2*binary.MaxVarintLen64-len(*o))]...)
	return len(p), nil
}

// resultSize reads a delta, which starts with the sizes of its base and of its result.
func (o opening) resultSize() uint64 {
	_, n := binary.Uvarint(o)
	size, _ := binary.Uvarint(o[max(n, 0):]) // the parser refuses a malformed one
	return size
}
