package runs_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
)

type args = officetest.Args

// puppet is a runner that does what the test tells it.
type puppet struct{ started chan *call }

// call is one run of a puppet, which lasts until it is told how to end.
type call struct {
	*runs.Job
	ctx context.Context
	end chan func() (string, error)
}

func (p puppet) Run(ctx context.Context, job *runs.Job) (string, error) {
	c := &call{job, ctx, make(chan func() (string, error))}
	p.started <- c
	select {
	case end := <-c.end:
		return end()
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (c *call) reply(text string) {
	c.end <- func() (string, error) { return text, nil }
	synctest.Wait()
}

func (c *call) heard() (texts []string) {
	for _, turn := range c.Prompt.New {
		texts = append(texts, turn.Quoted())
	}
	return texts
}

// stage is an office on a fake clock, whose agents ada and bo are puppets.
type stage struct {
	*officetest.Office
	puppet
	owner officetest.Client
}

func onStage(t *testing.T, files map[string]string, test func(t *testing.T, s stage)) {
	synctest.Test(t, func(t *testing.T) {
		all := map[string]string{
			"agents/ada.yaml": officetest.Agent("Ada", "engineering", "puppet") + files["+ada"],
			"agents/bo.yaml":  officetest.Agent("Bo", "sales", "puppet"),
			"office.yaml":     "name: Stage\n" + files["+office"],
		}
		p := puppet{make(chan *call, 1000)}
		o := officetest.New(t, officetest.Options{Files: all, Config: officed.Config{Runners: map[string]runs.Runner{"puppet": p}}})
		test(t, stage{o, p, o.As(officetest.Owner)})
	})
}

// say chats as the owner in a new thread, and returns the run.
func (s stage) say(slug, message string) string {
	return s.owner.Must("agent_chat", args{"slug": slug, "message": message, "new_thread": true}).Text("run_id")
}

func (s stage) status(run string) string {
	synctest.Wait()
	return s.owner.Must("run_get", args{"id": run}).Text("status")
}
