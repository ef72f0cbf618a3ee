package tools

import (
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/tools/internal/shape"
)

// call is the state of one Request. One goroutine at a time uses it.
type call struct {
	Request
	door    *door
	started time.Time
	// lasting is the request's context without its end. A call is recorded
	// whether or not its caller stays.
	lasting context.Context
	// slots is 1 if the call counts against MaxInFlight.
	slots int
	// turn is that of its request, if that has one.
	turn *turn
	// exchange is the HTTP request that brought it, if one did.
	exchange *exchange
	// instead, if set, is given the outcome of a read in the place of the ledger.
	instead func(*call, *Error)
	// within, if set, is an open transaction that a write runs in.
	within *ledger.Tx

	tool   *tool
	upload Upload
	in     shape.Binding
	// allowListed holds the arguments that an accepted call's entry may show.
	allowListed jsontext.Value
	target      Target
	// accepted is set once the input can no longer be rejected.
	accepted, replayed bool
	// recorded is set once the call's entry is durable.
	recorded bool
	result   Result
	// reply is {"result": result.JSON}, and shares its bytes.
	reply []byte
}

func (d *door) newCall(ctx context.Context, id string, caller Caller, via Via, table string) *call {
	return &call{
		Request: Request{ID: id, Caller: caller, Via: via, Table: table, Tool: UnknownTool, Context: ctx},
		door:    d, started: time.Now(), lasting: context.WithoutCancel(ctx), result: Result{RequestID: id},
	}
}

// serve takes an admitted call to its end. On success c.result is set.
func (c *call) serve(t *table, name string, args []byte) *Error {
	f := c.conclude(protect(func() error {
		if err := c.choose(t, name); err != nil {
			return err
		}
		if err := t.screen(args); err != nil {
			return err
		}
		if err := c.decode(args); err != nil {
			return err
		}
		return c.tool.run(c)
	}))
	if content := c.result.Download.Content; f != nil && content != nil {
		content.Close()
	}
	if f == nil {
		c.redactResult(t)
	}
	c.tell(name, args, f)
	return f
}

func (c *call) choose(t *table, name string) (err error) {
	tool := t.byName[name]
	if tool == nil && t.extra != nil {
		if tool, err = t.extra(c, name); err != nil {
			return err
		}
	}
	if tool == nil {
		return Errorf(NotFound, "unknown tool %.64q", name).Advise("List the tools, and call one of them.").Because("unknown_tool")
	}
	c.tool, c.Tool = tool, tool.Name
	switch {
	case !tool.offeredBy(c.Via):
		offered := make([]string, len(tool.Interfaces))
		for i, via := range tool.Interfaces {
			offered[i] = string(via)
		}
		return Errorf(NotFound, "%s is not offered by %s", name, c.Via).
			Advise("Call it by %s.", strings.Join(offered, " or ")).Because("not_offered")
	case tool.Kind != KindRead && c.Caller.ReadOnly:
		return readOnly(name, tool.Permission)
	case !c.Caller.hasScope(tool.Scope):
		return Errorf(Forbidden, "%s takes a credential with the scope %s, and the permission %s", name, tool.Scope, tool.Permission).
			Advise("Use a credential that has that scope.").Because("scope")
	case c.instead != nil && (tool.Kind != KindRead || tool.Downloads):
		return Errorf(Invalid, "%s needs an entry of its own", name).Because("not_a_read")
	case tool.Uploads && c.upload.Content == nil:
		return Errorf(Invalid, "%s takes content as a stream", name).Because("arguments")
	}
	return nil
}

func readOnly[P ~string](tool string, permission P) *Error {
	return Errorf(Forbidden, "this credential is read-only, and %s takes one that may write, with %s", tool, permission).
		Advise("Use a credential that may write.").Because("read_only")
}

func (c *call) decode(args []byte) (err error) {
	if c.tool.raw {
		return c.decodeRaw(args)
	}
	bindings := make([]shape.Binding, 0, len(c.tool.inputs))
	var values [len(c.tool.inputs)]reflect.Value
	for i, in := range c.tool.inputs {
		if in.shape != nil {
			values[i] = reflect.New(in.typ).Elem()
			bindings = append(bindings, shape.Binding{Shape: in.shape, Value: values[i]})
		}
	}
	if p := shape.Decode(args, bindings...); p != nil {
		return Errorf(Invalid, "%v", p).Because("arguments")
	}
	c.in = bindings[0]
	if values[1].IsValid() {
		c.Common = values[1].Interface()
	}
	if values[2].IsValid() {
		c.CommonWrite = values[2].Interface()
	}
	if c.tool.Uploads {
		*c.input().(uploader).upload() = c.upload
	}
	c.allowListed, err = shape.Recorded(bindings...)
	return err
}

// input returns the tool's *In.
func (c *call) input() any { return c.in.Value.Addr().Interface() }

// One stored string that is not UTF-8 must not make a whole page unreadable.
var resultOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// setResult encodes a handler's output, once for every transport.
func (c *call) setResult(out any, err error) error {
	if err != nil {
		return err
	}
	if c.tool.Downloads {
		c.result.Download = out.(downloader).download()
	}
	return c.encode(out, out)
}

// encode sets the result to value, whose JSON is that of encoded.
func (c *call) encode(value, encoded any) (err error) {
	c.reply, err = json.Marshal(&struct {
		Result any `json:"result"`
	}{encoded}, resultOptions)
	if err != nil {
		return err
	}
	end := len(c.reply) - len("}")
	c.result.Value, c.result.JSON = value, c.reply[len(`{"result":`):end:end]
	return nil
}

// conclude records the call, unless its own transaction has, and returns the
// failure to reply with. Nothing is served that could not be recorded.
func (c *call) conclude(err error) *Error {
	f := c.door.explain(&c.Request, err)
	switch {
	case c.instead != nil:
		c.instead(c, f)
	case !c.recorded && c.within != nil:
		c.within.Append(c.entry(f))
	case !c.recorded:
		if err := c.door.ledger.Append(c.lasting, c.entry(f)); err != nil {
			f = c.unrecorded(f, err)
		}
	}
	c.door.observe(&c.Request, f, time.Since(c.started))
	return f
}

// unrecorded returns the reply to a call that ended with f, and whose entry
// then failed with err. The entry's fate says nothing about the change.
func (c *call) unrecorded(f *Error, err error) *Error {
	cause := c.door.explain(&c.Request, err)
	reply := Errorf(cause.Code, "%s", cause.Message).Because(cause.Reason)
	if c.Finishing || f != nil && f.Outcome != reply.Outcome {
		return reply.MaybeApplied()
	}
	return reply
}
