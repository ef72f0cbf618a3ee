package sandbox

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
)

// systemDirs are visible in every sandbox, where the machine has them.
var systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"}

// localData lies in the system's folders, but belongs to the machine's services.
var localData = []string{"/usr/local/etc", "/usr/local/var"}

// Program is an installed program.
type Program struct {
	// Path is the same inside a sandbox and outside.
	Path string
	// visible is what it needs beside the system's folders, and bins where its interpreter is.
	visible, bins []string
}

// Locate finds a program by its absolute path, or by name on the daemon's PATH,
// and does not start it. Any other path is left to be found in the working folder.
func Locate(name string) (Program, error) {
	if !filepath.IsAbs(name) && filepath.Base(name) != name {
		return Program{Path: name}, nil
	}
	found, err := exec.LookPath(name)
	if err != nil {
		why := "is not installed"
		if errors.Is(err, os.ErrPermission) {
			why = "is not executable"
		}
		return Program{}, fault.New(fault.NotFound, "The program %s %s.", filepath.Base(name), why).
			Advise("Install it on the PATH of the office's daemon, or name it by its full path.")
	}
	p := Program{Path: found}
	p.add(found)
	if interpreter, err := exec.LookPath(interpreterOf(found)); err == nil {
		p.add(interpreter)
	}
	return p, nil
}

// add makes a file visible, with the installation that it cannot run without.
func (p *Program) add(file string) {
	target, err := filepath.EvalSymlinks(file)
	if err != nil || isSystem(file) && isSystem(target) {
		return
	}
	p.visible, p.bins = append(p.visible, file), append(p.bins, filepath.Dir(file))
	if before, _, ok := strings.Cut(target, "/node_modules/"); ok {
		p.visible = append(p.visible, before+"/node_modules")
	}
	// Some builds of Node.js keep themselves in shared libraries beside their bin.
	lib := filepath.Join(filepath.Dir(filepath.Dir(target)), "lib")
	if shared, _ := filepath.Glob(lib + "/libnode.so*"); len(shared) > 0 && filepath.Base(target) == "node" {
		p.visible = append(p.visible, lib)
	}
	if !strings.HasPrefix(filepath.Base(target), "python") {
		return
	}
	// The first may be a virtual environment, and the second is the Python that it was made from.
	for _, python := range []string{file, target} {
		prefix := filepath.Dir(filepath.Dir(python))
		for _, mark := range []string{"pyvenv.cfg", "include/python*"} {
			if found, _ := filepath.Glob(filepath.Join(prefix, mark)); len(found) > 0 {
				p.visible = append(p.visible, prefix+"/bin", prefix+"/lib", found[0])
			}
		}
	}
}

// interpreterOf returns the program that the first line of a script names, or "".
func interpreterOf(script string) string {
	f, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer f.Close()
	first, _ := bufio.NewReader(io.LimitReader(f, 256)).ReadString('\n')
	line, ok := strings.CutPrefix(first, "#!")
	for word := range strings.FieldsSeq(line) {
		if ok && filepath.Base(word) != "env" && word[0] != '-' && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
}

func isSystem(path string) bool { return underAny(path, systemDirs) }

// underAny reports whether a clean path is one of some folders, or lies in one.
func underAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") })
}

// searchPath returns the PATH of a sandbox: the program's own folders, those of
// the daemon's PATH that the policy makes visible, and the system's.
func searchPath(p Program, readable []string) string {
	dirs := slices.Clone(p.bins)
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if underAny(dir, readable) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(append(slices.Compact(dirs), "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"), ":")
}
