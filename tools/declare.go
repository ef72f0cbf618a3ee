package tools

import (
	"context"
	"io"
	"reflect"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/perms"
)

// Tool declares one tool. It has exactly one of Read, Detached, Write and Effect.
type Tool[V, T Session, In, Out any] struct {
	// Name is at most 40 of a-z, 0-9 and _, which every client accepts.
	Name, Title, Description string
	Permission               perms.Permission
	// Scope holds scopes, separated by spaces, that must all be among the
	// Scopes of a credential that has any.
	Scope  string
	Target Finder[V, In]
	// Only lists the interfaces that offer the tool. Empty means all.
	Only []Via
	// These are hints for clients. Outside means that the tool reaches beyond
	// the server.
	Destructive, Idempotent, Outside bool

	// Schema is the input schema of a tool whose In is a jsontext.Value, such
	// as one that stands for another server's tool. The gate then checks only
	// that the arguments are one JSON object, and takes no common fields.
	Schema jsontext.Value

	// Read runs on a snapshot, beside other reads.
	Read func(V, *In) (Out, error)
	// Detached is a read that returns its slow part, which runs once the
	// snapshot is released. It may run twice if memory is short, unless the tool
	// streams, is Outside or is Small.
	Detached func(V, *In) (func(context.Context) (Out, error), error)
	// Small says that a Detached read's result is always small. Only a few
	// others run at once, which bounds their memory.
	Small bool
	// Write runs in one transaction with its check and its entry. If it fails
	// or panics, its changes are undone.
	Write func(T, *In) (Out, error)
	// Effect is the first step of acting outside the store. It commits with a
	// call.started entry before the Act that it returns is run.
	Effect func(T, *In) (Act[T, Out], error)

	// Wait lets a Read hold its reply. Given what was read, it returns a topic
	// and a limit, or "" or 0 to reply now. The call holds no snapshot, and is
	// checked and read again when the topic is notified, the limit has passed,
	// the caller leaves or the gate drains. The first limit stands.
	Wait func(V, *In, Out) (topic string, limit time.Duration)
}

// Act is the second step of an effect, outside any transaction. Its context
// outlives the caller, and ends only if the gate is shut down by force. If it
// returns both a Finish and an error, the Finish commits and the call fails.
type Act[T, Out any] func(context.Context) (Finish[T, Out], error)

// Finish is the last step of an effect, in one transaction with the call's
// entry. It runs even if the caller has left or lost its rights.
type Finish[T, Out any] func(T) (Out, error)

// Upload, embedded in the input of an Effect or a Detached read, gives its slow part
// the request's body as a stream. Such a tool is offered neither over MCP nor to runs.
type Upload struct {
	Content io.Reader `json:"-"`
	// Length is the size that the caller declared, or -1.
	Length int64 `json:"-"`
}

func (u *Upload) upload() *Upload { return u }

// Download, embedded in the output of a Detached read, makes the reply a
// stream. Such a tool is offered neither over MCP nor to runs.
type Download struct {
	// Content is closed by whoever receives the [Result], or by the gate if the
	// call fails.
	Content io.ReadCloser `json:"-"`
	// Length is the content's size, or 0 if that is not known.
	Length int64 `json:"-"`
	// Filename is a name under which to save the content.
	Filename string `json:"-"`
}

func (d Download) download() Download { return d }

type (
	uploader   interface{ upload() *Upload }
	downloader interface{ download() Download }
)

// Declaration is a [Tool] of any input and output, so that a table is a slice.
type Declaration[V, T Session] interface{ declare() *handler[V, T] }

// Table is the tools of one endpoint.
type Table[V, T Session] struct {
	// Name is the middle part of each call's action, and a part of its API path.
	Name string
	// Instructions are given to MCP clients when they connect.
	Instructions string
	Tools        []Declaration[V, T]
	// Extra returns the further tools that one caller has. Their names may be
	// up to 64 of A-Z, a-z, 0-9, _ and -. It runs on a snapshot of its own, for
	// each list and for each call to a name that Tools lacks, so a tool's Target
	// must check again that the caller has it. A wrong one is logged and left out.
	Extra func(V) ([]Declaration[V, T], error)
	// Only lists the interfaces that offer the table. Empty means all.
	Only []Via
	// Common is the zero value of a struct of fields that every tool accepts,
	// and CommonWrite of those that writes and effects accept. A tool that
	// declares such a field keeps its own schema for it, and both get the value.
	Common, CommonWrite any
	// Intercept wraps every Write, and the first step of every Effect.
	Intercept Interceptor[T]
	// Redact, if set, returns JSON without any secret in it, and whether there
	// was one. It is applied to the JSON of each result, and arguments that it
	// would change are refused.
	Redact func(jsontext.Value) (jsontext.Value, bool)
	// Listed decides whether a caller is shown a tool, given whether it has the
	// tool's permission on some scope. Nil shows just those. It grants nothing.
	Listed func(v V, tool *Info, permitted bool) bool
}

