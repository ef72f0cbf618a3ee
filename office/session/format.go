package session

import (
	"fmt"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
)

// Format is the version of an office's stored records. A change that an earlier
// release would misread raises it, and brings a migration and a frozen office.
const Format = 1

// formats counts the migrations that an office has had, apart from any record
// whose own shape a migration could change.
var formats = table.NewCounter("workplace.migrations")

// checkFormat refuses an office that a later release has changed.
func checkFormat(r ledger.Reader) error {
	if stored := 1 + formats.Get(r, onlyKey); stored > Format {
		return fmt.Errorf("%w: the office has format %d, and this release reads format %d; upgrade to open it", ledger.ErrNewerFormat, stored, Format)
	}
	return nil
}
