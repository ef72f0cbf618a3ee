package repo

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // it is the checksum that git's index has
	"encoding/binary"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/officed/officed/internal/durable"
)

// staging is git's index. Only the entries that a change concerns are decoded,
// where the index has the usual version, 2.
type staging struct {
	*index.Index
	others []indexEntry
}

// An indexEntry is fixed fields, a name, and zeros up to a multiple of 8 bytes.
type indexEntry []byte

const (
	indexStart  = "DIRC\x00\x00\x00\x02"
	indexFields = 62
)

func (e indexEntry) name() []byte { return bytes.TrimRight(e[indexFields:], "\x00") }

// splitIndex reports false for an index that the library must read, or refuse.
func splitIndex(data []byte) (entries []indexEntry, ok bool) {
	end := len(data) - sha1.Size
	if end < len(indexStart)+4 || !bytes.HasPrefix(data, []byte(indexStart)) || sha1.Sum(data[:end]) != [sha1.Size]byte(data[end:]) { //nolint:gosec // as above
		return nil, false
	}
	count, rest := binary.BigEndian.Uint32(data[len(indexStart):]), data[len(indexStart)+4:end]
	for entries = make([]indexEntry, 0, len(rest)/indexFields); count > 0; count-- {
		length := bytes.IndexByte(rest[min(indexFields, len(rest)):], 0)
		size := (indexFields + length + 8) &^ 7
		if length < 0 || size > len(rest) {
			return nil, false
		}
		entries, rest = append(entries, rest[:size]), rest[size:]
	}
	// An extension may be dropped only if its name starts with a capital.
	for len(rest) >= 8 && 'A' <= rest[0] && rest[0] <= 'Z' {
		rest = rest[min(8+uint64(binary.BigEndian.Uint32(rest[4:])), uint64(len(rest))):]
	}
	return entries, len(rest) == 0
}

func joinIndex(entries []indexEntry) []byte {
	header := binary.BigEndian.AppendUint32([]byte(indexStart), uint32(len(entries))) //nolint:gosec // they were counted in as many bits
	data := slices.Concat(append([]indexEntry{header}, entries...)...)
	sum := sha1.Sum(data) //nolint:gosec // as above
	return append(data, sum[:]...)
}

// staged returns the index, with at least the entries of some files decoded.
func (r *Repo) staged(files map[string]version) (s staging, err error) {
	data, _ := os.ReadFile(r.path("index")) // the library says what is wrong
	entries, ok := splitIndex(data)
	if !ok {
		s.Index, err = r.store.Index()
		return s, err
	}
	var picked []indexEntry
	s.Index, s.others = new(index.Index), slices.DeleteFunc(entries, func(e indexEntry) bool {
		_, wanted := files[string(e.name())]
		if wanted {
			picked = append(picked, e)
		}
		return wanted
	})
	return s, index.NewDecoder(bytes.NewReader(joinIndex(picked))).Decode(s.Index)
}

func (r *Repo) writeIndex(s staging) error {
	var encoded bytes.Buffer
	if err := index.NewEncoder(&encoded).Encode(s.Index); err != nil {
		return err
	}
	data := encoded.Bytes()
	if all := s.others; len(all) > 0 {
		changed, _ := splitIndex(data) // it has the version of the others
		for _, e := range slices.Backward(changed) {
			at, _ := slices.BinarySearchFunc(all, e, func(a, b indexEntry) int { return bytes.Compare(a.name(), b.name()) })
			all = slices.Insert(all, at, e)
		}
		data = joinIndex(all)
	}
	return durable.WriteFile(r.path("index"), data)
}
