package tasks

import (
	"iter"
	"slices"
	"strings"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/words"
)

const (
	maxTerms = 16
	// maxCompletions bounds the words of one shelf that a term is expanded to.
	maxCompletions = 64
	// few is how many tasks the other filters must leave for the words' index to be used.
	few = 128
)

// postings is keyed by shelf, word and task. The empty word is in every task.
var postings = table.NewCounter("tasks.words")

func wordsOf(t *Task, b *Brief) []string {
	return words.Set(words.Split(t.Title + " " + b.Description))
}

func terms(search string) ([]string, error) {
	terms := words.Set(words.Split(search))
	if len(terms) > maxTerms || len(terms) == 0 && !blank(search) {
		return nil, invalid("search", "must have 1 to %d words or numbers", maxTerms)
	}
	return terms, nil
}

func mentions(t *Task, b *Brief, terms []string) bool {
	all := wordsOf(t, b)
	return !slices.ContainsFunc(terms, func(term string) bool { return words.FirstWith(all, term) == "" })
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

// search yields tasks among which all matches are, newest first.
func (l *listing) search(after string) iter.Seq2[string, *Task] {
	if ids, ok := l.fewLeft(); ok {
		return l.read(newestFirst(ids, after))
	}
	merge := func(after string) iter.Seq2[string, *Task] { return l.read(l.leap(after)) }
	if l.seeks() <= 1 {
		return merge(after)
	}
	for _, term := range l.terms {
		// A term without a word, or with few, among all tasks is so on each shelf.
		if q, ok := l.completions([]shelf{everything}, term); ok && (len(q.Prefixes) == 0 || len(l.terms) == 1) {
			whole := l.read(leapOver([]*table.Cursor{postings.Cursor(l.v, q.Backward().From(after))}, after))
			return table.Walk(whole, func(t *Task) bool { return t != nil && l.reach.has(t) }, l.seeks(), after, merge)
		}
	}
	return merge(after)
}

// fewLeft returns the sorted ids of the tasks that the other filters leave, if those are few.
func (l *listing) fewLeft() (ids []ID, ok bool) {
	if l.Priority == "" && l.Label == "" && (l.Status == "" || l.size() >= few) {
		return nil, false
	}
	ids = table.Take(columns.Keys(l.v, table.Under(l.columns()...).Backward()), few)
	slices.Sort(ids)
	return ids, len(ids) < few
}

func (l *listing) read(ids iter.Seq2[string, ID]) iter.Seq2[string, *Task] {
	return func(yield func(string, *Task) bool) {
		for position, id := range ids {
			if t, _ := Get(l.v, id); !yield(position, t) {
				return
			}
		}
	}
}

// leap searches the reader's own shelves.
func (l *listing) leap(after string) iter.Seq2[string, ID] {
	var lists []*table.Cursor
	for _, q := range l.postings() {
		lists = append(lists, postings.Cursor(l.v, q.Backward().From(after)))
	}
	return leapOver(lists, after)
}

// leapOver lets each term's list in turn skip back to its next task, so the rarest one sets the pace.
func leapOver(lists []*table.Cursor, after string) iter.Seq2[string, ID] {
	return func(yield func(string, ID) bool) {
		for id := after; ; {
			before := id
			for _, list := range lists {
				if id = list.Behind(before); id == "" {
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
	shelves := table.InUse(l.v, sizes, l.reach.in(l.Status, l.assignee))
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
