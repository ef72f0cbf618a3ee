package web

import "github.com/officed/officed/tools/human"

func (s *Site) overviewRoutes() {
	s.page("/{$}", "overview", func(v *view) any {
		v.Title = "Overview"
		out, _ := try[human.Overview](v, "human.office_overview", nil)
		return out
	})
	s.form("/office/pause", action{Tool: "admin.office_pause", Done: "The office is paused."})
	s.form("/office/resume", action{Tool: "admin.office_resume", Done: "The office is open again."})
}
