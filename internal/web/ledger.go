package web

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/human"
)

// maxDataBytes is how much of an entry's data its page shows.
const maxDataBytes = 16 << 10

type ledgerPage struct {
	Rows   []entryRow
	Health admin.LedgerHealth
	// Older is where the next page starts, or 0. Problem is what is wrong with the filter.
	Older    uint64
	Problem  string
	Filtered bool
	Report   *ledger.Report
}

// Hold is the "before" that keeps the page as it is now.
func (p ledgerPage) Hold() uint64 { return p.Health.Entries + 1 }

type entryRow struct{ human.Entry }

// Refusal returns the code with which a call failed, if it did.
func (e entryRow) Refusal() string {
	var data struct {
		OK   *bool  `json:"ok"`
		Code string `json:"code"`
	}
	if json.Unmarshal(e.Data, &data) != nil || data.OK == nil || *data.OK {
		return ""
	}
	return cmp.Or(data.Code, "failed")
}

// Who returns the actor without its kind, unless it is the office itself.
func (e entryRow) Who() string {
	if kind, name, _ := strings.Cut(e.Actor, ":"); kind == "human" || kind == "agent" {
		return name
	}
	return e.Actor
}

// targetPages are the pages of the kinds of target that have one.
var targetPages = map[string]string{"agent": "/agents", "human": "/people", "run": "/runs", "approval": "/approvals", "proposal": "/proposals", "file": "/files"}

// Page returns the path of the target's page, if it has one.
func (e entryRow) Page() string {
	if kind, id, _ := strings.Cut(e.Target, ":"); targetPages[kind] != "" {
		return join(targetPages[kind], []any{id})
	}
	return ""
}

type entryPage struct {
	entryRow
	Prev, Key     string
	Before, After uint64
}

// Details returns the entry's data, indented.
func (p entryPage) Details() string {
	data := p.Data.Clone()
	_ = data.Indent(jsontext.WithIndent("  ")) // what is not indented is shown as it is
	return text.Cut(string(data), maxDataBytes)
}

func (s *Site) ledgerRoutes() {
	s.page("/ledger", "ledger", loadLedger)
	s.page("/ledger/{seq}", "entry", func(v *view) any {
		e := read[admin.LedgerEntry](v, "admin.ledger_entry", args{"seq": v.Param("seq")})
		v.Title = "Entry " + v.Param("seq")
		return entryPage{entryRow{e.Entry}, e.Prev, e.Key, e.Seq - 1, e.Seq + 1}
	})
	s.form("/ledger/verify", action{Tool: "human.ledger_verify", Show: true})
	s.download("/ledger/{seq}/proof", "admin.ledger_proof")
	s.download("/ledger/export", "admin.ledger_export")
}

func loadLedger(v *view) any {
	v.Title = "Ledger"
	var p ledgerPage
	in, err := ledgerFilter(v)
	var found human.Entries
	if p.Filtered = err != nil || len(in) > 0; err == nil {
		in["before_seq"], in["limit"] = v.Query("before"), rowsPerPage+1
		found, err = ask[human.Entries](v, "human.ledger_query", in)
	}
	if fault.Is(err, fault.Invalid) {
		p.Problem = v.site.explain(err).Text()
	} else {
		v.Fail(err)
	}
	for i, e := range found.Entries {
		if i == rowsPerPage {
			p.Older = e.Seq + 1
		} else {
			p.Rows = append(p.Rows, entryRow{e})
		}
	}
	if p.Health = read[admin.LedgerHealth](v, "admin.ledger_health", nil); v.Query("before") == "" {
		v.Watch(ledger.TopicEntries)
	}
	if report, ok := v.Result.(ledger.Report); ok {
		p.Report = &report
	}
	return p
}

func ledgerFilter(v *view) (in args, err error) {
	in = args{}
	for _, name := range []string{"actor", "action", "target", "since", "until"} {
		value := strings.TrimSpace(v.Query(name))
		if value == "" {
			continue
		} else if name != "since" && name != "until" {
			in[name] = value
		} else if in[name], err = localTime(value, v.Zone); err != nil {
			return nil, fault.New(fault.Invalid, "a time is written like 2030-12-31 or 2030-12-31T09:00")
		}
	}
	return in, nil
}
