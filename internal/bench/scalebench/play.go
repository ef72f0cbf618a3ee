package scalebench

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/tools"
)

// The interfaces. Tools that neither MCP nor the API offers are called at the gate.
const (
	viaMCP     = "MCP"
	viaAPI     = "JSON API"
	viaGate    = "Forms and git"
	viaPage    = "Pages"
	viaEdit    = "Saved policy files"
	viaServed  = "Commands, served"
	viaStopped = "Commands, stopped"
)

var interfaces = []string{viaMCP, viaAPI, viaGate, viaPage, viaEdit, viaServed, viaStopped}

var sides = [...]string{"small", "large"}

// key names a case.
type key struct{ via, cast, line string }

// samples are a case's times in the small office and in the large one.
type samples struct {
	step
	wall, cpu [2][]time.Duration
}

type bench struct {
	tmp, program string
	rounds       int
	scenarios    []scenario
	offices      [2]*office
	outside      *outside
	samples      map[key]*samples
	declared     []string
	failures     []error
}

// measure plays every scenario.
func (b *bench) measure(x *outside) error {
	b.outside = x
	if err := b.offices[0].serve(func() error {
		return b.offices[1].serve(func() (err error) {
			for _, via := range []string{viaMCP, viaAPI, viaServed} {
				b.pass(via)
			}
			b.declared, err = b.offices[0].declared()
			return err
		})
	}); err != nil {
		return err
	}
	b.pass(viaStopped)
	return nil
}

// pass plays the scenarios that have a step for an interface. That of the API also takes pages and edits.
func (b *bench) pass(via string) {
	progress("%s", via)
	for _, s := range b.scenarios {
		commands := s.commands()
		if commands != (via == viaServed || via == viaStopped) ||
			via == viaServed && slices.Contains(s.only, "stopped") || via == viaStopped && slices.Contains(s.only, "served") {
			continue
		}
		if via == viaMCP && !slices.ContainsFunc(s.steps, func(s step) bool { return !s.untimed && b.offices[0].offers(s, tools.ViaMCP) }) {
			continue
		}
		for _, cast := range castNames {
			if cast == "owner" || !commands && !slices.Contains(s.only, "owner") {
				if err := b.rehearse(s, via, cast); err != nil {
					b.failures = append(b.failures, fmt.Errorf("%s, as %s: %w", via, cast, err))
				}
			}
		}
	}
}

// rehearse plays a scenario in both offices in turn. A slow one gets fewer rounds.
func (b *bench) rehearse(s scenario, via, cast string) error {
	const enough, patience = 3, 3 * time.Second
	start := time.Now()
	for round := range b.rounds {
		for side := range b.offices {
			if timed, err := b.play(s, key{via: via, cast: cast}, side); err != nil || !timed {
				return err
			}
		}
		if s.whole() || round+1 >= enough && time.Since(start) > patience {
			break
		}
	}
	return nil
}

// play takes a scenario's steps in one office, and reports whether it timed any.
func (b *bench) play(s scenario, pass key, side int) (timed bool, err error) {
	o := b.offices[side]
	v := o.scene(o.casts[pass.cast])
	if v["peer"] = owner; pass.cast == "owner" {
		v["peer"] = o.casts["head"]["person"]
	}
	if v["tmp"], err = os.MkdirTemp(b.tmp, ""); err != nil {
		return false, err
	}
	defer os.RemoveAll(v["tmp"])
	if len(s.with) > 0 {
		maps.Copy(v, b.outside.vars)
		text := settings
		for _, name := range s.with {
			text += b.outside.settings[name]
		}
		text = strings.ReplaceAll(text, "$side", sides[side])
		defer func() { err = errors.Join(err, o.configure(settings)) }()
		if err := o.configure(text); err != nil {
			return false, err
		}
	}
	for _, step := range s.steps {
		via, act, err := b.ready(o, step, v, pass.via)
		var result []byte
		if err == nil {
			used, start := processorTime(), time.Now()
			result, err = act()
			wall, cpu := time.Since(start), processorTime()-used
			if err == nil && !step.untimed && (via == viaMCP || pass.via != viaMCP) {
				b.record(key{via, pass.cast, step.line}, step, side, wall, cpu)
				timed = true
			}
		}
		switch {
		case err == nil:
			err = v.keep(step, result)
		case pass.cast == "owner":
		case errors.Is(err, errForbiddenPage):
			err = nil
		case refused(err, tools.Forbidden):
			// The steps that follow may still be theirs to take.
			err = o.stage(step, v)
		}
		if err != nil {
			return timed, fmt.Errorf("%s, in the %s office: %w", step.line, sides[side], err)
		}
	}
	return timed, nil
}

// An action is the timed part of a step. It fails unless the step succeeded.
type action func() (result []byte, err error)

// ready does all of a step that is not to be timed.
func (b *bench) ready(o *office, s step, v vars, pass string) (via string, act action, err error) {
	if strings.Contains(s.verb, ".") {
		c, err := o.prepare(s, v, s.as)
		switch {
		case pass == viaMCP && o.offers(s, tools.ViaMCP):
			return viaMCP, o.overMCP(c), err
		case o.offers(s, tools.ViaAPI):
			return viaAPI, o.overAPI(c), err
		}
		return viaGate, func() ([]byte, error) { return o.atGate(c) }, err
	}
	rest, err := v.expand(s.rest)
	if err != nil {
		return "", nil, err
	}
	switch s.verb {
	case "GET":
		person, _ := v.expand(cmp.Or(s.as, "$person")) // signing in fails without one
		act, err = o.view(person, rest)
		return viaPage, act, err
	case "edit":
		act, err = o.edit(rest)
		return viaEdit, act, err
	case "give":
		handle, prop, _ := strings.Cut(rest, " ")
		return "", func() ([]byte, error) { return o.give(handle, prop) }, nil
	case "code":
		return "", func() ([]byte, error) { return b.outside.code(rest), nil }, nil
	case "visit":
		return "", func() ([]byte, error) { return visit(rest) }, nil
	case "officed":
		act, err = b.command(o, strings.Fields(rest))
		return pass, act, err
	}
	return "", nil, errors.New("there is no such kind of step")
}

func (b *bench) record(k key, s step, side int, wall, cpu time.Duration) {
	if b.samples[k] == nil {
		b.samples[k] = &samples{step: s}
	}
	into := b.samples[k]
	into.wall[side], into.cpu[side] = append(into.wall[side], wall), append(into.cpu[side], cpu)
}
