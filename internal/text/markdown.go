package text

import "strings"

// Markdown returns a document as [Unix] does, and without blank lines at its ends.
func Markdown(s string) string {
	return strings.TrimLeft(strings.TrimRight(Unix(s), " \t\n"), "\n")
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Unix returns a text without a byte order mark, and with line feeds alone at
// the ends of its lines.
func Unix(s string) string { return lineEnds.Replace(strings.TrimPrefix(s, "\ufeff")) }
