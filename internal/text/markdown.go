package text

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Markdown returns a document as [Unix] does, and without blank lines at its ends.
func Markdown(s string) string {
	return strings.TrimLeft(strings.TrimRight(Unix(s), " \t\n"), "\n")
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Saved returns the text of a small file that an editor or a shell may have saved:
// as UTF-8 whichever byte order mark it has, and without white space at its ends.
func Saved(data []byte) string {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what cannot be decoded is lost, and the rest fails to parse
	return strings.TrimSpace(string(data))
}

// Unix returns a text without a byte order mark, and with line feeds alone at
// the ends of its lines.
func Unix(s string) string { return lineEnds.Replace(strings.TrimPrefix(s, "\ufeff")) }
