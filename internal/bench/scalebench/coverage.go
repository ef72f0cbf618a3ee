package scalebench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/officed/officed/internal/web"
)

// declared names every tool and page, as a step starts.
func (o *office) declared() (names []string, err error) {
	for _, table := range o.Gate.Tables() {
		for _, tool := range o.Gate.Tools(table) {
			names = append(names, table+"."+tool.Name)
		}
	}
	site, err := web.New(o.Office, o.Gate, o.Office.Store.Log)
	if err != nil {
		return nil, err
	}
	for _, pattern := range site.Pages() {
		names = append(names, "GET "+pattern)
	}
	return names, nil
}

// checkCoverage fails the run for whatever was not timed, unless scripts/untimed.txt says why. It prints those reasons.
func (b *bench) checkCoverage(w io.Writer) {
	commands, err := b.commandsUnder()
	if err != nil {
		b.failures = append(b.failures, err)
	}
	declared := slices.Concat(b.declared, commands)
	pages := http.NewServeMux()
	for _, name := range declared {
		if strings.HasPrefix(name, "GET ") {
			pages.Handle(name, http.NotFoundHandler())
		}
	}
	covered := map[string]bool{}
	for _, s := range b.samples {
		switch s.verb {
		case "GET":
			_, pattern := pages.Handler(httptest.NewRequest(http.MethodGet, s.rest, nil))
			covered[pattern] = true
		case "officed":
			words := strings.Fields(s.line)
			for i := range words {
				covered[strings.Join(words[:i+1], " ")] = true
			}
		default:
			covered[s.verb] = true
		}
	}
	text, _ := scripts.ReadFile("scripts/untimed.txt") // it is embedded
	fmt.Fprint(w, "Not timed:\n\n")
	for paragraph := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		reason, list, _ := strings.Cut(paragraph, "\n")
		names := strings.Split(list, "\n")
		fmt.Fprintf(w, "- %s: `%s`\n", strings.TrimPrefix(reason, "# "), strings.Join(names, "`, `"))
		for _, name := range names {
			if covered[name] || !slices.Contains(declared, name) {
				b.failures = append(b.failures, fmt.Errorf("%s does not belong in untimed.txt", name))
			}
			covered[name] = true
		}
	}
	for _, name := range declared {
		if !covered[name] {
			b.failures = append(b.failures, fmt.Errorf("%s has no case that succeeded", name))
		}
	}
}
