package memory

import (
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// Anyone stands, in a [Filter], for the shared memory and that of every agent.
const Anyone people.ID = "*"

// maxExamined is the most notes that one page of a search reads.
const maxExamined = 1000

// Filter selects notes.
type Filter struct {
	// Owner is an agent, [Shared] or [Anyone].
	Owner people.ID
	// Status is empty for any.
	Status Status
	// Search holds words that must all be in the title, source or content.
	Search string
}

// keys returns the shelves that hold the visible notes of a filter.
func (f Filter) keys(v *session.View) (keys []string, err error) {
	if !v.IsAgent() {
		if f.Owner != Shared {
			err = mayManage(v)
		}
		return []string{shelf(f.Owner, f.Status)}, err
	}
	for _, owner := range []people.ID{Shared, v.Me.ID} {
		if f.Owner != Anyone && f.Owner != owner {
			continue
		}
		if f.Status == "" || f.Status == Active {
			keys = append(keys, shelf(owner, Active))
		}
		if f.Status == "" || f.Status == Draft {
			keys = append(keys, draftsBy(v.Me.ID, owner))
		}
	}
	return keys, nil
}

// List pages through the visible notes, newest first. A page of a search may be
// short, or empty, and still have a next.
func List[T any](v *session.View, f Filter, limit int, cursor string, show func(*Note) T) ([]T, string, error) {
	keys, err := f.keys(v)
	if err != nil {
		return nil, "", err
	}
	terms, pausedAt := strings.Fields(fold(f.Search)), ""
	scan := func(after string) iter.Seq2[string, *Note] {
		return func(yield func(string, *Note) bool) {
			var examined int
			for position, n := range shelves.Scan(v, table.Under(keys...).Backward().From(after)) {
				if Visible(v, n) && matches(v, n, terms) && !yield(position, n) {
					return
				}
				if examined++; examined == maxExamined {
					pausedAt = position
					return
				}
			}
		}
	}
	page := session.Page{Query: table.Key("memory", string(f.Owner), string(f.Status), f.Search), Limit: limit, Cursor: cursor}
	found, next, err := session.Paginate(v, page, scan, show)
	if pausedAt != "" {
		next = v.CursorAt(page, pausedAt)
	}
	return found, next, err
}

// Waiting counts the drafts that the actor could activate.
func Waiting(v *session.View) int {
	if !Manages(v) {
		return 0
	}
	return shelves.Count(v, shelf(Anyone, Draft))
}

func fold(s string) string { return cases.Fold().String(norm.NFKC.String(s)) }

func matches(v *session.View, n *Note, terms []string) bool {
	if len(terms) == 0 {
		return true
	}
	all := fold(n.Title + "\n" + n.Source + "\n" + Content(v, n))
	return !slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(all, term) })
}
