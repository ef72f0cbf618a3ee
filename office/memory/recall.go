package memory

import (
	"fmt"
	"strings"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
)

// maxRecallBytes is the most that a run is given of the shared memory, and
// again of its agent's own.
const maxRecallBytes = 32 << 10

// maxPassedOver is how many notes may be too large for the room that is left
// before the search for smaller ones ends.
const maxPassedOver = 50

// recall returns an owner's active notes as a run reads them, last changed
// first and each whole, and how many did not fit.
func recall(r ledger.Reader, owner people.ID) (told []string, leftOut int) {
	room, passedOver := maxRecallBytes, 0
	for _, n := range byChange.Scan(r, table.Under(table.Key(string(owner))).Backward()) {
		if n.Bytes < room {
			if note := fmt.Sprintf("## %q (memoryId %s)\n\n%s\n\n", n.Title, n.ID, runs.Quote(Content(r, n))); len(note) <= room {
				told, room = append(told, note), room-len(note)
				continue
			}
		}
		if passedOver++; passedOver == maxPassedOver {
			break
		}
	}
	return told, shelves.Count(r, shelf(owner, Active)) - len(told)
}

// LeftOut counts an owner's active notes that do not fit in maxRecallBytes.
func LeftOut(r ledger.Reader, owner people.ID) int {
	_, n := recall(r, owner)
	return n
}

// Sections returns what an agent's run is told of the active memory.
func Sections(r ledger.Reader, agent people.ID) (sections []runs.Section) {
	add := func(heading string, owner people.ID) {
		told, leftOut := recall(r, owner)
		if leftOut > 0 {
			told = append(told, fmt.Sprintf("Notes that did not fit here: %d. Find them with memory_list.", leftOut))
		}
		if len(told) > 0 {
			sections = append(sections, runs.Section{Heading: heading, Text: "An admin approved these notes for you to go by.\n\n" + strings.Join(told, "")})
		}
	}
	add("The office's memory", Shared)
	add("Your memory", agent)
	return sections
}
