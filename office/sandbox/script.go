package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
)

const (
	// policyDir is the policy's folder within an office's.
	policyDir = "policy"
	// maxScriptBytes bounds a script in it, as it does the policy's own files.
	maxScriptBytes = 1 << 20
)

var (
	interpreter = regexp.MustCompile(`^(python[\d.]*|node|bun|ruby|perl|php|(ba|da|z)?sh)$`)
	// noScript matches the options after which an interpreter takes code or a module.
	noScript = regexp.MustCompile(`^-[a-z]*[cm]$`)
	// scriptName matches what can only be meant as a file.
	scriptName   = regexp.MustCompile(`^[\w./-]+\.(py|sh|[cm]?js|ts|rb|pl|php)$`)
	absolutePath = regexp.MustCompile(`(?:^|[\s='"<>])(/[\w.@+/-]+)`)
)

// Resolve returns what starts the command in an agent's file, with its script
// found and shown. The error says where to put a program or a script that is missing.
func (b *Box) Resolve(args []string) (Command, error) {
	return b.host.resolve(b.spec, b.Places, args)
}

// CheckCommand returns what [Host.Open] or [Box.Resolve] would have against a command, and starts nothing.
func (h *Host) CheckCommand(spec Spec, args []string) error {
	_, err := h.resolve(spec, Places{}, args)
	return cmp.Or(h.permit(spec.Policy), err)
}

// scriptIn returns the index of the first operand of an interpreter, or else 0.
func scriptIn(args []string) int {
	if interpreter.MatchString(filepath.Base(args[0])) {
		for i := 1; i < len(args) && !noScript.MatchString(args[i]); i++ {
			if !strings.HasPrefix(args[i], "-") {
				return i
			}
		}
	}
	return 0
}

func (h *Host) resolve(spec Spec, places Places, args []string) (Command, error) {
	c, at := Command{Args: slices.Clone(args)}, scriptIn(args)
	script := filepath.Clean(args[at])
	if err := h.permitPath(args[0]); at > 0 && err != nil {
		return c, err
	}
	_, uninstalled := Locate(args[0])
	if at > 0 && uninstalled != nil || at == 0 && uninstalled == nil && script == args[0] && filepath.Base(script) == script {
		return c, uninstalled
	}
	isCustom := func(name string) bool {
		return slices.ContainsFunc(spec.Files, func(f File) bool { return f.Path == filepath.ToSlash(name) })
	}
	if isCustom(script) {
		return c, nil
	}
	// An admin may merge any file of the policy, and only an owner decides what runs outside a sandbox.
	if !spec.Policy.None {
		if content, err := h.policyScript(script); !errors.Is(err, fs.ErrNotExist) {
			name := path.Join(policyDir, filepath.Base(script))
			c.Args[at], c.Files = places.File(name), map[string][]byte{name: content}
			return c, err
		}
	}
	switch custom := filepath.Join("scripts", script); {
	case filepath.IsAbs(script):
		if err := cmp.Or(h.permitPath(args[0]), h.permitPath(script)); err != nil {
			return c, err
		}
		if at > 0 {
			c.Visible = []string{script}
		}
		if _, err := os.Stat(script); err == nil || !scriptName.MatchString(script) {
			return c, uninstalled
		}
	case isCustom(custom):
		c.Args[at] = custom
		return c, nil
	case h.mayHave(spec, script):
		if at == 0 {
			c.Args[0] = "." + string(filepath.Separator) + script
		}
		return c, nil
	case !scriptName.MatchString(script):
		return c, uninstalled
	}
	return c, missingScript(script, spec.Policy.None)
}

func missingScript(script string, unboxed bool) error {
	f, name := fault.New(fault.NotFound, "The script %s was not found.", filepath.Base(script)), filepath.Base(script)
	switch {
	case filepath.IsAbs(script):
		return f.Advise("Check its path under command in the agent's file.")
	case unboxed:
		return f.Advise("Name it by its full path, or store it as the custom file scripts/%s. With sandbox: none it is not sought in policy/.", name)
	}
	return f.Advise("Put it beside the agent's file in policy/agents/, store it as the custom file scripts/%s, or name it by its full path.", name)
}

// mayHave reports whether a name may lead to a file from the agent's working folder.
func (h *Host) mayHave(spec Spec, name string) bool {
	work, err := os.OpenRoot(h.Folder(spec.Agent, spec.Audience))
	if err == nil {
		defer work.Close()
		_, err = work.Stat(name)
	}
	return !errors.Is(err, fs.ErrNotExist)
}

// policyScript reads a script in the policy's folder: by its full path, from
// beside the agents' files, or from the top. It never gives the policy itself.
func (h *Host) policyScript(script string) ([]byte, error) {
	dir := filepath.Join(h.office, policyDir)
	names := []string{filepath.Join("agents", script), script}
	if filepath.IsAbs(script) {
		name, _ := filepath.Rel(dir, script)
		names = []string{name}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, name := range names {
		info, err := root.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || name[0] == '.' || filepath.Ext(name) == ".yaml" {
			continue
		}
		if info.Size() > maxScriptBytes {
			return nil, fault.New(fault.Invalid, "The script %s in policy/ is over 1 MiB.", filepath.Base(name)).Advise("Keep it outside the office's folder, and name it by its full path.")
		}
		content, err := root.ReadFile(name)
		return []byte(text.Unix(string(content))), err
	}
	return nil, fs.ErrNotExist
}

// Hint says what a resolved command that failed may have missed in its sandbox, or is empty.
// A file that is only an argument is not shown: read_paths alone widens a sandbox.
func (b *Box) Hint(args []string) string {
	if b.spec.Policy.None {
		return ""
	}
	at := scriptIn(args)
	needless := slices.Concat(systemDirs, b.spec.Policy.Paths, []string{"/dev", "/proc", "/sys", agentRoot, b.host.office, args[0], args[at]})
	for _, match := range absolutePath.FindAllStringSubmatch(strings.Join(args, " "), -1) {
		file := path.Clean(match[1])
		if _, err := os.Stat(file); err == nil && file != "/tmp" && file != "/" && !underAny(file, needless) && b.host.permitPath(file) == nil {
			return fmt.Sprintf("Its command names %s, which is outside its sandbox. To let it read that, add its path to read_paths in the agent's file.", path.Base(file))
		}
	}
	switch script := args[at]; {
	case underAny(script, []string{b.File(policyDir)}):
		return "Of policy/ it sees only its script. Store other files that it needs as custom files."
	case path.IsAbs(script) && !isSystem(script) && !underAny(script, b.spec.Policy.Paths):
		return fmt.Sprintf("It sees %s alone. If it needs the files beside that, add their folder to read_paths in the agent's file.", path.Base(script))
	}
	return ""
}
