package tasks_test

import (
	"context"
	"maps"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
)

type args = officetest.Args

const (
	owner  = officetest.Owner
	member = officetest.Member
	// lead is confined to engineering, which has the agents ada and ext.
	lead = officetest.EngineeringLead
	// nothing is an id that names no record.
	nothing = "00000000-0000-7000-8000-000000000000"
)

// stage is an office whose agents ada and bo follow a script.
type stage struct {
	*officetest.Office
	script func(context.Context, *runs.Job) (string, error)

	mu   sync.Mutex
	told map[string][]string
}

func (s *stage) Run(ctx context.Context, job *runs.Job) (string, error) {
	s.mu.Lock()
	for _, turn := range job.Prompt.New {
		s.told[job.Agent.Slug] = append(s.told[job.Agent.Slug], turn.Text)
	}
	s.mu.Unlock()
	if s.script != nil {
		return s.script(ctx, job)
	}
	return "", nil
}

// play runs a test in a bubble, so that it can wait until all runs have ended.
func play(t *testing.T, test func(*testing.T, *stage)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &stage{told: map[string][]string{}}
		s.Office = officetest.New(t, officetest.Options{
			Config: officed.Config{Runners: map[string]runs.Runner{"script": s}},
			Files: map[string]string{
				"agents/ada.yaml": officetest.Agent("Ada", "engineering", "script"),
				"agents/bo.yaml":  officetest.Agent("Bo", "sales", "script"),
				"agents/sue.yaml": officetest.Agent("Sue", "sales", policy.RuntimeExternal) + "autonomy: supervised\n",
			},
		})
		test(t, s)
	})
}

// heard returns what has woken an agent since the last call, once the office is at rest.
func (s *stage) heard(slug string) []string {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.told, slug)
	return s.told[slug]
}

// create adds a task as Owner, with any further fields.
func (s *stage) create(title, agent string, more ...args) string {
	in := args{"title": title, "agentId": agent}
	for _, fields := range more {
		maps.Copy(in, fields)
	}
	return s.As(owner).Must("create_task", in).Text("taskId")
}

func to(id, status string) args { return args{"taskId": id, "status": status} }

func (s *stage) read(id string) officetest.Result {
	synctest.Wait()
	return s.As(owner).Must("read_task", args{"taskId": id})
}

func (s *stage) grant(slug, authority string, granted bool) {
	s.As(owner).Must("update_management_grant", args{"agentId": slug, "authority": authority, "granted": granted})
}

// titles returns every page of a list of tasks.
func titles(c officetest.Client, tool string, filter args) []any { return c.All(tool, filter, "title") }
