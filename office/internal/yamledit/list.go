package yamledit

import (
	"bytes"
	"slices"

	"github.com/officed/officed/internal/yamlfile"
)

// List names a list at the top of a file.
type List struct {
	Key string
	// Lines, if they are known, are those on which its items start, counted from
	// 1. An edit then reads only its item and a neighbour.
	Lines []int
}

// around edits an excerpt that holds an item and a neighbour, and puts that back
// in the file. It edits the whole file unless the excerpt keeps its indentation.
func (l List) around(data []byte, item int, edit func(data []byte, item int) ([]byte, error)) ([]byte, error) {
	first := max(item-1, 0)
	items, ok := yamlfile.ItemsOf(data)
	if !ok || first+2 > len(l.Lines) || !items.Dashed(l.Lines[first:min(first+3, len(l.Lines))]...) {
		return edit(data, item)
	}
	start, end := items.Offset(l.Lines[first]), len(data)
	if first+2 < len(l.Lines) {
		end = items.Offset(l.Lines[first+2])
	}
	excerpt, key := data[start:end], []byte(l.Key+":\n")
	if bytes.Contains(excerpt, []byte("\r\n")) {
		key = []byte(l.Key + ":\r\n")
	}
	edited, err := edit(slices.Concat(key, excerpt), item-first)
	if err != nil || !bytes.HasPrefix(edited, slices.Concat(key, excerpt[:bytes.IndexByte(excerpt, '-')+1])) {
		return edit(data, item)
	}
	return slices.Concat(data[:start], edited[len(key):], data[end:]), nil
}
