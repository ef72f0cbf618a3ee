package scalebench

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

//go:embed scripts
var scripts embed.FS

// A scenario is a paragraph of a script. The package comment gives the format.
type scenario struct {
	steps []step
	// only and with hold the words of its lines of those names.
	only, with []string
	// core and crowd are the numbers of its line "repeat".
	core, crowd int
}

func (s scenario) whole() bool {
	return slices.ContainsFunc(s.steps, func(s step) bool { return s.whole })
}

func (s scenario) commands() bool {
	return slices.ContainsFunc(s.steps, func(s step) bool { return s.verb == "officed" })
}

type step struct {
	// line names the step in reports.
	line string
	// untimed steps set the scene, and whole ones must read everything.
	untimed, whole bool
	// as replaces the cast's own person or agent.
	as         string
	verb, rest string
	// keeps are the paths within the result, by the variable that gets each.
	keeps map[string]string
}

// readScripts parses the scripts whose names match a pattern.
func readScripts(pattern string) (all []scenario, err error) {
	names, err := fs.Glob(scripts, "scripts/"+pattern)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := scripts.ReadFile(name)
		if err != nil {
			return nil, err
		}
		for paragraph := range strings.SplitSeq(string(text), "\n\n") {
			s, err := parseScenario(paragraph)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			if len(s.steps) > 0 {
				all = append(all, s)
			}
		}
	}
	return all, nil
}

func parseScenario(paragraph string) (s scenario, err error) {
	for line := range strings.SplitSeq(paragraph, "\n") {
		switch word, rest, _ := strings.Cut(line, " "); word {
		case "", "#":
		case "only":
			s.only = strings.Fields(rest)
		case "with":
			s.with = strings.Fields(rest)
		case "repeat":
			if _, err := fmt.Sscan(rest, &s.core, &s.crowd); err != nil {
				return s, fmt.Errorf("%s: %w", line, err)
			}
		default:
			s.steps = append(s.steps, parseStep(line))
		}
	}
	return s, nil
}

func parseStep(line string) step {
	s := step{keeps: map[string]string{}}
	line, keeps, _ := strings.Cut(line, " -> ")
	for keep := range strings.FieldsSeq(keeps) {
		name, path, _ := strings.Cut(keep, "=")
		s.keeps[name] = path
	}
	line, s.untimed = strings.CutPrefix(line, "~ ")
	line, s.whole = strings.CutPrefix(line, "! ")
	if rest, ok := strings.CutPrefix(line, "@"); ok {
		s.as, line, _ = strings.Cut(rest, " ")
	}
	s.line = line
	s.verb, s.rest, _ = strings.Cut(line, " ")
	return s
}

var errUnset = errors.New("is not set")

// vars are a script's variables.
type vars map[string]string

func (v vars) expand(text string) (_ string, err error) {
	text = os.Expand(text, func(name string) string {
		if v[name] == "" {
			err = fmt.Errorf("$%s %w", name, errUnset)
		}
		return v[name]
	})
	return text, err
}

// keep sets a step's variables from its result. The empty path is all of it, and
// any other is within the JSON value that it starts with.
func (v vars) keep(s step, result []byte) error {
	for name, path := range s.keeps {
		if path == "" {
			v[name] = strings.TrimSpace(string(result))
			continue
		}
		var value any
		if err := json.UnmarshalDecode(jsontext.NewDecoder(bytes.NewReader(result)), &value); err != nil {
			return err
		}
		for key := range strings.SplitSeq(path, ".") {
			object, _ := value.(map[string]any)
			list, _ := value.([]any)
			value = object[key]
			if i, err := strconv.Atoi(key); err == nil && i < len(list) {
				value = list[i]
			}
		}
		if value == nil {
			return fmt.Errorf("there is no %s in %.600s", path, result)
		} else if number, ok := value.(float64); ok {
			value = int64(number)
		}
		v[name] = fmt.Sprint(value)
	}
	return nil
}

// arguments turns the inside of a YAML flow mapping into JSON.
func arguments(text string) ([]byte, error) {
	fields := map[string]any{}
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &fields); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
