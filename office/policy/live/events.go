package live

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
)

const (
	actor  = "system:policy"
	target = "office:policy"
	// maxListed bounds each list in an entry, and maxNested each list in one of its items.
	maxListed = 100
	maxNested = 40
)

type loaded struct {
	Files  []loadedFile  `json:"files"`
	People perms.Changes `json:"people,omitempty"`
	Agents []loadedAgent `json:"agents,omitempty"`
	// Unlisted counts the items that the lists had no room for.
	Unlisted int `json:"unlisted,omitzero"`
}

type loadedFile struct {
	File    string `json:"file"`
	SHA256  string `json:"sha256,omitzero"`
	Removed bool   `json:"removed,omitzero"`
}

type loadedAgent struct {
	Agent  string             `json:"agent"`
	Was    *standing          `json:"was,omitzero"`
	Now    *standing          `json:"now,omitzero"`
	Gained []perms.Permission `json:"gained,omitempty"`
	Lost   []perms.Permission `json:"lost,omitempty"`
}

// standing is the part of an agent's policy that says what it can do.
type standing struct {
	Role       string          `json:"role"`
	Department string          `json:"department"`
	Runtime    string          `json:"runtime"`
	Autonomy   policy.Autonomy `json:"autonomy"`
	Budget     money.USD       `json:"budget_usd_per_day"`
}

func standingOf(a *policy.Agent) *standing {
	if a == nil {
		return nil
	}
	return &standing{a.Role, a.Department, a.Runtime, a.Autonomy, a.Budget}
}

// first returns at most n items, and counts the rest as unlisted.
func first[T any](items []T, n int, unlisted *int) []T {
	*unlisted += max(len(items)-n, 0)
	return items[:min(len(items), n)]
}

func loadedEvent(changes policy.Files, diff policy.Difference) ledger.Event {
	var data loaded
	for _, file := range first(slices.Sorted(maps.Keys(changes)), maxListed, &data.Unlisted) {
		item := loadedFile{File: file, Removed: changes[file] == nil}
		if sum := sha256.Sum256(changes[file]); !item.Removed {
			item.SHA256 = hex.EncodeToString(sum[:])
		}
		data.Files = append(data.Files, item)
	}
	for _, c := range first(diff.People, maxListed, &data.Unlisted) {
		c.Except = first(c.Except, maxNested/4, &data.Unlisted)
		data.People = append(data.People, c)
	}
	for _, c := range first(diff.Agents, maxListed, &data.Unlisted) {
		data.Agents = append(data.Agents, loadedAgent{
			c.Slug, standingOf(c.Before), standingOf(c.After),
			first(c.Gained(), maxNested, &data.Unlisted), first(c.Lost(), maxNested, &data.Unlisted),
		})
	}
	return ledger.Event{Actor: actor, Action: "policy.loaded", Target: target, Data: data}
}

// rejectedEvent leaves out the messages, which quote the files.
func rejectedEvent(problems policy.Problems) ledger.Event {
	type place struct {
		File string `json:"file"`
		Line int    `json:"line"`
	}
	var data struct {
		Problems []place `json:"problems"`
		Unlisted int     `json:"unlisted,omitzero"`
	}
	for _, p := range first(problems, maxListed, &data.Unlisted) {
		data.Problems = append(data.Problems, place{p.File, p.Line})
	}
	return ledger.Event{Actor: actor, Action: "policy.rejected", Target: target, Data: data}
}
