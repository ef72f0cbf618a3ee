// Package kit declares tools for an office. A [Tool] names a permission, finds
// its target with a [Finder], and acts through a [View] or a [Tx]. The built-in
// tables are declared with it, and so are those in officed.Config.Tools.
package kit

import (
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

// The gate's types, for an office.
type (
	// View is what a reading tool acts through.
	View = session.View
	// Tx is what a writing tool acts through.
	Tx = session.Tx
	// Tool declares one tool.
	Tool[In, Out any] = tools.Tool[*View, *Tx, In, Out]
	// Finder says what a tool acts on.
	Finder[In any] = tools.Finder[*View, In]
	// Act and Finish are the later steps of an effect.
	Act[Out any]    = tools.Act[*Tx, Out]
	Finish[Out any] = tools.Finish[*Tx, Out]
	// Declaration is any [Tool].
	Declaration = tools.Declaration[*View, *Tx]
	// Table is the tools of one endpoint.
	Table = tools.Table[*View, *Tx]
)

// None is the input of a tool that takes none.
type None struct{}
