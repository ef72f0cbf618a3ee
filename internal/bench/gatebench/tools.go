package gatebench

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/officed/officed/internal/bench/measure"
	"github.com/officed/officed/tools/human"
)

// A scenario is how one tool is called.
type scenario struct {
	tool string
	// arguments returns those of the i-th call, after making what it needs.
	arguments func(i int) (string, error)
	// calls is set for a tool that cannot be given the same arguments twice. It
	// is called that many times, and the others for the bench's span.
	calls int
}

func always(arguments string) func(int) (string, error) {
	return func(int) (string, error) { return arguments, nil }
}

func toEach(format string, agent func(int) string) func(int) (string, error) {
	return func(i int) (string, error) { return fmt.Sprintf(format, agent(i)), nil }
}

func (o *office) fileApproval(i int) (id string, err error) {
	return o.field(externalAgent(i), "approval_request", fmt.Sprintf(`{"title":"Deploy at %d"}`, time.Now().UnixNano()), "approvalId")
}

func (o *office) scenarios(quick bool) []scenario {
	decisions, hires := 600, 64
	if quick {
		decisions, hires = 64, 4
	}
	hired := 0
	return []scenario{
		{tool: "office_overview", arguments: always(`{}`)},
		{tool: "agents_list", arguments: always(`{}`)},
		{tool: "agent_get", arguments: toEach(`{"slug":%q}`, demoAgent)},
		{tool: "runs_list", arguments: always(`{}`)},
		{tool: "run_get", arguments: always(fmt.Sprintf(`{"id":%q}`, o.lastRun))},
		{tool: "approvals_list", arguments: always(`{}`)},
		{tool: "agent_chat", arguments: toEach(`{"slug":%q,"message":"How is the release going?"}`, externalAgent)},
		{tool: "mail_send", arguments: toEach(`{"to":%q,"subject":"Release","body":"How is it going?"}`, externalAgent)},
		{tool: "approval_decide", calls: decisions, arguments: func(i int) (string, error) {
			id, err := o.fileApproval(i)
			return fmt.Sprintf(`{"id":%q,"approve":true}`, id), err
		}},
		{tool: "hire_propose", calls: hires, arguments: func(int) (string, error) {
			hired++
			return fmt.Sprintf(`{"role":"engineer","name":"Hire %d","department":"d0"}`, hired), nil
		}},
		{tool: "ledger_query", arguments: always(`{}`)},
		{tool: "ledger_verify", arguments: always(`{}`)},
	}
}

const pendingApprovals = 20

func (b *bench) eachTool(quick bool) error {
	o := b.office
	scenarios := o.scenarios(quick)
	for _, info := range o.Gate.Tools(human.Name) {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.tool == info.Name }) {
			return fmt.Errorf("%s has no scenario", info.Name)
		}
	}
	for i := range pendingApprovals {
		if _, err := o.fileApproval(i); err != nil {
			return err
		}
	}
	fmt.Fprintf(b.w, "Each human tool with its default page, as the owner of an office of %s people, %d agents and %d pending approvals.\n\n",
		measure.Count(people), demoAgents+externalAgents, pendingApprovals)
	table := measure.NewTable(b.w, "Tool", "Calls/s, 1 connection", "p50", "p99", "Calls/s, 64 connections", "p50", "p99")
	for _, s := range scenarios {
		row := []string{"`" + s.tool + "`"}
		for _, n := range connections {
			result, err := b.play(s, n)
			if err != nil {
				return fmt.Errorf("%s: %w", s.tool, err)
			}
			row = append(row, cells(result)...)
		}
		table.Row(row...)
	}
	table.End()
	fmt.Fprintf(b.w, "The ledger had %s entries for `ledger_verify`.\n", measure.Count(o.Office.Ledger.Head().Seq))
	return nil
}

func (b *bench) play(s scenario, n int) (result measure.Result, err error) {
	messages := make([][]byte, s.calls)
	if s.calls == 0 {
		messages = make([][]byte, externalAgents)
	}
	for i := range messages {
		arguments, err := s.arguments(i)
		if err != nil {
			return result, err
		}
		messages[i] = message(s.tool, arguments)
	}
	if s.calls == 0 {
		return b.load(b.office.endpoint, n, messages)
	}
	err = b.office.connect(n, func(conns []*conn) error {
		result, err = sendOnce(conns, messages)
		return err
	})
	return result, err
}

// sendOnce shares the messages out among the connections.
func sendOnce(conns []*conn, messages [][]byte) (measure.Result, error) {
	latencies, errs := make([]time.Duration, len(messages)), make([]error, len(conns))
	var wg sync.WaitGroup
	start := time.Now()
	for worker, c := range conns {
		wg.Go(func() {
			for i := worker; i < len(messages) && errs[worker] == nil; i += len(conns) {
				sent := time.Now()
				_, errs[worker] = c.call(messages[i])
				latencies[i] = time.Since(sent)
			}
		})
	}
	wg.Wait()
	elapsed := time.Since(start)
	slices.Sort(latencies)
	return measure.Result{Elapsed: elapsed, Latencies: latencies}, errors.Join(errs...)
}
