package officed

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/internal/fault"
)

// Call calls a tool of the table "human", "platform" or "admin" with the rights
// of the person who has that email. Like the officed command, it needs no token,
// and is recorded as system:cli acting for them. It encodes args as JSON, and
// decodes into result unless that is nil. A refusal is a *tools.Error.
func (s *Server) Call(ctx context.Context, email, table, tool string, args, result any) error {
	if email == "" {
		return fault.New(fault.Invalid, "a call needs the email of the person whose rights it has")
	}
	encoded, err := json.Marshal(args)
	if err != nil {
		return err
	}
	reply, err := s.commands().Call(ctx, &control.Call{Table: table, Tool: tool, Args: encoded, OSUser: control.OSUser(), As: email})
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(reply, result)
}

func (s *Server) commands() control.Target {
	return control.Target{Ledger: s.Office.Ledger, Office: s.Office, Gate: s.Gate}
}
