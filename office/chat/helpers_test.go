package chat_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
)

type args = officetest.Args

const (
	owner  = officetest.Owner
	member = officetest.Member
	lead   = officetest.EngineeringLead
)

type script func(ctx context.Context, job *runs.Job) (string, error)

func saying(reply string) script {
	return func(context.Context, *runs.Job) (string, error) { return reply, nil }
}

// stage is an office whose agents ada, bo and cy follow scripts.
type stage struct {
	*officetest.Office
	scripts map[string]script

	mu      sync.Mutex
	prompts map[string][]runs.Prompt
}

func (s *stage) Run(ctx context.Context, job *runs.Job) (string, error) {
	s.mu.Lock()
	s.prompts[job.Agent.Slug] = append(s.prompts[job.Agent.Slug], job.Prompt)
	s.mu.Unlock()
	if follow, ok := s.scripts[job.Agent.Slug]; ok {
		return follow(ctx, job)
	}
	return "Noted by " + job.Agent.Slug + ".", nil
}

// play runs a test in a bubble, so that it can wait until all runs have ended.
func play(t *testing.T, scripts map[string]script, test func(*testing.T, *stage)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &stage{scripts: scripts, prompts: map[string][]runs.Prompt{}}
		s.Office = officetest.New(t, officetest.Options{
			Config: officed.Config{Runners: map[string]runs.Runner{"script": s}},
			Files: map[string]string{
				"agents/ada.yaml": officetest.Agent("Ada", "engineering", "script"),
				"agents/bo.yaml":  officetest.Agent("Bo", "sales", "script"),
				"agents/cy.yaml":  officetest.Agent("Cy", "engineering", "script"),
			},
		})
		test(t, s)
	})
}

// heard returns an agent's prompts, once the office is at rest.
func (s *stage) heard(slug string) []runs.Prompt {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.prompts[slug]
}

func (s *stage) chat(as, slug, message string) officetest.Result {
	return s.As(as).Must("agent_chat", args{"slug": slug, "message": message})
}

func (s *stage) group(as string, members ...string) string {
	return s.As(as).Must("chat_create", args{"title": "Launch", "members": members}).Text("id")
}

func (s *stage) post(as, id, text string) officetest.Result {
	return s.As(as).Must("chat_post", args{"id": id, "text": text})
}

// lines returns what was said in a chat, once the office is at rest.
func (s *stage) lines(id string) (lines []string) {
	synctest.Wait()
	page := s.As(owner).Must("chat_entries", args{"id": id, "after": 0, "limit": 200})
	authors := page.Each("items", "author.name")
	for i, text := range page.Each("items", "text") {
		if authors[i] == nil {
			authors[i] = "office"
		}
		if text != nil {
			lines = append(lines, fmt.Sprintf("%s: %s", authors[i], text))
		}
	}
	return lines
}
