package onboarding_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/tools/platform"
)

type args = officetest.Args

const goal = "Which plan should we price first?"

type world struct {
	*officetest.Office
	t            *testing.T
	owner, admin officetest.Client
}

func worldOf(t *testing.T, o *officetest.Office) world {
	return world{o, t, o.As(officetest.Owner), o.As(officetest.Admin)}
}

// newWorld is an office whose model gives some replies in turn.
func newWorld(t *testing.T, settings string, replies ...modeltest.Reply) (world, *modeltest.Server) {
	model := modeltest.New(t, modeltest.InTurn(append(replies, modeltest.Reply{Text: "The memo."})...))
	return worldOf(t, model.Office(officetest.Options{Files: map[string]string{"office.yaml": "name: Acme\n" + settings}})), model
}

func (w world) status() platform.OnboardingStatus {
	return w.owner.Must("get_onboarding_status", nil).Value.(platform.OnboardingStatus)
}

func (w world) guide() platform.OnboardingGuide {
	return w.owner.Must("get_onboarding_guide", nil).Value.(platform.OnboardingGuide)
}

// at adds the current revision to some arguments.
func (w world) at(in args) args {
	in["expectedRevision"] = w.status().Revision
	return in
}

// follow makes the call that the guide names first, exactly as it spells it.
func (w world) follow(tool string) platform.OnboardingStatus {
	next := w.guide().NextActions[0]
	require.Equal(w.t, tool, next.Tool, next.Text)
	return w.owner.Must(tool, next.Arguments).Value.(platform.OnboardingStatus)
}

func (w world) prepared() platform.OnboardingStatus {
	w.owner.Must("save_onboarding_brief", w.at(args{"goal": goal}))
	return w.follow("prepare_onboarding")
}

// settled waits for the job's run to end.
func (w world) settled() platform.OnboardingStatus {
	for s := w.status(); ; s = w.status() {
		if s.Phase != "running" {
			return s
		}
		w.Wait(string(s.RunID))
	}
}

func actions(entries []ledger.Entry) (names []string) {
	for _, e := range entries {
		names = append(names, e.Action)
	}
	return names
}
