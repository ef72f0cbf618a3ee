// Package web is the office's pages. They hold no rules: a page is a few reads
// through the gate, recorded as one entry, and a form is one call of a tool.
//
// # Adding a page
//
// Write a function that registers the routes, and list it in routes.go. A place
// in the sidebar is a line in nav.go.
//
//	func (s *Site) runRoutes() {
//		s.page("/runs/{id}", "run", func(v *view) any {
//			run := read[human.RunDetail](v, "human.run_get", args{"id": v.Param("id")})
//			v.Title = "Run"
//			v.Watch(runs.Topic(run.ID))
//			return run
//		})
//		s.form("/runs/{id}/kill", action{Tool: "admin.run_kill", Done: "The run was killed."})
//	}
//
// The page is the template of its name, in any file under templates. If a [read]
// fails, later ones do nothing and the error is the page; [try] is for a part
// that the viewer may lack the right to. [view.Watch] makes the page live: it is
// rendered again when a topic fires, and sent only if it differs. So it must
// render alike from like data: use v.Now and not the clock.
//
//	{{define "run"}}
//	<header class="page-head"><h1>Run</h1>{{status .Status}}</header>
//	{{if can "run.kill"}}{{(form "/runs" .ID "kill").Button "Kill" "class" "danger" "confirm" "Kill this run?"}}{{end}}
//	{{$f := form "/account/tokens"}}{{$f.Open}}
//	  {{$f.Input "name" "Name" "required" true "hint" "Where you will use it."}}
//	  {{$f.Select "kind" "Kind" "options" (options "human" "MCP" "admin" "API")}}
//	  <button class="btn primary">Create</button>
//	</form>
//	{{end}}
//
// A form's fields, and the wildcards of its route, are the tool's arguments; see
// [action] and [form]. [Site.download] serves a tool's stream, and [Site.public]
// a page that needs no sign-in. The functions of templates are in funcs.go, the
// shared templates in templates/parts.html and the classes in static/app.css.
// Pages can hold no inline script or style; static/app.js lists the attributes
// that it acts on. Add each page to the lists in internal/e2e/browser and
// internal/bench/scalebench/scripts.
package web
