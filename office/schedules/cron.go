package schedules

import (
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // so that a stored zone is known on any machine

	cron "github.com/netresearch/go-cron"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
)

const (
	everyHour = 1<<24 - 1
	// searchYears is above the longest wait for 29 February on one day of the week.
	searchYears = 50
)

var (
	parser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom | cron.StepWildcard).
		WithMaxSearchYears(searchYears)
	shorthands = map[string]string{
		"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
		"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
	}
	fiveFields = regexp.MustCompile(`^[0-9a-z*?,/-]+( [0-9a-z*?,/-]+){4}$`)
	zoneWord   = regexp.MustCompile(`[A-Za-z]+`)
)

// cadence is a cron expression in a time zone. The library only matches wall
// times, written as UTC; what happens when a clock changes is decided here.
type cadence struct {
	spec *cron.SpecSchedule
	zone *time.Location
}

func parseCadence(expression string, zone *time.Location) (cadence, error) {
	expression = strings.ToLower(text.OneLine(expression))
	if long, ok := shorthands[expression]; ok {
		expression = long
	}
	if !fiveFields.MatchString(expression) {
		return cadence{}, fault.New(fault.Invalid, "cron: must be five fields (minute, hour, day of month, month, day of week), or @hourly, @daily, @weekly, @monthly or @yearly").
			Advise("For 09:00 on weekdays, write 0 9 * * 1-5. The zone goes in timezone.")
	}
	parsed, err := parser.Parse(expression)
	spec, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return cadence{}, fault.New(fault.Invalid, "cron: %v", err)
	}
	spec.Location = time.UTC
	return cadence{spec, zone}, nil
}

// loadZone returns the zone with an IANA name, or else UTC and false.
func loadZone(name string) (*time.Location, bool) {
	name = strings.TrimSpace(name)
	titled := zoneWord.ReplaceAllStringFunc(name, func(word string) string { return strings.ToUpper(word[:1]) + strings.ToLower(word[1:]) })
	switch titled {
	case "", "Utc":
		return time.UTC, true
	case "Local", "Localtime": // the machine's, which may change
		return time.UTC, false
	}
	for _, spelling := range []string{name, titled} {
		if zone, err := time.LoadLocation(spelling); err == nil {
			return zone, true
		}
	}
	return time.UTC, false
}

// next returns the first fire after a time, or the zero time if there is none.
//
// A wall time that the clock skips fires when the gap ends, and one that it
// repeats fires the first time. A cadence that names every hour instead fires
// whenever the clock shows one of its times, so that it keeps its pace.
func (c cadence) next(after time.Time) time.Time {
	// Each round looks at one span of time in which the zone's offset is constant.
	for within := after; ; {
		start, end := within.In(c.zone).ZoneBounds()
		if !end.IsZero() && !end.After(within) { // as package time has it on the last day of a leap year
			end = within.Add(24 * time.Hour)
		}
		offset := c.offset(within)
		fire := c.spec.Next(c.searchFrom(after, start, offset))
		if fire.IsZero() {
			return fire
		}
		if fire = clock.Later(fire.Add(-offset), start); end.IsZero() || fire.Before(end) {
			return fire.UTC()
		}
		within = end
	}
}

// searchFrom returns the wall time behind which to look in the span from start.
func (c cadence) searchFrom(after, start time.Time, offset time.Duration) time.Time {
	before := start.Add(-time.Second)
	wall := clock.Later(after, before).UTC().Add(offset)
	if start.IsZero() || c.spec.Hour&everyHour == everyHour {
		return wall
	}
	reached := before.UTC().Add(c.offset(before))
	if after.Before(start) {
		return reached
	}
	return clock.Later(wall, reached)
}

func (c cadence) offset(t time.Time) time.Duration {
	_, seconds := t.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}
