package yamlfile

import (
	"regexp"
	"strconv"
)

var parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// syntaxProblem turns the parser's error into a line and a message.
func syntaxProblem(err error, _ []byte) (line int, message string) {
	m := parserMessage.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(m[1])
	return max(line, 1), "not valid YAML: " + m[2]
}
