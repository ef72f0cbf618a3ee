package files

import (
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
)

func checkName(name string) error {
	var rule string
	switch {
	case !utf8.ValidString(name):
		rule = "must be valid UTF-8"
	case name == "" || len(name) > maxName:
		return fault.New(fault.Invalid, "name: must have 1 to %d bytes", maxName)
	case strings.ContainsAny(name, `/\`):
		return fault.New(fault.Invalid, "name: cannot hold a slash or a backslash").Advise("Create the folder, and give its id beside the name.")
	case strings.ContainsFunc(name, text.BreaksLine):
		rule = "cannot hold NUL, a line break or another control character"
	case name == "." || name == "..":
		rule = `cannot be "." or ".."`
	case strings.TrimSpace(name) != name:
		rule = "cannot start or end with white space"
	default:
		return nil
	}
	return fault.New(fault.Invalid, "name: %s", rule)
}

// nameKey is equal for names that differ only in case, or in how an accent is encoded.
func nameKey(name string) string { return norm.NFC.String(cases.Fold().String(norm.NFD.String(name))) }

const maxContentType = 255

// cleanType returns a media type in its usual spelling.
func cleanType(contentType string) (string, error) {
	media, params, err := mime.ParseMediaType(contentType)
	clean := mime.FormatMediaType(media, params)
	if err != nil || !strings.Contains(clean, "/") || len(clean) > maxContentType {
		return "", fault.New(fault.Invalid, "the content type must be a media type such as text/plain, of at most %d bytes", maxContentType)
	}
	return clean, nil
}
