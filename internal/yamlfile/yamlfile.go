// Package yamlfile is the strict reader of every policy file.
//
// [Read] hands the file's root to a function that takes it apart. An accessor
// that meets the wrong thing records a [Problem] with its line and returns the
// zero value, so decoding needs no error checks and reports all that is wrong:
//
//	err := yamlfile.Read("agents/ada.yaml", data, func(root yamlfile.Value) {
//		f := root.Fields("name", "repos", "paused")
//		a.Name = f.Require("name").Text()
//		a.Repos = f.Get("repos").Texts()
//		a.Paused = f.Get("paused").Bool()
//	})
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxSize is the size in bytes of the largest file that is read.
	MaxSize = 32 << 20
	// maxMarks bounds a file's keys and items, each of which takes the parser
	// 200 to 400 bytes, however short it is.
	maxMarks = 1_000_000
	// maxDepth bounds nesting, aliases followed.
	maxDepth = 32
	// Aliases may bring a file to this many values a byte, and spareValues more.
	valuesPerByte = 2
	spareValues   = 500_000
	// maxProblems bounds the problems that are listed for one file.
	maxProblems = 50
)

// Load reads the regular file at path, stopping just past [MaxSize] so that
// [Read] refuses an oversized one without its being held in memory.
func Load(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &os.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	buf := bytes.NewBuffer(make([]byte, 0, min(info.Size(), MaxSize)+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(f, MaxSize+1)); err != nil {
		return nil, err
	}
	return buf.Bytes(), nil
}

// Read parses one YAML document, in UTF-8 or in UTF-16 with a byte order mark,
// and calls decode with its root unless the document is malformed. An empty
// file reads as an empty mapping. The error is [Problems], in order of line.
func Read(filename string, data []byte, decode func(root Value)) error {
	r := &reader{filename: filename, budget: valuesPerByte*len(data) + spareValues}
	if root := r.parse(data); root != nil && r.inspect(root, 0) && len(r.problems) == 0 {
		decode(Value{r: r, node: resolve(root), name: "the file", line: root.Line})
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if r.unlisted {
		r.problems = append(r.problems, Problem{File: filename, Message: "there are more problems than these"})
	}
	return r.problems.Err()
}

// Unmarshal is [yaml.Unmarshal] for a file that [Read] has accepted, which may start with empty documents.
func Unmarshal(data []byte, into any) error {
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !isEmpty(&doc):
			return doc.Decode(into)
		}
	}
}

func isEmpty(doc *yaml.Node) bool { return len(doc.Content) == 0 || isNull(doc.Content[0]) }

type reader struct {
	filename string
	problems Problems
	unlisted bool // problems were found past maxProblems
	budget   int  // values that inspect may still visit
}

func (r *reader) errorf(line int, format string, args ...any) {
	if len(r.problems) == maxProblems {
		r.unlisted = true
		return
	}
	// An aliased value is decoded once for each use.
	if p := (Problem{r.filename, line, fmt.Sprintf(format, args...)}); !slices.Contains(r.problems, p) {
		r.problems = append(r.problems, p)
	}
}

// parse returns the root of the only document that has content, or nil after
// recording why there is none to decode.
func (r *reader) parse(data []byte) *yaml.Node {
	if len(data) > MaxSize {
		r.errorf(0, "the file is larger than %d MiB", MaxSize>>20)
		return nil
	}
	if marks(data) > maxMarks {
		r.errorf(0, "the file has more than 1,000,000 keys and items")
		return nil
	}
	var root *yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return cmp.Or(root, &yaml.Node{Kind: yaml.MappingNode, Line: 1})
		case err != nil:
			line, message := syntaxProblem(err, data)
			r.errorf(line, "%s", message)
			return nil
		case isEmpty(&doc):
		case root != nil:
			r.errorf(doc.Line, "a second document starts here; remove the --- line and keep one")
			return nil
		default:
			root = doc.Content[0]
		}
	}
}

// marks counts the punctuation that can begin a key or an item. The parser builds
// a whole tree before anything can be counted in it, so text and comments count too.
func marks(data []byte) (n int) {
	for i, c := range data {
		switch c {
		case ',', ':', '[', '{', '?':
			n++
		case '-':
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] >= utf8.RuneSelf {
				n++
			}
		}
	}
	return n
}

// inspect records what no file may hold, and reports whether the file is
// within the limits. It follows aliases, so that decoding is bounded too.
func (r *reader) inspect(n *yaml.Node, depth int) bool {
	if depth > maxDepth {
		r.errorf(n.Line, "values are nested more than %d deep", maxDepth)
		return false
	}
	line := n.Line
	n = resolve(n)
	if r.budget -= 1 + len(n.Value)/16; r.budget < 0 {
		r.errorf(line, "aliases make the file too large; write the values out")
		return false
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" {
		r.errorf(n.Line, "the tag %s is not supported; put text that starts with ! in quotes", Quote(n.Tag))
	}
	if n.Kind == yaml.MappingNode {
		r.inspectKeys(n)
	}
	for _, child := range n.Content {
		if !r.inspect(child, depth+1) {
			return false
		}
	}
	return true
}

func (r *reader) inspectKeys(n *yaml.Node) {
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, line := resolve(pair[0]), pair[0].Line
		if first, twice := seen[key.Value]; key.Kind != yaml.ScalarNode {
			r.errorf(line, "a key must be plain text")
		} else if twice {
			r.errorf(line, "the key %s is already on line %d", Quote(key.Value), first)
		} else {
			seen[key.Value] = line
		}
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
