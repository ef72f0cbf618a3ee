package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/schema"
	"github.com/officed/officed/internal/yamlfile"
)

// The flags that are no field. A field of the same name would come first.
const (
	optionArgs   = "args-json"
	optionUpload = "upload-from"
	optionSave   = "save-to"
	optionPrint  = "print-field"
	// fileSuffix, after a flag, takes its value from a file.
	fileSuffix = "-file"
	// standardStream stands for standard input or output in the place of a file.
	standardStream = "-"
	// maxValue is the most that a value from a file may hold, as much as a request.
	maxValue = 4 << 20
)

var errHelp = errors.New("help was asked for")

// callLine is a command line that fits a tool. Making one reads no file.
type callLine struct {
	tool   remoteTool
	fields []field
	values []flagValue
	// options holds the flags that are no field, but for optionArgs.
	options map[string]string
}

// flagValue is one use of a field's flag.
type flagValue struct {
	field field
	// text is the value, or the path of the file that holds it.
	text   string
	inFile bool
}

// allArguments is the field of optionArgs.
var allArguments = field{Schema: &schema.Schema{Type: schema.Object}}

// parseCall reads flags as those of the first of some tools that they fit.
func parseCall(candidates []remoteTool, args []string) (_ *callLine, first error) {
	for _, tool := range candidates {
		line, err := newCallLine(tool)
		if err == nil {
			err = line.parse(args)
		}
		if err == nil || errors.Is(err, errHelp) {
			return line, err
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func newCallLine(tool remoteTool) (*callLine, error) {
	fields, err := tool.fields()
	return &callLine{tool: tool, fields: fields, options: map[string]string{}}, err
}

func (l *callLine) optionNames() []string {
	names := []string{optionPrint}
	if l.tool.uploads {
		names = append(names, optionUpload)
	}
	if l.tool.downloads {
		names = append(names, optionSave)
	}
	return names
}

func (l *callLine) flags() []string {
	var flags []string
	for _, f := range l.fields {
		flags = append(flags, "--"+f.flag())
	}
	for _, name := range append(l.optionNames(), optionArgs) {
		flags = append(flags, "--"+name)
	}
	return flags
}

// lookup finds the field that a flag sets.
func (l *callLine) lookup(flag string) (v flagValue, ok bool) {
	for _, name := range []string{flag, strings.TrimSuffix(flag, fileSuffix)} {
		for _, spell := range []func(field) string{field.spelling, field.flag} {
			if i := slices.IndexFunc(l.fields, func(f field) bool { return spell(f) == name }); i >= 0 {
				return flagValue{field: l.fields[i], inFile: name != flag}, true
			}
		}
		if name == optionArgs {
			return flagValue{field: allArguments, inFile: name != flag}, true
		}
	}
	return v, false
}

func (l *callLine) parse(args []string) error {
	for len(args) > 0 {
		if isHelp(args[0]) {
			return errHelp
		}
		flag, isFlag := strings.CutPrefix(args[0], "--")
		if !isFlag {
			return usage("%q is no flag: give each field as --FIELD VALUE", args[0])
		}
		flag, value, hasValue := strings.Cut(flag, "=")
		v, isField := l.lookup(flag)
		switch args = args[1:]; {
		case !isField && !slices.Contains(l.optionNames(), flag):
			return usage("%s has no flag --%s%s", l.tool.name, flag, yamlfile.Suggest("--"+flag, l.flags()))
		case hasValue:
		case isField && !v.inFile && v.field.Type == schema.Boolean && (len(args) == 0 || strings.HasPrefix(args[0], "-")):
			value = "true"
		case len(args) == 0:
			return usage("--%s needs a value", flag)
		default:
			value, args = args[0], args[1:]
		}
		if v.text = value; isField {
			l.values = append(l.values, v)
		} else if value == "" || l.options[flag] != "" {
			return usage("--%s takes one value, which is not empty", flag)
		} else {
			l.options[flag] = value
		}
	}
	return l.check()
}

func (l *callLine) check() error {
	readers, given := 0, map[string]bool{}
	if l.options[optionUpload] == standardStream {
		readers++
	}
	for _, v := range l.values {
		if v.inFile && v.text == standardStream {
			readers++
		}
		given[strings.Join(v.field.path[:min(1, len(v.field.path))], "")] = true
	}
	var missing []string
	for _, f := range l.fields {
		// What optionArgs holds is for the office to judge.
		if f.required && !given[f.spelling()] && !given[allArguments.spelling()] {
			missing = append(missing, "--"+f.flag())
		}
	}
	if l.tool.uploads && l.options[optionUpload] == "" {
		missing = append(missing, "--"+optionUpload)
	}
	switch {
	case missing != nil:
		return usage("%s needs %s", l.tool.name, strings.Join(missing, ", "))
	case readers > 1:
		return usage("only one flag can read standard input")
	case l.tool.downloads && l.options[optionPrint] != "" && cmp.Or(l.options[optionSave], standardStream) == standardStream:
		return usage("--%s needs --%s FILE, since the download takes standard output", optionPrint, optionSave)
	}
	return nil
}

// arguments returns the call's arguments. Strings and numbers stay as they were given.
func (l *callLine) arguments(stdin io.Reader) (map[string]any, error) {
	args := map[string]any{}
	for _, v := range l.values {
		value, err := v.decode(stdin)
		if err == nil {
			for _, name := range slices.Backward(v.field.path) {
				value = map[string]any{name: value}
			}
			_, err = merge(args, value)
		}
		if err != nil {
			return nil, usage("--%s: %v", cmp.Or(v.field.flag(), optionArgs), err)
		}
	}
	return args, nil
}

// merge joins objects by their members and lists end to end. It replaces nothing.
func merge(old, more any) (_ any, err error) {
	switch old := old.(type) {
	case nil:
		return more, nil
	case []any:
		if items, ok := more.([]any); ok {
			return append(old, items...), nil
		}
	case map[string]any:
		if members, ok := more.(map[string]any); ok {
			for name, value := range members {
				if old[name], err = merge(old[name], value); err != nil {
					return nil, err
				}
			}
			return old, nil
		}
	}
	return nil, errors.New("a value is given twice")
}

func (v flagValue) decode(stdin io.Reader) (_ any, err error) {
	if v.inFile {
		if v.text, err = readValue(v.text, stdin); err != nil {
			return nil, err
		}
	}
	if !utf8.ValidString(v.text) {
		return nil, errors.New("the value is not UTF-8")
	}
	return valueOf(v.field.Schema, v.text)
}

func readValue(path string, from io.Reader) (string, error) {
	if path != standardStream {
		file, err := openInput(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		from = file
	}
	raw, err := io.ReadAll(io.LimitReader(from, maxValue+1))
	if len(raw) > maxValue {
		return "", fmt.Errorf("the value is over %d bytes", maxValue)
	}
	return string(raw), err
}

// exactNumbers keeps a number's digits, which a float64 would round.
var exactNumbers = json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, value *any) error {
	if dec.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	raw, err := dec.ReadValue()
	*value = raw.Clone()
	return err
}))

// jsonKinds holds the tokens that a value of each type starts with.
var jsonKinds = map[schema.Type]string{schema.Integer: "0", schema.Number: "0", schema.Boolean: "tf", schema.Object: "{"}

// valueOf reads a flag's text as a value of a schema. For a list, the text is
// either a whole list in JSON or one item.
func valueOf(s *schema.Schema, text string) (value any, _ error) {
	if s.Type == schema.String {
		return text, nil
	}
	raw := jsontext.Value(strings.TrimPrefix(text, "\uFEFF"))
	err := json.Unmarshal(raw, &value, exactNumbers)
	kinds, strict := jsonKinds[s.Type]
	switch {
	case s.Type == schema.Array && (err != nil || raw.Kind() != '['):
		item, err := valueOf(s.Items, text)
		return []any{item}, err
	case err == nil && (!strict || strings.ContainsRune(kinds, rune(raw.Kind()))):
		return value, nil
	case !strict:
		return text, nil
	case s.Type == schema.Boolean:
		return nil, errors.New("the value must be true or false")
	case s.Type == schema.Object:
		return nil, errors.Join(errors.New("the value must be a JSON object"), err)
	}
	return nil, errors.New("the value must be a number")
}
