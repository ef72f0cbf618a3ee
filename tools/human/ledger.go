package human

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

// QueryInput is the input of ledger_query.
type QueryInput struct {
	Actor     string    `json:"actor" max:"300" doc:"Who acted: an email, a slug, or such as system:cli."`
	Action    string    `json:"action" max:"200" doc:"An action or its first dotted parts: run matches run.started."`
	Target    string    `json:"target" max:"300" doc:"What was acted on: a slug, an email, an id, or such as agent:ada."`
	Since     time.Time `json:"since" doc:"Only entries from this time on."`
	Until     time.Time `json:"until" doc:"Only entries before this time."`
	BeforeSeq uint64    `json:"before_seq" min:"0" record:"true" doc:"Only entries below this seq, for paging."`
	Limit     int       `json:"limit" default:"50" min:"1" max:"200" doc:"The most entries to return."`
}

// Entry is one entry of the ledger.
type Entry struct {
	Seq    uint64         `json:"seq"`
	Time   time.Time      `json:"time"`
	Actor  string         `json:"actor"`
	Action string         `json:"action"`
	Target string         `json:"target"`
	Data   jsontext.Value `json:"data"`
}

// Entries is the result of ledger_query.
type Entries struct {
	Entries []Entry `json:"entries"`
}

func ledgerQuery(o *office.Office) kit.Declaration {
	return kit.Tool[QueryInput, Entries]{
		Name:        "ledger_query",
		Title:       "Search the ledger",
		Description: "Finds ledger entries, newest first. For older ones, pass the last entry's seq as before_seq.",
		Permission:  policy.LedgerRead,
		Detached: func(_ *kit.View, in *QueryInput) (func(context.Context) (Entries, error), error) {
			return func(ctx context.Context) (out Entries, err error) {
				found, err := o.Ledger.Query(ctx, ledger.Query{
					Actor: in.Actor, Action: in.Action, Target: in.Target, Since: in.Since, Until: in.Until, BeforeSeq: in.BeforeSeq, Limit: in.Limit,
				})
				out.Entries = make([]Entry, len(found))
				for i, e := range found {
					out.Entries[i] = Entry{e.Seq, e.Time, e.Actor, e.Action, e.Target, e.Data}
				}
				return out, err
			}, nil
		},
	}
}

func ledgerVerify(o *office.Office) kit.Declaration {
	return kit.Tool[kit.None, ledger.Report]{
		Name:        "ledger_verify",
		Title:       "Verify the ledger",
		Description: "Recomputes the ledger's whole hash chain, and checks it against the latest signed anchor.",
		Permission:  policy.LedgerRead,
		Small:       true, // so that callers share one pass, and hold up no other read
		Detached: func(*kit.View, *kit.None) (func(context.Context) (ledger.Report, error), error) {
			return func(ctx context.Context) (ledger.Report, error) { return o.Ledger.Verify(ctx, ledger.VerifyOptions{}) }, nil
		},
	}
}
