package policy

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
	"weak"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/perms"
)

// MaxFileSize is the size in bytes of the largest file other than access.yaml.
const MaxFileSize = 1 << 20

// Parse reads a whole policy. If the files are at fault, the error is [Problems].
func Parse(files Files, o Options) (*Policy, error) {
	empty, err := newPolicy(o)
	if err != nil {
		return nil, err
	}
	all := Files{OfficeFile: nil, AccessFile: nil}
	maps.Copy(all, files)
	return empty.whole(empty.readAll(all))
}

// whole builds on p with all of docs, or fails.
func (p *Policy) whole(docs map[string]*doc) (*Policy, error) {
	next, mismatches := p.build(docs)
	problems := problemsOf(docs)
	for _, m := range mismatches {
		// What follows from a broken file is not worth a line of its own.
		if !slices.ContainsFunc(m.causes, func(file string) bool { return docs[file] != nil && len(docs[file].problems) > 0 }) {
			problems = append(problems, m.Problem)
		}
	}
	if len(problems) > 0 {
		return nil, sorted(problems)
	}
	return next, nil
}

// lastMade holds the latest result of [Policy.With], as a proposal asks for the
// same one when it is filed, judged and loaded. The pointer is weak, or an old
// policy would keep all later ones in memory.
type lastMade = atomic.Pointer[weak.Pointer[Policy]]

// With returns the policy after some files change, and reads only those. A
// change that is invalid, or that would make another file so, is left out and
// explained. With returns p itself if no change is left.
func (p *Policy) With(changes Files) (*Policy, Problems) {
	changes = maps.Clone(changes)
	maps.DeleteFunc(changes, func(file string, data []byte) bool { return Same(data, p.File(file)) })
	if last := p.lastMade.Load(); last != nil {
		if next := last.Value(); next != nil && maps.EqualFunc(p.Changes(next), changes, Same) {
			return next, nil
		}
	}
	docs := p.readAll(changes)
	problems := problemsOf(docs)
	for file, d := range maps.Clone(docs) {
		if len(d.problems) > 0 {
			delete(docs, file)
			// Renaming ada.yaml to Ada.yml must not retire ada.
			if meant := meantFile(file); docs[meant] != nil && docs[meant].data == nil {
				delete(docs, meant)
			}
		}
	}
	next, mismatches := p.fit(docs)
	if next != p {
		p.lastMade.Store(new(weak.Make(next)))
	}
	return next, sorted(append(problems, mismatches...))
}

// fit builds on p with as many of docs as fit together.
func (p *Policy) fit(docs map[string]*doc) (next *Policy, problems Problems) {
	agents, shared := map[string]*doc{}, false // what was left out
	for next = p; len(docs) > 0; {
		candidate, mismatches := p.build(docs)
		if len(mismatches) == 0 {
			next = candidate
			break
		}
		rest := maps.Clone(docs)
		for _, m := range mismatches {
			problems = append(problems, m.Problem)
			i := slices.IndexFunc(m.causes, func(file string) bool { return docs[file] != nil })
			if i < 0 {
				continue
			}
			culprit := m.causes[i]
			if delete(rest, culprit); strings.HasPrefix(culprit, AgentsDir+"/") {
				agents[culprit] = docs[culprit]
			} else {
				shared = true
			}
		}
		if len(rest) == len(docs) {
			break
		}
		docs = rest
	}
	// An agent may have been blamed for a change to its template that is now left out as well.
	if shared && len(agents) > 0 {
		next, more := next.fit(agents)
		return next, append(problems, more...)
	}
	return next, problems
}

// Same reports whether two files are alike, where nil is no file.
func Same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

func newPolicy(o Options) (*Policy, error) {
	v, err := newVocabulary(o)
	return &Policy{Office: newOffice(), vocabulary: v, templates: map[string]*Template{}, skills: map[string]string{}}, err
}

// doc is one file, read on its own. At most one of its parts is set.
type doc struct {
	data     []byte // nil if the file is gone
	problems Problems
	office   *Office
	access   *perms.Policy
	template *Template
	agent    *layer
	skill    string
}

