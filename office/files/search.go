package files

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/words"
	"github.com/officed/officed/office/session"
)

const (
	// maxTerms is the most words in a query.
	maxTerms = 32
	// maxExamined is the most candidates that one page of a search reads.
	maxExamined = 2000
	// maxTexts is the most files whose text one page of a search looks at.
	maxTexts = 1000
	// maxSearched is how many bytes at the start of a text are searched.
	maxSearched = 64 << 10
	// wordsSpace holds the distinct words of each content that is text, each behind a space.
	wordsSpace = "files.words"
	// textMark starts a position among the texts. It is the index of no term.
	textMark = string(rune(maxTerms))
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

// byContent lets a search look at a file's words without reading its record.
var byContent = items.Index("content", func(it *Item) []string {
	if it.Kind != File || it.Trash != nil {
		return nil
	}
	return table.One(string(it.Space), string(it.ID), string(it.Current.Content))
})

// nameWords returns, sorted, the words by which a name is found.
func nameWords(name string) []string {
	return words.Set(append(words.Split(name), words.Parts(name)...))
}

// textWords returns what [wordsSpace] holds for content that starts with head,
// or nil if that is not text.
func textWords(head string) (list []byte) {
	if head = searched(head); !isText(head) {
		return nil
	}
	seen := map[string]bool{}
	for _, word := range words.Split(head) {
		if !seen[word] && len(list) < maxSearched {
			seen[word], list = true, append(append(list, ' '), word...)
		}
	}
	return list
}

// keepWords costs a write one value, where an index would cost a key for each word.
func keepWords(tx *session.Tx, id UploadID, list []byte) {
	if list != nil {
		tx.Store.Put(wordsSpace, string(id), list)
	}
}

// Search pages through the files and folders in whose name each word of the
// query starts a word, and then through the files where it takes their text to
// match, the last created first. A page may be short, or empty, and still have a next.
func Search[T any](v *session.View, spaces []Space, query string, p Page, show func(*Item) T) ([]T, string, error) {
	s := search{v: v, spaces: spaceKeys(v, spaces), terms: words.Split(query)}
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
	// pausedAt is set if the scan ended at maxExamined or maxTexts.
	pausedAt string
}

func (s *search) scan(after string) iter.Seq2[string, *Item] {
	if position, ok := strings.CutPrefix(after, textMark); ok {
		return s.scanTexts(position)
	}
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
			if s.matches(it, term, term+position) && it.shown(s.v) && !yield(mark+position, it) {
				return
			}
			if examined++; examined == maxExamined {
				s.pausedAt = mark + position
				return
			}
		}
		s.scanTexts("")(yield)
	}
}

func (s *search) scanTexts(after string) iter.Seq2[string, *Item] {
	return func(yield func(string, *Item) bool) {
		var examined int
		for key, id := range byContent.Keys(s.v, table.Under(s.spaces...).Backward().From(after)) {
			// A position is the id alone, as the content may change between pages.
			if it, ok := s.matchByText(id, table.Parts(key)[1]); ok && it.shown(s.v) && !yield(textMark+string(id), it) {
				return
			}
			if examined++; examined == maxTexts {
				s.pausedAt = textMark + string(id)
				return
			}
		}
	}
}

// matchByText returns a file if its text has all the terms that its name lacks,
// and that lacks any.
func (s *search) matchByText(id ID, content string) (*Item, bool) {
	list := s.v.Get(wordsSpace, content)
	inText := func(term string) bool { return bytes.Contains(list, []byte(" "+term)) }
	if !slices.ContainsFunc(s.terms, inText) {
		return nil, false
	}
	it, ok := items.Get(s.v, id)
	if !ok {
		return nil, false
	}
	name := nameWords(it.Name)
	lacking := slices.DeleteFunc(slices.Clone(s.terms), func(term string) bool { return words.FirstWith(name, term) != "" })
	return it, len(lacking) > 0 && len(slices.DeleteFunc(lacking, inText)) == 0
}

// matches reports whether a name has all the terms. A name with several words
// that start with the walked term matches only at the key of the first.
func (s *search) matches(it *Item, walked, key string) bool {
	name := nameWords(it.Name)
	for _, term := range s.terms {
		if word := words.FirstWith(name, term); word == "" || term == walked && !strings.HasPrefix(key, table.Key(word)) {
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

// searched cuts content to what search looks at, at a character.
func searched(head string) string {
	for end := maxSearched; len(head) > maxSearched; end-- {
		if end == 0 || utf8.RuneStart(head[end]) {
			head = head[:end]
		}
	}
	return head
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }
