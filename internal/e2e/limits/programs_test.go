//go:build linux

package limits_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outcome is what a shell script leads a run to.
type outcome struct{ script, status, reason string }

// repeat is a command that writes a text again and again, for so many bytes.
func repeat(text string, size int) string {
	return fmt.Sprintf("yes '%s' | tr -d '\\n' | head -c %d", text, size)
}

// newSandboxOffice finds no program but bubblewrap, and those put in bin.
func newSandboxOffice(t *testing.T) (o *office, bin string) {
	o, bin = newOffice(t), t.TempDir()
	bwrap, err := exec.LookPath("bwrap")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(bwrap, filepath.Join(bin, "bwrap")))
	o.Env = []string{"PATH=" + bin}
	return o, bin
}

// expect starts four of ada's runs at once.
func (o *office) expect(want outcome) {
	var ids []string
	for range 4 {
		ids = append(ids, o.must("human/agent_chat", args{"slug": "ada", "message": "hi", "new_thread": true}).Get("run_id").String())
	}
	for _, id := range ids {
		run := o.must("human/run_get", args{"id": id, "wait_seconds": 50})
		assert.Equal(o.t, want.status, run.Get("status").String(), run.Get("reason").String())
		assert.Contains(o.t, run.Get("reason").String(), want.reason)
	}
}

func TestAProgramsOutputEndsOnlyItsRun(t *testing.T) {
	for name, c := range map[string]outcome{
		"the longest reply": {repeat("a", 128*kib), "succeeded", ""},
		"an endless reply":  {"yes", "killed", "128 KiB"},
		"the most errors":   {repeat("a", 64*mib) + " >&2; echo ok", "succeeded", ""},
		"endless errors":    {"yes >&2", "killed", "standard error"},
	} {
		t.Run(name, func(t *testing.T) {
			o, _ := newSandboxOffice(t)
			o.write("agents/ada.yaml", fmt.Sprintf("name: Ada\nrole: all\ndepartment: eng\nruntime: command\ncommand: [/bin/sh, -c, %q]\n", "PATH=/usr/bin:/bin; "+c.script))
			o.serve().expect(c)
		})
	}
}

func TestACLIsOutputEndsOnlyItsRun(t *testing.T) {
	const (
		longest = 16*mib - 1000
		result  = `echo '{"type":"result","subtype":"success","result":"ok"}'`
	)
	line := func(start, item, end string) string {
		return fmt.Sprintf("printf '%s'; %s; echo '%s'; ", start, repeat(item, longest-longest%len(item)), end)
	}
	for name, c := range map[string]outcome{
		"the longest text":    {line(`{"type":"assistant","message":{"content":[{"type":"text","text":"`, "a", `"}]}}`) + result, "succeeded", ""},
		"the most blocks":     {line(`{"type":"assistant","message":{"content":[`, "{},", `{}]}}`) + result, "succeeded", ""},
		"the longest garbage": {line("", "a", "") + result, "succeeded", ""},
		"an endless line":     {"yes | tr -d '\\n'", "killed", "16 MiB"},
		"endless garbage":     {"yes", "killed", "10000 lines"},
		"endless text":        {"while :; do " + line(`{"type":"assistant","message":{"content":[{"type":"text","text":"`, "a", `"}]}}`) + "done", "killed", "standard output"},
	} {
		t.Run(name, func(t *testing.T) {
			o, bin := newSandboxOffice(t)
			require.NoError(t, os.WriteFile(filepath.Join(bin, "claude"), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+c.script+"\n"), 0o700))
			o.write("office.yaml", fmt.Sprintf("name: A\nproviders: {local: {api: anthropic, base_url: %q, prices: {m: {input: 0, output: 0}}}}\n",
				plain(flood(t, "application/json", "", " "))))
			o.write("agents/ada.yaml", "name: Ada\nrole: all\ndepartment: eng\nruntime: claude-code\nmodel: local/m\n")
			o.serve().expect(c)
		})
	}
}
