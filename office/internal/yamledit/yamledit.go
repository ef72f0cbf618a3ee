// Package yamledit changes one part of a YAML file that people also edit by
// hand. The rest keeps its comments, blank lines and alignment.
//
// Values pass through the YAML encoder, so text stays text.
package yamledit

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/office/policy"
)

// ErrTangled means that anchors and aliases tie the part to the rest of the file.
var ErrTangled = errors.New("the file's YAML anchors tie this part to others")

// Pair sets a key. A nil value removes it. A value that is a []Pair is a mapping.
type Pair struct {
	Key   string
	Value any
}

// Set sets keys at the top of a file, which may be empty.
func Set(data []byte, pairs ...Pair) (_ []byte, err error) {
	for _, p := range pairs {
		data, err = edit(data, func(f *file) error { return f.set(f.root, p, len(f.lines)) })
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// SetInItem sets keys in one item, counted from 0, of a list at the top of a file.
func SetInItem(data []byte, list List, item int, pairs ...Pair) ([]byte, error) {
	return list.around(data, item, func(data []byte, item int) ([]byte, error) { return setInItem(data, list.Key, item, pairs) })
}

func setInItem(data []byte, list string, item int, pairs []Pair) (_ []byte, err error) {
	for _, p := range pairs {
		data, err = editList(data, list, func(f *file, items *yaml.Node, end int) error {
			mapping := items.Content[item]
			if end = endOf(items, item+1, end); mapping.Style&yaml.FlowStyle == 0 {
				return f.set(mapping, p, end)
			}
			err := f.set(mapping, p, end)
			f.plan(items, mapping.Line-1, end, mapping)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// AppendItem adds a mapping to a list at the top of a file.
func AppendItem(data []byte, list List, pairs ...Pair) ([]byte, error) {
	return list.around(data, len(list.Lines)-1, func(data []byte, _ int) ([]byte, error) { return appendItem(data, list.Key, pairs) })
}

func appendItem(data []byte, list string, pairs []Pair) ([]byte, error) {
	return editList(data, list, func(f *file, items *yaml.Node, end int) error {
		item, err := encode(pairs)
		if err != nil {
			return err
		}
		item.Style, end = 0, f.trim(items.Line-1, end)
		items.Content = append(items.Content, item)
		f.plan(items, end, end, item)
		return nil
	})
}

// RemoveItem removes one item, counted from 0, from a list at the top of a file.
func RemoveItem(data []byte, list List, item int) ([]byte, error) {
	return list.around(data, item, func(data []byte, item int) ([]byte, error) { return removeItem(data, list.Key, item) })
}

func removeItem(data []byte, list string, item int) ([]byte, error) {
	return editList(data, list, func(f *file, items *yaml.Node, end int) error {
		f.plan(items, items.Content[item].Line-1, endOf(items, item+1, end))
		items.Content = slices.Delete(items.Content, item, item+1)
		return nil
	})
}

// file is edited twice over: as a tree, which is always right but loses the
// layout, and by replacing a few lines, which is used if it means the same.
type file struct {
	doc   yaml.Node
	root  *yaml.Node
	lines []string
	// The lines from start up to end, counted from 0, give way to part.
	start, end, indent int
	part               *yaml.Node
}

func edit(data []byte, change func(*file) error) ([]byte, error) {
	text, err := policy.Text(data)
	if err != nil {
		return nil, err
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	f := &file{lines: slices.Collect(strings.Lines(text))}
	if err := yamlfile.Unmarshal([]byte(text), &f.doc); err != nil {
		return nil, err
	}
	if len(f.doc.Content) == 0 {
		f.doc = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode, Column: 1}}}
	}
	f.root = f.doc.Content[0]
	if err := change(f); err != nil {
		return nil, err
	}
	edited, err := f.result()
	if bytes.Contains(data, []byte("\r\n")) {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	return []byte(edited), err
}

func editList(data []byte, list string, change func(f *file, items *yaml.Node, end int) error) ([]byte, error) {
	return edit(data, func(f *file) error {
		i := keyAt(f.root, list)
		if i < 0 || f.root.Content[i+1].Kind != yaml.SequenceNode {
			return ErrTangled
		}
		return change(f, f.root.Content[i+1], endOf(f.root, i+2, len(f.lines)))
	})
}

func keyAt(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// endOf is the line on which a parent's next child starts, or else the parent's end.
func endOf(parent *yaml.Node, next, end int) int {
	if next < len(parent.Content) {
		return parent.Content[next].Line - 1
	}
	return end
}

// set changes one key of a mapping that ends before a line.
func (f *file) set(mapping *yaml.Node, p Pair, end int) error {
	if mapping.Kind != yaml.MappingNode {
		return ErrTangled
	}
	i := keyAt(mapping, p.Key)
	if p.Value == nil {
		if i >= 0 {
			f.plan(mapping, mapping.Content[i].Line-1, endOf(mapping, i+2, end))
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
		}
		return nil
	}
	pair, err := encode([]Pair{p})
	if err != nil {
		return err
	}
	if i < 0 {
		end = f.trim(0, end)
		mapping.Content = append(mapping.Content, pair.Content...)
		f.plan(mapping, end, end, pair.Content...)
		return nil
	}
	key, old, value := mapping.Content[i], mapping.Content[i+1], pair.Content[1]
	if value.LineComment = old.LineComment; key.LineComment != "" && value.Style == yaml.FlowStyle {
		key.LineComment, value.LineComment = "", key.LineComment
	}
	mapping.Content[i+1] = value
	f.plan(mapping, key.Line-1, endOf(mapping, i+2, end), key, value)
	return nil
}

// trim moves the end of a range back over the comments and blank lines that follow its content.
func (f *file) trim(start, end int) int {
	// YAML also counts a few Unicode characters as line ends, so its lines may run past ours.
	for end = min(end, len(f.lines)); end > start; end-- {
		if line := strings.TrimSpace(f.lines[end-1]); line != "" && line[0] != '#' {
			break
		}
	}
	return end
}

// plan notes that some children of a parent take the place of a range of lines.
func (f *file) plan(parent *yaml.Node, start, end int, children ...*yaml.Node) {
	start = min(start, len(f.lines))
	f.start, f.end, f.indent = start, max(f.trim(start, end), start), parent.Column-1
	if f.part = nil; len(children) > 0 {
		f.part = &yaml.Node{Kind: parent.Kind, Content: children}
	}
}

func (f *file) result() (string, error) {
	whole, err := render(&f.doc)
	var want, got any
	if err != nil || yaml.Unmarshal([]byte(whole), &want) != nil {
		return "", ErrTangled
	}
	var part []string
	if f.part != nil {
		// The comments around the part are among the lines that stay.
		for _, child := range f.part.Content {
			child.HeadComment, child.FootComment = "", ""
		}
		text, err := render(f.part)
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(text) {
			part = append(part, strings.Repeat(" ", f.indent)+line)
		}
		if f.start < f.end {
			// The first key of a list's item shares its line with the dash.
			part[0] = f.lines[f.start][:min(f.indent, len(f.lines[f.start]))] + part[0][f.indent:]
		}
	}
	spliced := strings.Join(slices.Concat(f.lines[:f.start], part, f.lines[f.end:]), "")
	if yamlfile.Unmarshal([]byte(spliced), &got) == nil && reflect.DeepEqual(want, got) {
		return spliced, nil
	}
	return whole, nil
}

func render(n *yaml.Node) (string, error) {
	var text strings.Builder
	enc := yaml.NewEncoder(&text)
	enc.SetIndent(2)
	err := errors.Join(enc.Encode(n), enc.Close())
	return text.String(), err
}

// encode writes mappings, and lists of plain values, on one line.
func encode(value any) (*yaml.Node, error) {
	n := &yaml.Node{Style: yaml.FlowStyle}
	var children []any
	switch v := value.(type) {
	case string:
		return text(v), nil
	case []Pair:
		n.Kind = yaml.MappingNode
		for _, p := range v {
			if p.Value != nil {
				children = append(children, p.Key, p.Value)
			}
		}
	case []string:
		n.Kind = yaml.SequenceNode
		for _, s := range v {
			children = append(children, s)
		}
	case []any:
		n.Kind, children = yaml.SequenceNode, v
	default:
		return n, n.Encode(value)
	}
	for _, c := range children {
		child, err := encode(c)
		if err != nil {
			return nil, err
		}
		if n.Content = append(n.Content, child); n.Kind == yaml.SequenceNode && child.Kind != yaml.ScalarNode {
			n.Style = 0
		}
	}
	return n, nil
}

// text lets the encoder choose a string's style only where it reads back the same.
func text(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	var back map[string]any
	written, err := render(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "k"}, n}})
	if err != nil || yaml.Unmarshal([]byte(written), &back) != nil || back["k"] != s || s == "<<" || strings.HasSuffix(s, "\n") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
