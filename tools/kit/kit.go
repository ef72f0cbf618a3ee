// Package kit joins the gate to an office. It holds what each table of tools
// builds on, an embedder's too: who a caller is, and how targets are found.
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
