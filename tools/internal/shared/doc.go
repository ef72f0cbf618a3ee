// Package shared holds the parts of tools that more than one built-in table
// declares, in a file for each feature: finders, pages and the steps of effects.
package shared

import "github.com/officed/officed/tools"

// absent is the target of a record that does not exist.
var absent = tools.Target{Absent: true}
