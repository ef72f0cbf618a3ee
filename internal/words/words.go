// Package words splits text into the words by which a search finds it.
package words

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxBytes is how much of a word counts.
const maxBytes = 96

// Split cuts text at all that is neither a letter nor a number, and around each
// character of a script that has no spaces. Words lose their case and their accents.
func Split(text string) []string { return split(text, false) }

// Parts is [Split] that also cuts "Q3Report" into q, 3 and report.
func Parts(text string) []string { return split(text, true) }

// Set sorts words in place, and returns each once.
func Set(words []string) []string {
	slices.Sort(words)
	return slices.Compact(words)
}

// FirstWith returns the first word of a [Set] that starts with a term, or "".
func FirstWith(set []string, term string) string {
	if at, _ := slices.BinarySearch(set, term); at < len(set) && strings.HasPrefix(set[at], term) {
		return set[at]
	}
	return ""
}

func split(text string, parts bool) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range norm.NFKD.String(text) {
		switch {
		case unicode.IsMark(r):
			if last != ' ' && !unicode.Is(unicode.Inherited, r) { // a script's own mark, such as a vowel sign, is no accent
				spaced.WriteRune(r)
			}
			continue
		case !unicode.IsLetter(r) && !unicode.IsNumber(r):
			r = ' '
		case unspaced(r) || unspaced(last),
			parts && (unicode.IsLower(last) && unicode.IsUpper(r) || unicode.IsDigit(last) != unicode.IsDigit(r)):
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		last = r
	}
	found := strings.Fields(cases.Fold().String(spaced.String()))
	for i, word := range found {
		found[i] = word[:min(len(word), maxBytes)]
	}
	return found
}

func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
