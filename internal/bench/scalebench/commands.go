package scalebench

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/officed/officed/internal/forgetest"
)

// buildProgram builds the real officed into a folder.
func buildProgram(dir string) (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/officed/officed").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	program := filepath.Join(dir, "officed")
	build := exec.Command("go", "build", "-C", strings.TrimSpace(string(root)), "-o", program, "./cmd/officed")
	build.Stderr = os.Stderr
	return program, build.Run()
}

// head keeps the start of a long output.
type head struct{ kept []byte }

func (h *head) Write(p []byte) (int, error) {
	h.kept = append(h.kept, p[:min(len(p), 1<<16-len(h.kept))]...)
	return len(p), nil
}

// lasting are the commands that run until they are interrupted, each with what it prints once it is ready.
var lasting = map[string]string{"serve": "serving", "follow": `"seq"`}

// command readies a run of the program, which finds no other on its PATH.
func (b *bench) command(o *office, args []string) (action, error) {
	cmd := exec.Command(b.program, args...)
	cmd.Env = []string{"PATH=" + b.tmp, "HOME=" + b.tmp, "OFFICED_DIR=" + o.dir, "OFFICED_BACKUP_PASSPHRASE=only for the benchmark"}
	cmd.Stdin = strings.NewReader(forgetest.Token) // for any command that reads a key
	if args[0] == "call" {
		token, err := o.token("human", owner)
		if err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, "OFFICED_URL="+o.Office.URL, "OFFICED_TOKEN="+token)
	}
	if i := slices.IndexFunc(args, func(word string) bool { return lasting[word] != "" }); i >= 0 {
		return func() ([]byte, error) { return nil, runUntil(cmd, lasting[args[i]]) }, nil
	}
	return func() ([]byte, error) {
		var stdout, stderr head
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		if err := cmd.Run(); err != nil {
			return nil, fmt.Errorf("%w: %.400s%.1000s", err, stderr.kept, stdout.kept)
		}
		return stdout.kept, nil
	}, nil
}

// runUntil interrupts a command once it has printed some text, and waits for its end.
func runUntil(cmd *exec.Cmd, ready string) error {
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return err
	}
	var last string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if last = lines.Text(); strings.Contains(last, ready) {
			_ = cmd.Process.Signal(os.Interrupt) // it may have ended by itself
			_, err := io.Copy(io.Discard, output)
			return errors.Join(err, cmd.Wait())
		}
	}
	return errors.Join(fmt.Errorf("it ended with: %s", last), cmd.Wait())
}

// commandsUnder asks the program for the commands below some words, as its help lists them.
func (b *bench) commandsUnder(words ...string) (names []string, err error) {
	cmd := exec.Command(b.program, append(words, "--help")...)
	cmd.Env = []string{}
	help, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	_, list, isGroup := bytes.Cut(help, []byte("Available Commands:\n"))
	if !isGroup {
		return []string{"officed " + strings.Join(words, " ")}, nil
	}
	list, _, _ = bytes.Cut(list, []byte("\n\n"))
	for line := range strings.Lines(string(list)) {
		below, err := b.commandsUnder(append(slices.Clip(words), strings.Fields(line)[0])...)
		if err != nil {
			return nil, err
		}
		names = append(names, below...)
	}
	return names, nil
}
