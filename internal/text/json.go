package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// escapeJSON respells JSON with \u escapes for the characters that escape picks.
// It must pick none that can stand outside a string.
func escapeJSON(json string, escape func(rune) bool) string {
	out := make([]byte, 0, len(json))
	for _, r := range json {
		if !escape(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

// HeaderJSON returns the same JSON in printable ASCII on one line.
func HeaderJSON(json string) string {
	return escapeJSON(unwrap.Replace(json), func(r rune) bool { return r >= unicode.MaxASCII })
}

// unwrap changes only white space between tokens, since strings hold these escaped.
var unwrap = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ")

// JSONForTerminal returns the same JSON without the characters that [ForTerminal] replaces.
func JSONForTerminal(json string) string {
	return escapeJSON(json, func(r rune) bool { return r >= unicode.MaxASCII && unicode.In(r, unicode.Cc, unicode.Bidi_Control) })
}
