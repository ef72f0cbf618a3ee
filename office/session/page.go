package session

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/policy"
)

// MaxPageBytes ends a page early, below the size at which MCP clients cut a
// result short. A page always holds one item, however large.
const MaxPageBytes = 60_000

const macSize = 16

// Page asks for part of a list.
type Page struct {
	// Query names the list and its filters, as made by [table.Key]. A cursor
	// works only for the same query, from the same account.
	Query  string
	Limit  int
	Cursor string
}

// Paginate returns one page of a scan as show presents it, and the cursor of
// the next page, or "" at the end. scan resumes behind a position, and yields
// only what the caller may see.
func Paginate[R, Item any](v *View, p Page, scan func(after string) iter.Seq2[string, R], show func(R) Item) (items []Item, next string, err error) {
	last, err := v.position(p)
	if err != nil {
		return nil, "", err
	}
	var size byteCounter
	for position, record := range scan(last) {
		if len(items) == p.Limit {
			return items, v.cursor(p, last), nil
		}
		item := show(record)
		if err := json.MarshalWrite(&size, &item); err != nil {
			return nil, "", err
		}
		if size > MaxPageBytes && len(items) > 0 {
			return items, v.cursor(p, last), nil
		}
		items, last = append(items, item), position
	}
	return items, "", nil
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

func (v *View) cursor(p Page, position string) string {
	return base64.RawURLEncoding.EncodeToString(append(v.mac(p, position), position...))
}

func (v *View) position(p Page) (string, error) {
	if p.Cursor == "" {
		return "", nil
	}
	raw, err := base64.RawURLEncoding.Strict().DecodeString(p.Cursor)
	if err != nil || len(raw) < macSize || !hmac.Equal(raw[:macSize], v.mac(p, string(raw[macSize:]))) {
		return "", fault.New(fault.Invalid, "cursor: it was not given to you for this list with these filters").
			Advise("Pass the cursor unchanged with the same filters, or start again without it.")
	}
	return string(raw[macSize:]), nil
}

func (v *View) mac(p Page, position string) []byte {
	return v.Sign(string(v.MyID()), p.Query, position)
}

// Sign returns a code for some texts that only this office can make.
func (v *View) Sign(parts ...string) []byte { return v.store.Sign(parts...) }

// Sign is [View.Sign] outside a session. Every replica gives the same code.
func (s *Store) Sign(parts ...string) []byte {
	h := hmac.New(sha256.New, s.self.CursorKey)
	h.Write([]byte(table.Key(parts...)))
	return h.Sum(nil)[:macSize]
}

// compareSlug orders an agent against a slug.
func compareSlug(a *policy.Agent, slug string) int { return strings.Compare(a.Slug, slug) }

// ScanAgents makes a scan for [Paginate] of agents that are sorted by slug.
func (v *View) ScanAgents(agents []*policy.Agent) func(after string) iter.Seq2[string, Agent] {
	return func(after string) iter.Seq2[string, Agent] {
		start, found := slices.BinarySearchFunc(agents, after, compareSlug)
		if found {
			start++
		}
		return func(yield func(string, Agent) bool) {
			for _, def := range agents[start:] {
				if a, ok := v.Agent(def.Slug); ok && !yield(def.Slug, a) {
					return
				}
			}
		}
	}
}
