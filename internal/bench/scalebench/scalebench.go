// Package scalebench times every tool, page and command on a small office and
// on a large one, and reports those that cost over three times as much there.
//
// The small office fills a default page of each common list for each of three
// callers. The large one holds the same, and a crowd on top, so a ratio measures
// growth and not the length of a page. The two take turns at each scenario.
//
// # Scripts
//
// scripts/records.txt fills the offices, and the cases are in scripts/*.cases.
// A tool, page or command fails the suite until it has a case, or a reason in
// scripts/untimed.txt. A paragraph is a scenario, and each of its lines a step:
//
//	human.agent_get slug: $agent               a tool, with the inside of a YAML mapping
//	agent.mail_list -> id=items.0.messageId    the same, and a field of the result is kept as $id
//	@$other admin.me                           as someone else, with @token:$secret, or from @browser:$person
//	GET /agents/$agent                         a page
//	edit file: access.yaml, old: A, new: B     a saved change, until it is in force
//	officed token list --for $person           a command
//	give $agent alert -> id=                   makes one of the props in props.go
//	code ADDRESS -> code=                      the code of the invitation that was mailed there
//	visit URL -> state=state.0                 the query with which a stand-in sends a browser back
//	~ STEP                                     sets the scene, and is not timed
//	! STEP                                     must read everything, and is timed once
//	only owner                                 leaves out the other casts; also served or stopped
//	with forge                                 adds a stand-in to office.yaml for the scenario
//
// A cast has $person, $department, its agents $agent and $ext, a $peer who may
// decide its requests, and all that records.txt keeps.
// $n is a new word each time, and $tmp an empty folder.
package scalebench

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// Options are the suite's flags.
type Options struct {
	// Keep is a folder in which the large office is generated once, and then used again.
	Keep string
	// Match picks the scenarios that have a step which it matches. Nil picks all.
	Match *regexp.Regexp
	// All prints every case, and Brief leaves out those that must read everything.
	All, Brief bool
}

var (
	smallSize = size{Agents: 110, People: 110, Core: 1}
	largeSize = size{Agents: 10_000, People: 10_000, Runs: 1_000_000, Entries: 10_000_000, Core: 1, Crowd: 1}

	quickSmall = size{Agents: 10, People: 10, Core: 0.02}
	quickLarge = size{Agents: 200, People: 200, Runs: 1000, Entries: 10_000, Core: 0.02, Crowd: 0.002}
)

// Run measures, and prints Markdown.
func (opts Options) Run(w io.Writer, quick bool) (err error) {
	tmp, err := os.MkdirTemp("", "scale")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(tmp)) }()
	b := &bench{tmp: tmp, rounds: 9, samples: map[key]*samples{}}
	sizes := [2]size{smallSize, largeSize}
	if quick {
		sizes, b.rounds = [2]size{quickSmall, quickLarge}, 1
	}
	if b.scenarios, err = readScripts("*.cases"); err != nil {
		return err
	}
	b.scenarios = slices.DeleteFunc(b.scenarios, func(s scenario) bool {
		return opts.Brief && s.whole() ||
			opts.Match != nil && !slices.ContainsFunc(s.steps, func(s step) bool { return !s.untimed && opts.Match.MatchString(s.line) })
	})
	if slices.ContainsFunc(b.scenarios, scenario.commands) {
		if b.program, err = buildProgram(tmp); err != nil {
			return err
		}
	}
	for i, dir := range []string{filepath.Join(tmp, "small"), filepath.Join(cmp.Or(opts.Keep, tmp), "large")} {
		if b.offices[i], err = obtain(dir, sizes[i]); err != nil {
			return err
		}
	}
	if err := withOutside(b.measure); err != nil {
		return err
	}
	b.report(w, sizes, opts.All)
	if opts.Match == nil && !opts.Brief {
		b.checkCoverage(w)
	}
	return errors.Join(b.failures...)
}

func progress(format string, args ...any) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}
