package tasks

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/officed/officed/internal/address"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/yamlfile"
)

// The names of fields, in errors and entries.
const (
	fieldTitle       = "title"
	fieldDescription = "description"
	fieldCriteria    = "acceptanceCriteria"
	fieldPriority    = "priority"
	fieldLabels      = "labels"
	fieldDue         = "dueDate"
	fieldLink        = "link"
	fieldAssignee    = "agentId"
	fieldParent      = "parentId"
	fieldBlockers    = "blockedBy"
)

// maxLabel is in code points. The tools' inputs bound the other texts.
const maxLabel = 40

func invalid(field, rule string, args ...any) error {
	return fault.New(fault.Invalid, field+": "+rule, args...)
}

// oneLine drops what cannot be seen, and makes each run of white space one space.
func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\uFEFF' }), " ")
}

func cleanTitle(s string) (string, error) {
	if s = oneLine(s); s == "" {
		return "", invalid(fieldTitle, "must not be blank")
	}
	return s, nil
}

func cleanLabel(s string) string { return strings.ToLower(oneLine(s)) }

func cleanLabels(given []string) (labels []string, _ error) {
	for _, label := range given {
		label = cleanLabel(label)
		if utf8.RuneCountInString(label) > maxLabel || strings.Contains(label, ",") {
			return nil, invalid(fieldLabels, "must each have at most %d characters, and no comma", maxLabel)
		}
		if label != "" && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	return labels, nil
}

func cleanCriteria(given []string) (criteria []string, _ error) {
	for _, c := range given {
		if c = oneLine(c); c != "" {
			criteria = append(criteria, c)
		}
	}
	return criteria, nil
}

// cleanDue reads a day. Of a day with a time it keeps the day as written.
func cleanDue(s string) (string, error) {
	if s = oneLine(s); s == "" {
		return "", nil
	}
	end, err := yamlfile.ParseDeadline(s)
	if clock := strings.IndexAny(s, "Tt "); err == nil && clock > 0 && strings.Contains(s, ":") {
		end, err = yamlfile.ParseDeadline(s[:clock])
	}
	if err != nil {
		return "", invalid(fieldDue, "it %v", err)
	}
	return end.AddDate(0, 0, -1).Format(time.DateOnly), nil
}

func cleanLink(s string) (string, error) {
	if s = strings.TrimSpace(s); s == "" {
		return "", nil
	}
	if _, ok := address.Web(s); !ok || s != oneLine(s) {
		return "", invalid(fieldLink, "must be an http or https URL with no password in it")
	}
	return s, nil
}

// set puts a value that was given into a field, once it is cleaned.
func set[V any](field, given *V, clean func(V) (V, error)) (err error) {
	if given != nil {
		*field, err = clean(*given)
	}
	return err
}
