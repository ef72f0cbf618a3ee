package text

import "strings"

// Markdown returns a document as an editor may have saved it, without a byte
// order mark, carriage returns before line feeds, or blank lines at its ends.
func Markdown(s string) string {
	s = strings.ReplaceAll(strings.TrimPrefix(s, "\ufeff"), "\r\n", "\n")
	return strings.TrimLeft(strings.TrimRight(s, " \t\r\n"), "\n")
}
