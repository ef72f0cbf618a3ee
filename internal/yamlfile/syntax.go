package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLocated is the largest file that is parsed again and again to place a
// syntax error. A larger one gets the parser's own line.
const maxLocated = 1 << 20

var parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// syntaxProblem turns the parser's error into a line and a message.
//
// The parser names the start of the enclosing block, which can be pages above
// the mistake, or no line at all. The mistake is on the last line of the
// shortest start of the file that fails in the same way.
func syntaxProblem(err error, data []byte) (line int, message string) {
	m := parserMessage.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(m[1])
	message = "not valid YAML: " + m[2]
	fails := func(text []byte) bool { return syntaxError(text) == err.Error() }
	if strings.Contains(m[2], "UTF-8") {
		fails = func(text []byte) bool { return !utf8.Valid(text) }
		message += "; save the file as UTF-8"
	}
	if len(data) > maxLocated {
		return line, message
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	ends := []int{0} // ends[n] is where line n ends
	for l := range bytes.Lines(text) {
		ends = append(ends, ends[len(ends)-1]+len(l))
	}
	n := sort.Search(len(ends), func(n int) bool { return fails(text[:ends[n]]) })
	if n == len(ends) || bytes.Count(text, []byte("\r")) > len(ends) { // lines that end in a bare CR
		return line, message
	}
	l := text[ends[n-1]:ends[n]]
	if indent := l[:len(l)-len(bytes.TrimLeft(l, " \t"))]; bytes.ContainsRune(indent, '\t') {
		message += "; indent with spaces, not tabs"
	}
	return n, message
}

// syntaxError returns the parser's first complaint, or "".
func syntaxError(data []byte) string {
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		if err := dec.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			return err.Error()
		}
	}
}
