package yamlfile

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is one thing that is wrong with a file.
type Problem struct {
	File string `json:"file"`
	// Line counts from 1. It is 0 for a problem with the file as a whole.
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// String gives "file:line: message".
func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Problems is an error that prints one problem a line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Err returns ps as an error, or nil if it is empty.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

const maxQuoted = 80

// Quote makes text from a file short and safe enough to stand in a message.
func Quote(text string) string {
	if len(text) > maxQuoted {
		return strconv.Quote(strings.ToValidUTF8(text[:maxQuoted], "")) + "..."
	}
	return strconv.Quote(text)
}

// Suggest returns the end of a message about a word that is not among the
// known ones: the nearest if it looks like a slip, or else a short list of
// them all. It starts with "; ", or is empty.
func Suggest(word string, known []string) string {
	if len(word) <= maxQuoted {
		best, least := "", min(len(word)/3+1, 3)+1
		for _, k := range known {
			if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(k)); d < least {
				best, least = k, d
			}
		}
		if best != "" {
			return fmt.Sprintf("; did you mean %q?", best)
		}
	}
	if len(known) == 0 || len(known) > 16 {
		return ""
	}
	return "; use one of: " + strings.Join(known, ", ")
}