func (p *Policy) readAll(files Files) map[string]*doc {
	names := slices.Collect(maps.Keys(files))
	docs := make([]*doc, len(names))
	// access.yaml can take as long as thousands of the others, so it goes first.
	if i := slices.Index(names, AccessFile); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	var wg sync.WaitGroup
	var taken atomic.Int64
	for range min(runtime.GOMAXPROCS(0), len(names)) {
		wg.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(names)); i = taken.Add(1) - 1 {
				docs[i] = p.read(names[i], files[names[i]])
			}
		})
	}
	wg.Wait()
	byName := make(map[string]*doc, len(names))
	for i, name := range names {
		byName[name] = docs[i]
	}
	return byName
}

func (p *Policy) read(file string, data []byte) *doc {
	d := &doc{data: data}
	dir, id := Locate(file)
	var err error
	switch {
	case data == nil && dir == "":
		err = errors.New("the file is missing")
	case data == nil:
	case !ValidFile(file):
		err = misnamed(file)
	case file == AccessFile:
		d.access, err = p.readAccess(data)
	case len(data) > MaxFileSize:
		err = errors.New("the file is larger than 1 MiB")
	case file == OfficeFile:
		d.office = new(newOffice())
		err = yamlfile.Read(file, data, func(root value) { officeMapping.read(d.office, root) })
	case dir == AgentsDir:
		d.agent = &layer{file: file}
		err = yamlfile.Read(file, data, func(root value) { agentMapping.read(d.agent, root) })
	case dir == RolesDir:
		d.template, err = p.readTemplate(id, data)
	default:
		d.skill, err = Text(data)
		d.skill = strings.TrimSpace(d.skill)
	}
	if err != nil && !errors.As(err, &d.problems) {
		d.problems = Problems{{File: Printable(file), Message: err.Error()}}
	}
	return d
}

// Printable returns a file's path as it is, or quoted if it could disturb a terminal.
func Printable(file string) string {
	if ValidName(file) {
		return file
	}
	return yamlfile.Quote(file)
}

// meantFile is the correct spelling of a misnamed file, or "".
func meantFile(file string) string {
	dir, id := Locate(file)
	for _, spell := range []func(string) string{AgentFile, templateFile, SkillFile} {
		if meant := spell(Slug(id)); ValidFile(meant) && strings.HasPrefix(meant, dir+"/") {
			return meant
		}
	}
	return ""
}

func misnamed(file string) error {
	if meant := meantFile(file); meant != "" {
		return errors.New("the file's name is not a slug with the right ending; rename it to " + meant + ", or remove it")
	}
	return errors.New("the file's name " + SlugRule)
}

func (p *Policy) readAccess(data []byte) (access *perms.Policy, err error) {
	if p.written == nil {
		access, err = p.catalog.Parse(AccessFile, data)
	} else {
		access, err = p.written.Reparse(p.File(AccessFile), data)
	}
	if err == nil && len(ownersIn(access)) == 0 {
		err = Problems{{File: AccessFile, Line: 1,
			Message: "one person who is not disabled must have the role owner, with no scope and no end"}}
	}
	return access, err
}

func ownersIn(access *perms.Policy) []string {
	var owners []string
	for s := range access.All() {
		lasting := func(g perms.Grant) bool { return g.Role == Owner && g.Scope.IsZero() && g.Live(time.Time{}) }
		if !s.Disabled && slices.ContainsFunc(s.Grants, lasting) {
			owners = append(owners, s.ID)
		}
	}
	return owners
}

func (v *vocabulary) readTemplate(id string, data []byte) (*Template, error) {
	t := &Template{ID: id, Name: id, layer: layer{file: templateFile(id)}}
	err := yamlfile.Read(t.layer.file, data, func(root value) {
		fields := templateMapping.read(t, root)
		t.Capabilities = readSet(fields.Get("capabilities"), v.readCapability)
		if len(root.Entries()) == 0 {
			fields.Require("charter")
		}
	})
	t.all = union(t.Capabilities, v.baseline)
	return t, err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text returns a file as UTF-8, with plain line ends and no byte order mark.
func Text(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("the file is not text; save it as UTF-8")
	}
	return lineEnds.Replace(string(data)), nil
}

func problemsOf(docs map[string]*doc) (problems Problems) {
	for _, d := range docs {
		problems = append(problems, d.problems...)
	}
	return problems
}

func sorted(problems Problems) Problems {
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}
