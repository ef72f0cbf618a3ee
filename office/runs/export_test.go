package runs

import (
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
)

// Leftovers counts the records that only the erasing of transcripts removes.
func Leftovers(r ledger.Reader) int {
	all := table.Under("")
	return len(table.All(messages.Scan(r, all))) + len(table.All(events.Scan(r, all))) + len(table.All(endings.Scan(r, all))) +
		len(table.All(inboxes.Scan(r, all))) + len(table.All(chains.Scan(r, all)))
}
