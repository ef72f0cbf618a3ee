package yamlfile

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

var (
	dayLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006",
	}
	instantLayouts = func() (layouts []string) {
		for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04"} {
			for _, zone := range []string{"Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " Z07", " UTC", ""} {
				layouts = append(layouts, "2006-1-2"+clock+zone)
			}
		}
		return layouts
	}()
	yearLast = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b`)
)

// ParseDeadline returns the first instant at which something that lasts until
// text is over. A day lasts to its end, and UTC stands in for a missing zone.
// The error completes a sentence that starts with the text.
func ParseDeadline(text string) (time.Time, error) {
	text = strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(text, ", ", " ")), " "))
	t, ok := parseAny(dayLayouts, text)
	if ok {
		t = t.AddDate(0, 0, 1)
	} else {
		t, ok = parseAny(instantLayouts, text)
	}
	switch {
	case !ok && yearLast.MatchString(text):
		return time.Time{}, errors.New("does not say which number is the month; write year-month-day, as in 2027-06-30")
	case !ok:
		return time.Time{}, errors.New("is not a day such as 2027-06-30 or a time such as 2027-06-30T17:00:00Z")
	case t.Year() < 1970 || t.Year() > 9999:
		// The zero time means "never" to callers, and JSON cannot hold year 10000.
		return time.Time{}, errors.New("must end between the years 1970 and 9999; leave it out for no end")
	}
	return t, nil
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}

// Deadline reads a day or a time as [ParseDeadline] does.
func (v Value) Deadline() time.Time {
	s, ok := v.Scalar("a day such as 2027-06-30")
	if !ok {
		return time.Time{}
	}
	t, err := ParseDeadline(s)
	if err != nil {
		v.Errorf("%s: %s %v", v.name, Quote(s), err)
	}
	return t
}
