package scalebench

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/officed/officed"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

// manifest is written beside an office's folder once that is complete.
type manifest struct {
	Size  size
	Casts map[string]vars
}

// obtain returns the stopped office in a folder, which it generates unless an earlier run has.
func obtain(dir string, s size) (*office, error) {
	o, name := newOffice(dir), dir+".json"
	var m manifest
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		if err := o.generate(s); err != nil {
			return nil, fmt.Errorf("generating %s: %w", dir, err)
		}
		if text, err = json.Marshal(manifest{s, o.casts}); err == nil {
			err = os.WriteFile(name, text, 0o600)
		}
	}
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err == nil && m.Size != s {
		err = fmt.Errorf("%s holds an office of another size", filepath.Dir(dir))
	}
	o.casts = m.Casts
	return o, err
}

// generate gives each cast its records, and then adds the crowd's in stages, so that all kinds mix.
func (o *office) generate(s size) error {
	const stages = 10
	records, err := readScripts("records.txt")
	if err != nil {
		return err
	}
	p := populate(s)
	if err := officed.Init(o.dir, officed.Seed{Owner: owner, Files: p.files}); err != nil {
		return err
	}
	return o.serve(func() error {
		o.casts = map[string]vars{}
		for i, name := range castNames {
			o.casts[name] = p.teams[i]
			if err := o.addCore(records, p.teams[i], s.Core); err != nil {
				return err
			}
		}
		next := 0
		everyTeam, draw := func() vars { next++; return p.teams[(next-1)%len(p.teams)] }, p.drawer()
		if err := o.addRuns(len(p.teams), everyTeam); err != nil {
			return err
		}
		for stage := 1; stage <= stages; stage++ {
			err := errors.Join(o.addRuns(s.Runs/stages, draw), o.addCrowd(records, draw, s.Crowd/stages), o.addEntries(s.Entries*stage/stages, draw))
			if err != nil {
				return err
			}
			progress("%s: %d%%", o.dir, 100*stage/stages)
		}
		return nil
	})
}

// addCore plays the script of records for one cast, which keeps the variables that it sets.
func (o *office) addCore(records []scenario, cast vars, share float64) error {
	for _, s := range records {
		for range int(math.Ceil(float64(s.core) * share)) {
			v := o.scene(cast)
			if err := o.stageAll(s, v); err != nil {
				return err
			}
			maps.Copy(cast, v)
		}
	}
	return nil
}

// addCrowd plays it for many teams at once. A team leaves out what needs a
// variable that only the casts have, and what passes one of its allowances.
func (o *office) addCrowd(records []scenario, draw func() vars, share float64) error {
	var all errgroup.Group
	all.SetLimit(64)
	for _, s := range records {
		for range int(float64(s.crowd) * share) {
			v := o.scene(draw())
			all.Go(func() error {
				if err := o.stageAll(s, v); !refused(err, tools.Limit) && !errors.Is(err, errUnset) {
					return err
				}
				return nil
			})
		}
	}
	return all.Wait()
}

func (o *office) stageAll(s scenario, v vars) error {
	for _, step := range s.steps {
		if err := o.stage(step, v); err != nil {
			return fmt.Errorf("%s: %w", step.line, err)
		}
	}
	return nil
}

// inBatches calls fn n times, with many calls to a transaction.
func (o *office) inBatches(n int, fn func(tx *session.Tx, i int) error) error {
	const batch = 5000
	for from := 0; from < n; from += batch {
		if err := o.Office.Store.Update(context.Background(), "bench", func(tx *session.Tx) error {
			for i := from; i < min(from+batch, n); i++ {
				if err := fn(tx, i); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// addRuns wakes agents, charges them and ends their runs, by the office's rules but with no runner.
func (o *office) addRuns(n int, draw func() vars) error {
	return o.inBatches(n, func(tx *session.Tx, i int) error {
		agent, _ := tx.Agent(draw()["agent"])
		thread := session.Thread{Kind: "bench", ID: fmt.Sprint(i % 7)}
		run, err := o.Office.Runs.Wake(tx, runs.Wake{Agent: agent, Thread: thread, Cause: runs.Cause{Kind: "bench"}, Text: "Look into the report."})
		if err != nil {
			return err
		}
		r := &budget.Reservation{Model: "local/m", Amount: 1}
		if err := budget.Reserve(tx, agent, r); err != nil {
			return err
		}
		budget.Settle(tx, r, r.Amount)
		return o.Office.Runs.Kill(tx, run)
	})
}

// addEntries appends what reads would have left, until the ledger has a size.
func (o *office) addEntries(total int, draw func() vars) error {
	reads := []string{"agent_get", "agent_get", "agent_get", "runs_list", "runs_list", "approvals_list"}
	return o.inBatches(total-int(o.Office.Ledger.Head().Seq), func(tx *session.Tx, i int) error { //nolint:gosec // it is far below the largest int
		team := draw()
		tx.Store.Append(ledger.Event{
			Actor: "human:" + team["person"], Action: "mcp.human." + reads[i%len(reads)], Target: "agent:" + team["agent"],
			Data: struct {
				OK      bool   `json:"ok"`
				Request string `json:"request_id"`
			}{true, fmt.Sprintf("req_%024x", i)},
		})
		return nil
	})
}
