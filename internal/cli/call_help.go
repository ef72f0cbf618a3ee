package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/officed/officed/internal/schema"
	"github.com/officed/officed/internal/text"
)

const callHelp = `Call a tool of the office at OFFICED_URL. The kind of OFFICED_TOKEN decides the table.
The result is JSON on standard output; a refusal is JSON on standard error.

  officed call --help        lists the tools
  officed call TOOL --help   lists a tool's flags

To join by invitation, use its proof as the token:

  export OFFICED_TOKEN=$(OFFICED_TOKEN=PROOF officed call join --print-field key)`

const flagsHelp = `
A flag also takes its field's own spelling. Repeat it for a list, or give JSON.
  --FIELD-file FILE    a field's value from a file, or from standard input with -
  --args-json JSON     any fields, as one object
  --print-field PATH   print one member of the result, such as items.0.name
`

// printColumns prints text that may come from a server, with its tabs aligned.
func (a *app) printColumns(write func(w io.Writer) error) error {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	if err := write(w); err != nil {
		return err
	}
	_ = w.Flush() // a Builder takes all
	_, err := io.WriteString(a.stdout, text.ForTerminal(out.String()))
	return err
}

func (a *app) listTools(office *remoteOffice) error {
	return a.printColumns(func(w io.Writer) error {
		fmt.Fprintf(w, "Usage: officed call TOOL [--FIELD VALUE]...\n\n%s\n", callHelp)
		table := ""
		for _, t := range office.usable() {
			if t.table != table {
				table = t.table
				fmt.Fprintf(w, "\nWith a token of the kind %s:\n", table)
			}
			fmt.Fprintf(w, "  %s\t%s\n", t.name, t.title)
		}
		return nil
	})
}

func (a *app) describeTools(candidates []remoteTool) error {
	return a.printColumns(func(w io.Writer) error {
		for i, t := range candidates {
			fields, err := t.fields()
			if err != nil {
				return err
			}
			if i > 0 {
				fmt.Fprintln(w)
			}
			fmt.Fprintf(w, "officed call %s, with a token of the kind %s\n\n%s\n\n", t.name, t.table, t.description)
			for _, f := range fields {
				fmt.Fprintf(w, "  --%s\t%s\t%s\n", f.flag(), f.Kind(), f.Help(f.required))
			}
			if t.uploads {
				fmt.Fprintf(w, "  --%s\tfile\tThe content, or - for standard input. (required)\n", optionUpload)
			}
			if t.downloads {
				fmt.Fprintf(w, "  --%s\tfile\tWhere to save the content, in the place of standard output.\n", optionSave)
			}
		}
		fmt.Fprint(w, flagsHelp)
		return nil
	})
}

// completions gathers the words that start with what has been typed.
type completions struct {
	typed string
	seen  map[string]bool
	words []cobra.Completion
}

// add leaves out a word that a shell might take for more than a word, since it
// may come from a server.
func (c *completions) add(word, description string) {
	plain := strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/") == ""
	if plain && !c.seen[word] && strings.HasPrefix(word, c.typed) {
		c.seen[word] = true
		c.words = append(c.words, cobra.CompletionWithDesc(word, text.ForTerminal(text.OneLine(description))))
	}
}

func (a *app) completeCall(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	wanted := ""
	if len(args) > 0 {
		wanted = args[0]
	}
	office, err := a.discover(cmd.Context(), helpPatience, wanted)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	c := &completions{typed: typed, seen: map[string]bool{}}
	for _, t := range office.usable() {
		if len(args) == 0 {
			c.add(t.name, t.title)
		} else if named(wanted)(t) && c.addFlags(t, args[len(args)-1]) {
			return nil, cobra.ShellCompDirectiveDefault
		}
	}
	return c.words, cobra.ShellCompDirectiveNoFileComp
}

// addFlags adds what may follow an argument, or reports that a file's name does.
func (c *completions) addFlags(t remoteTool, previous string) (wantsFile bool) {
	line, err := newCallLine(t)
	if err != nil {
		return false
	}
	flag, isFlag := strings.CutPrefix(previous, "--")
	v, isField := line.lookup(flag)
	switch isField = isField && isFlag; {
	case v.inFile && isField, isFlag && (flag == optionUpload || flag == optionSave):
		return true
	case isField && v.field.Type != schema.Boolean:
		for _, choice := range v.field.Choices() {
			c.add(choice, "")
		}
	case isField && !strings.HasPrefix(c.typed, "-"):
		c.add("true", "")
		c.add("false", "")
	case isField || !isFlag || strings.Contains(flag, "="):
		for _, f := range line.fields {
			c.add("--"+f.flag(), f.Description)
		}
		for _, flag := range line.flags() {
			c.add(flag, "")
		}
	}
	return false
}
