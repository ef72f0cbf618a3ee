package files

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/session"
)

const (
	// maxTerms is the most words in a query.
	maxTerms = 32
	// maxWord is how many bytes of a word count.
	maxWord = 96
	// maxExamined is the most candidates that one page of a search reads.
	maxExamined = 2000
)

var byWord = items.Index("word", func(it *Item) (keys []string) {
	if it.Trash != nil {
		return nil
	}
	for _, word := range nameWords(it.Name) {
		keys = append(keys, table.Key(string(it.Space), word))
	}
	return keys
})

// words splits text at all that is neither a letter nor a digit, and around
// each character of a script that has no spaces. With parts it also splits
// "Q3Report" into q, 3 and report. Words lose their case and their accents.
func words(text string, parts bool) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range norm.NFKD.String(text) {
		switch {
		case unicode.IsMark(r):
			continue
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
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
		found[i] = word[:min(len(word), maxWord)]
	}
	return found
}

func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// nameWords returns, sorted, the words by which a name is found.
func nameWords(name string) []string {
	all := append(words(name, false), words(name, true)...)
	slices.Sort(all)
	return slices.Compact(all)
}

// Search pages through the files and folders in whose name each word of the
// query starts a word. A page may be short, or empty, and still have a next.
func Search[T any](v *session.View, spaces []Space, query string, p Page, show func(*Item) T) ([]T, string, error) {
	s := search{v: v, spaces: spaceKeys(v, spaces), terms: words(query, false)}
	if len(s.terms) == 0 || len(s.terms) > maxTerms {
		return nil, "", fault.New(fault.Invalid, "query: must have 1 to %d words of letters or digits", maxTerms)
	}
	page := p.of("files.search", table.Key(s.spaces...), table.Key(s.terms...))
	found, next, err := session.Paginate(v, page, s.scan, show)
	if s.pausedAt != "" {
		next = v.CursorAt(page, s.pausedAt)
	}
	return found, next, err
}

// search walks the index under one term, and checks the others on each name.
// A position starts with one byte that says which term that is.
type search struct {
	v             *session.View
	spaces, terms []string
	// pausedAt is set if the scan ended at maxExamined.
	pausedAt string
}

func (s *search) scan(after string) iter.Seq2[string, *Item] {
	if after == "" {
		after = string([]byte{s.rarest()})
	}
	mark, term := after[:1], s.terms[after[0]]
	prefixes := make([]string, len(s.spaces))
	for i, space := range s.spaces {
		prefixes[i] = space + term
	}
	return func(yield func(string, *Item) bool) {
		var examined int
		for position, it := range byWord.Scan(s.v, table.Under(prefixes...).From(after[1:])) {
			if s.matches(it, term, term+position) && !yield(mark+position, it) {
				return
			}
			if examined++; examined == maxExamined {
				s.pausedAt = mark + position
				return
			}
		}
	}
}

// matches reports whether a name has all the terms. A name with several words
// that start with the walked term matches only at the key of the first.
func (s *search) matches(it *Item, walked, key string) bool {
	name := nameWords(it.Name)
	for _, term := range s.terms {
		at, _ := slices.BinarySearch(name, term)
		if at == len(name) || !strings.HasPrefix(name[at], term) || term == walked && !strings.HasPrefix(key, table.Key(name[at])) {
			return false
		}
	}
	return true
}

// rarest returns the term with the fewest candidates, counted up to maxExamined.
func (s *search) rarest() (best byte) {
	if len(s.terms) == 1 {
		return 0
	}
	fewest := maxExamined
	for i, term := range s.terms {
		var n int
		for _, space := range s.spaces {
			n += len(table.Take(byWord.Keys(s.v, table.Under(space+term)), fewest-n))
		}
		if n < fewest {
			best, fewest = byte(i), n
		}
	}
	return best
}
