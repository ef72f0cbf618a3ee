package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/tools/client"
)

// How long to wait for an office to say what it offers: before a call, and for
// help or completion, which do without it.
const (
	callPatience = 30 * time.Second
	helpPatience = 2 * time.Second
)

func (a *app) callCommand() *cobra.Command {
	cmd := a.command("call TOOL [--FIELD VALUE]...", "Call a tool of the office at OFFICED_URL, with OFFICED_TOKEN", cobra.ArbitraryArgs, a.call)
	cmd.Long = callHelp
	// A tool's flags are known only once the token has told its table.
	cmd.DisableFlagParsing, cmd.DisableFlagsInUseLine = true, true
	cmd.ValidArgsFunction = a.completeCall
	return cmd
}

func isHelp(arg string) bool { return arg == "--help" || arg == "-h" }

func (a *app) call(ctx context.Context, args []string) error {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") && !isHelp(args[0]) {
		return usage("name a tool first")
	}
	patience := callPatience
	if slices.ContainsFunc(args, isHelp) {
		patience = helpPatience
	}
	office, err := a.discover(ctx, patience, args[0])
	if err != nil {
		return err
	}
	if isHelp(args[0]) {
		return a.listTools(office)
	}
	candidates, err := office.find(args)
	if err != nil {
		return err
	}
	line, err := parseCall(candidates, args[1:])
	switch {
	case errors.Is(err, errHelp):
		return a.describeTools(candidates)
	case err != nil:
		return err
	case office.unreached != nil:
		return office.unreached
	}
	return a.callRemote(ctx, office.client, line)
}

func (a *app) callRemote(ctx context.Context, c *client.Client, line *callLine) error {
	args, err := line.arguments(a.stdin)
	if err != nil {
		return err
	}
	request := client.Request{Table: line.tool.table, Tool: line.tool.name, Args: args, Read: line.tool.read}
	switch from := line.options[optionUpload]; {
	case from == standardStream:
		request.Content = a.stdin
	case line.tool.uploads:
		file, err := openInput(from)
		if err != nil {
			return err
		}
		defer file.Close()
		request.Content = file
	}
	saveTo := cmp.Or(line.options[optionSave], standardStream)
	if line.tool.downloads && saveTo == standardStream && isTerminal(a.stdout) {
		return usage("a download is not written to a terminal: give --%s FILE, or redirect it", optionSave)
	}
	reply, err := c.Do(ctx, request)
	if err != nil {
		return err
	}
	if reply.Content != nil {
		defer reply.Content.Close()
	}
	if line.tool.downloads {
		if err := a.receive(reply.Content, saveTo); err != nil || saveTo == standardStream {
			return err
		}
	}
	return a.printResult(reply.Result, line.options[optionPrint])
}

func openInput(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, usage("%s is a folder", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, usage("%v", err)
	}
	return file, nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// receive writes a download. A file is replaced only by the whole of it.
func (a *app) receive(content io.Reader, path string) error {
	if content == nil {
		return errors.New("the reply has no stream")
	}
	if path == standardStream {
		_, err := io.Copy(a.stdout, content)
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; leave out --%s to write to standard output", path, optionSave)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	part, err := os.CreateTemp(filepath.Dir(path), ".officed-*.part")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	_, err = io.Copy(part, content)
	if err := cmp.Or(err, part.Sync(), part.Close()); err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	return os.Rename(part.Name(), path)
}

// printResult prints a result, or its member at a dotted path.
func (a *app) printResult(result jsontext.Value, path string) error {
	if path == "" {
		return writeJSON(a.stdout, result)
	}
	value := result
	for name := range strings.SplitSeq(path, ".") {
		if value = member(value, name); value == nil {
			// The result may hold a secret that is shown only once.
			return errors.Join(fmt.Errorf("the call succeeded, but its result has no %s", path), writeJSON(a.stdout, result))
		}
	}
	var plain string
	if value.Kind() != '"' || json.Unmarshal(value, &plain) != nil {
		return writeJSON(a.stdout, value)
	}
	if isTerminal(a.stdout) {
		plain = strings.TrimSuffix(text.ForTerminal(plain), "\n") + "\n"
	}
	_, err := io.WriteString(a.stdout, plain)
	return err
}

// member returns an object's member or a list's item, or nil.
func member(value jsontext.Value, name string) jsontext.Value {
	var object map[string]jsontext.Value
	if json.Unmarshal(value, &object) == nil {
		return object[name]
	}
	var list []jsontext.Value
	if i, err := strconv.Atoi(name); err == nil && json.Unmarshal(value, &list) == nil && i >= 0 && i < len(list) {
		return list[i]
	}
	return nil
}

func writeJSON(w io.Writer, value any) error {
	raw, err := json.Marshal(value, jsontext.WithIndent("  "))
	if err == nil {
		_, err = fmt.Fprintln(w, text.JSONForTerminal(string(raw)))
	}
	return err
}

// reportRefusal prints the failure of a remote call as the API's error JSON, if
// err is one. What the reply's headers hold is added where the caller needs it.
func (a *app) reportRefusal(err error) bool {
	failure, ok := errors.AsType[*client.Error](err)
	if !ok {
		return false
	}
	out := struct {
		Error      *client.Error `json:"error"`
		RequestID  string        `json:"requestId,omitzero"`
		RetryAfter float64       `json:"retryAfterSeconds,omitzero"`
	}{Error: failure, RetryAfter: failure.RetryAfter.Seconds()}
	if failure.Code == client.Internal || failure.Outcome == client.Uncertain {
		out.RequestID = failure.RequestID
	}
	return writeJSON(a.stderr, out) == nil
}