// Kind says how a tool relates to the store.
type Kind string

// The kinds of tool.
const (
	KindRead   Kind = "read"
	KindWrite  Kind = "write"
	KindEffect Kind = "effect"
)

// Info describes a tool. Its slices are shared, and must not be changed.
type Info struct {
	Table, Name, Title string
	// Description ends with "Requires: " and the permission.
	Description string
	Permission  perms.Permission
	Scope       string
	Kind        Kind
	// TargetKind is the Finder's Kind. OfficeWide means that there is no Finder.
	TargetKind string
	OfficeWide bool
	// Interfaces lists those that offer the tool.
	Interfaces                       []Via
	Destructive, Idempotent, Outside bool
	// Waits means that the tool may hold its reply.
	Waits bool
	// Uploads and Downloads mean that the request or the reply is a stream.
	Uploads, Downloads bool
	// InputSchema includes the table's common fields. OutputSchema describes an
	// object whose member "result" is the output.
	InputSchema, OutputSchema jsontext.Value
	In, Out                   reflect.Type
}

// handler is a Tool with its input and output types erased, so that the gate's
// logic is compiled once rather than for each tool. An input is an *In.
type handler[V, T Session] struct {
	tool
	find     func(V, any) (Target, error)
	read     func(V, any) (any, error)
	detached func(V, any) (func(context.Context) (any, error), error)
	write    func(T, any) (any, error)
	effect   func(T, any) (Act[T, any], error)
	wait     func(V, any, any) (string, time.Duration)
}

func (t Tool[V, T, In, Out]) declare() *handler[V, T] { //nolint:unused // it is called through Declaration
	h := &handler[V, T]{tool: tool{
		Info: Info{
			Name: t.Name, Title: t.Title, Description: t.Description, Permission: t.Permission, Scope: t.Scope,
			TargetKind: t.Target.Kind, OfficeWide: t.Target.Find == nil, Interfaces: t.Only,
			Destructive: t.Destructive, Idempotent: t.Idempotent, Outside: t.Outside, Waits: t.Wait != nil,
			In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](), InputSchema: t.Schema,
		},
		access: access{
			permission: t.Permission, see: t.Target.See, kind: t.Target.Kind,
			public: t.Target.Public, unscoped: t.Target.Find == nil,
		},
		small: t.Small,
	}}
	if t.Target.Find != nil {
		h.find = func(v V, in any) (Target, error) { return t.Target.Find(v, in.(*In)) }
	}
	if t.Read != nil {
		h.read = func(v V, in any) (any, error) { return t.Read(v, in.(*In)) }
	}
	if t.Write != nil {
		h.write = func(tx T, in any) (any, error) { return t.Write(tx, in.(*In)) }
	}
	if t.Wait != nil {
		h.wait = func(v V, in, out any) (string, time.Duration) { return t.Wait(v, in.(*In), out.(Out)) }
	}
	if t.Detached != nil {
		h.detached = func(v V, in any) (func(context.Context) (any, error), error) {
			work, err := t.Detached(v, in.(*In))
			return func(ctx context.Context) (any, error) { return work(ctx) }, err
		}
	}
	if t.Effect != nil {
		h.effect = func(tx T, in any) (Act[T, any], error) {
			act, err := t.Effect(tx, in.(*In))
			return act.erase, err
		}
	}
	return h
}

func (act Act[T, Out]) erase(ctx context.Context) (Finish[T, any], error) { //nolint:unused // declare calls it
	finish, err := act(ctx)
	if finish == nil {
		return nil, err
	}
	return func(tx T) (any, error) { return finish(tx) }, err
}
