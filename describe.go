package officed

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/tools"
)

// Describe returns the tools of an office with this configuration, table by
// table. It opens no office, and needs no Dir.
func (c Config) Describe() ([]tools.Info, error) {
	// A declaration uses its office only once it is called.
	all, err := tables(new(office.Office), c.Tools)
	if err != nil {
		return nil, err
	}
	return tools.Describe(all...)
}
