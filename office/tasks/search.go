package tasks

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/officed/officed/internal/table"
)

const (
	// maxWordBytes is how much of a word is indexed and compared.
	maxWordBytes = 48
	maxTerms     = 16
	// maxCompletions bounds the words of one shelf that a term is expanded to.
	maxCompletions = 64
	// few is how many tasks the other filters must leave for the words' index to be used.
	few = 128
)

// postings is keyed by shelf, word and task. The empty word is in every task.
var postings = table.NewCounter("tasks.words")

// words returns the distinct words of a text, folded and sorted. In scripts
// that are written without spaces, each character is a word.
func words(text string) (all []string) {
	var word []byte
	end := func() {
		if len(word) > 0 {
			all, word = append(all, string(word)), word[:0]
		}
	}
	for _, r := range cases.Fold().String(norm.NFKC.String(text)) {
		switch {
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			end()
			all = append(all, string(r))
		case !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r):
			end()
		case len(word) < maxWordBytes:
			word = append(word, string(r)...)
		}
	}
	end()
	slices.Sort(all)
	return slices.Compact(all)
}

func wordsOf(t *Task, b *Brief) []string { return words(t.Title + " " + b.Description) }

func terms(search string) ([]string, error) {
	terms := words(search)
	if len(terms) > maxTerms || len(terms) == 0 && !blank(search) {
		return nil, invalid("search", "must have 1 to %d words or numbers", maxTerms)
	}
	return terms, nil
}

func mentions(t *Task, b *Brief, terms []string) bool {
	all := wordsOf(t, b)
	return !slices.ContainsFunc(terms, func(term string) bool {
		i, _ := slices.BinarySearch(all, term)
		return i == len(all) || !strings.HasPrefix(all[i], term)
	})
}

func (e *edit) indexWords() {
	if e.was.Title == e.task.Title && e.wasBrief.Description == e.brief.Description && e.was.Assignee == e.task.Assignee {
		return
	}
	change := map[string]int64{}
	add := func(t *Task, b *Brief, n int64) {
		for _, word := range append(wordsOf(t, b), "") {
			for _, s := range t.shelves() {
				change[table.Key(string(s), word)+string(t.ID)] += n
			}
		}
	}
	if add(e.task, e.brief, 1); !e.isNew() {
		add(e.was, e.wasBrief, -1)
	}
	for key, n := range change {
		if n != 0 {
			postings.Add(e.tx.Store, key, n)
		}
	}
}

// search yields tasks among which all matches are, newest first. Each term in
// turn skips back to its next task, so the rarest one sets the pace.
func (l *listing) search(after string) iter.Seq2[string, ID] {
	if l.Status != "" || l.Priority != "" || l.Label != "" {
		if ids := table.Take(columns.Keys(l.v, l.columns()), few); len(ids) < few {
			slices.Sort(ids)
			return newestFirst(ids, after)
		}
	}
	lists := l.postings()
	return func(yield func(string, ID) bool) {
		for id := after; ; {
			before := id
			for _, q := range lists {
				if id = l.nextPosting(q.Backward().From(before)); id == "" {
					return
				}
				before = id + "\x00"
			}
			if !yield(id, ID(id)) {
				return
			}
		}
	}
}

// postings selects the tasks of each term that is not too vague, or else all tasks.
func (l *listing) postings() (lists []table.Query) {
	shelves := l.reach.in(l.Status, l.assignee)
	for _, term := range l.terms {
		if q, ok := l.completions(shelves, term); ok {
			lists = append(lists, q)
		}
	}
	if lists != nil {
		return lists
	}
	var all table.Query
	for _, s := range shelves {
		all.Prefixes = append(all.Prefixes, table.Key(string(s), ""))
	}
	return []table.Query{all}
}

func (l *listing) nextPosting(q table.Query) string {
	for position := range postings.Scan(l.v, q) {
		return position
	}
	return ""
}

// completions selects the postings of the words that begin with a term, unless
// those words are too many.
func (l *listing) completions(shelves []shelf, term string) (q table.Query, ok bool) {
	for _, s := range shelves {
		stem := table.Key(string(s)) + term
		for n, after := 0, ""; ; n++ {
			ending, _, found := strings.Cut(l.nextPosting(table.Under(stem).From(after)), "\x00")
			if !found {
				break
			} else if n == maxCompletions {
				return q, false
			}
			q.Prefixes, after = append(q.Prefixes, stem+ending+"\x00"), ending+"\x01"
		}
	}
	return q, true
}

// newestFirst yields sorted ids from the last, behind a position.
func newestFirst(ids []ID, after string) iter.Seq2[string, ID] {
	return func(yield func(string, ID) bool) {
		for _, id := range slices.Backward(ids) {
			if (after == "" || string(id) < after) && !yield(string(id), id) {
				return
			}
		}
	}
}
