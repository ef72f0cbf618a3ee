// Package text holds the few rules on users' text that several packages share.
package text

import (
	"strings"
	"unicode"
)

const ellipsis = "…"

// Cut returns s as valid UTF-8 of at most limit bytes. A text that was cut
// ends in an ellipsis.
func Cut(s string, limit int) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len(ellipsis)], "") + ellipsis
}

// Tail is [Cut] for a text whose end matters most.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return ellipsis + strings.ToValidUTF8(s[len(s)-limit+len(ellipsis):], "")
}

// OneLine makes each run of white space one space, and leaves none at the ends.
func OneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// VisibleLine is [OneLine] that also takes control characters, and those that
// reorder text, for white space.
func VisibleLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || BreaksLine(r) }), " ")
}

// BreaksLine reports whether a character could end, hide or reorder a line of text.
func BreaksLine(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// ForTerminal replaces each character that could drive a terminal, or reorder
// what it shows. Tabs and line feeds stay.
func ForTerminal(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
