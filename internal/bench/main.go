// Bench measures officed beside its peers and prints Markdown tables.
//
//	go run . [-quick] [suite...]
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"

	"github.com/officed/officed/internal/bench/gatebench"
	"github.com/officed/officed/internal/bench/ledgerbench"
	"github.com/officed/officed/internal/bench/permsbench"
	"github.com/officed/officed/internal/bench/scalebench"
)

type suite struct {
	name string
	run  func(w io.Writer, quick bool) error
}

var suites = []suite{
	{"ledger", ledgerbench.Run},
	{"perms", permsbench.Run},
	{"gate", gatebench.Run},
	{"postgres", gatebench.Postgres},
}

func main() {
	var scale scalebench.Options
	// The scale suite runs only when it is named.
	all := append(suites, suite{"scale", func(w io.Writer, quick bool) error { return scale.Run(w, quick) }})
	flag.StringVar(&scale.Keep, "keep", "", "scale: generate the large office in this `folder`, or use the one that is there")
	flag.BoolVar(&scale.All, "all", false, "scale: print every case")
	flag.BoolVar(&scale.Brief, "brief", false, "scale: leave out the cases that must read everything")
	flag.Func("match", "scale: play only the scenarios with a step that matches this `regexp`", func(text string) (err error) {
		scale.Match, err = regexp.Compile(text)
		return err
	})
	quick := flag.Bool("quick", false, "use small sizes and short runs: a check that the suites work, not a measurement")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run . [flags] [suite...]\n\nsuites:")
		for _, s := range all {
			fmt.Fprintln(os.Stderr, " ", s.name)
		}
		flag.PrintDefaults()
	}
	flag.Parse()

	var chosen []suite
	for _, name := range flag.Args() {
		i := slices.IndexFunc(all, func(s suite) bool { return s.name == name })
		if i < 0 {
			fmt.Fprintf(os.Stderr, "no suite is named %q\n", name)
			flag.Usage()
			os.Exit(2)
		}
		chosen = append(chosen, all[i])
	}
	if chosen == nil {
		chosen = suites
	}

	fmt.Printf("%s, %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	for _, s := range chosen {
		fmt.Printf("\n## %s\n\n", s.name)
		if err := s.run(os.Stdout, *quick); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", s.name, err)
			os.Exit(1)
		}
	}
}
