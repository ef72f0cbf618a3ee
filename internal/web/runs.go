package web

import (
	"time"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/human"
)

const eventsPerPage = 80

type runsPage struct {
	Agent human.Desk
	human.Runs
}

type runPage struct {
	human.RunDetail
	Progress admin.RunProgress
	// Desk is empty for an agent that has been retired.
	Desk human.Desk
}

func (s *Site) runRoutes() {
	s.page("/runs", "runs", func(v *view) any {
		v.Title = "Runs"
		v.Watch(ledger.TopicEntries)
		return readRuns(v, "")
	})
	s.page("/agents/{slug}/runs", "agent-runs", func(v *view) any {
		agent := readAgent(v)
		return runsPage{agent, readRuns(v, agent.Slug)}
	})
	s.page("/runs/{id}", "run", func(v *view) any {
		p := runPage{RunDetail: read[human.RunDetail](v, "human.run_get", args{"id": v.Param("id"), "limit": eventsPerPage, "cursor": v.Query("cursor")})}
		p.Progress = readProgress(v, p.ID)
		p.Desk, _ = try[human.Desk](v, "human.agent_get", args{"slug": p.Agent})
		v.Title = "Run of " + p.Agent
		return p
	})
	s.form("/runs/{id}/kill", action{Tool: "admin.run_kill", Done: "The run is killed."})
}

func readRuns(v *view, slug string) human.Runs {
	return read[human.Runs](v, "human.runs_list", args{"agent": slug, "status": v.Query("status"), "limit": rowsPerPage, "cursor": v.Query("cursor")})
}

// readProgress reads how far a run has come, and keeps the page up with it.
func readProgress(v *view, id runs.ID) admin.RunProgress {
	p := read[admin.RunProgress](v, "admin.run_progress", args{"id": id})
	v.Watch(runs.Topic(id))
	if p.Streams && p.Changed == nil { // it is claimed, and about to start
		soon := make(chan struct{})
		time.AfterFunc(3*quickPause, func() { close(soon) })
		p.Changed = soon
	}
	v.signals = append(v.signals, p.Changed)
	return p
}
