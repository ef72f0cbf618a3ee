package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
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
	if len(data) > maxLocated || marks(data) > maxMarks/10 {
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
	return n, message + advice(string(text[ends[n-1]:ends[n]]), string(text[:ends[n]]))
}

// advice names a cause that an editor does not show, given the faulty line and
// the text up to its end.
func advice(line, upTo string) string {
	switch pasted := strings.LastIndex(upTo, "\u00a0"); {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "; remove the ``` lines"
	case pasted >= 0:
		return fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", 1+strings.Count(upTo[:pasted], "\n"))
	}
	return ""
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
