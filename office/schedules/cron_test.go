package schedules

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func mustCadence(t *testing.T, expression, zone string) cadence {
	location, ok := loadZone(zone)
	require.True(t, ok, zone)
	c, err := parseCadence(expression, location)
	require.NoError(t, err, expression)
	return c
}

// rule says in plain code which wall times an expression names.
type rule struct {
	everyHour bool
	matches   func(wall time.Time) bool
}

func daily(hour, minute int) rule {
	return rule{matches: func(w time.Time) bool { return w.Hour() == hour && w.Minute() == minute }}
}

var rules = map[string]rule{
	"0 0 * * *": daily(0, 0), "30 0 * * *": daily(0, 30), "30 1 * * *": daily(1, 30), "45 1 * * *": daily(1, 45), "0 2 * * *": daily(2, 0),
	"15 2 * * *": daily(2, 15), "30 2 * * *": daily(2, 30), "0 3 * * *": daily(3, 0), "59 23 * * *": daily(23, 59),
	"*/20 0-3,23 * * *": {matches: func(w time.Time) bool { return w.Minute()%20 == 0 && (w.Hour() <= 3 || w.Hour() == 23) }},
	"10 */2 * * fri,0": {matches: func(w time.Time) bool {
		return w.Minute() == 10 && w.Hour()%2 == 0 && (w.Weekday() == time.Friday || w.Weekday() == time.Sunday)
	}},
	"15 * * * *":  {true, func(w time.Time) bool { return w.Minute() == 15 }},
	"*/7 * * * *": {true, func(w time.Time) bool { return w.Minute()%7 == 0 }},
}

// watchTheClock finds a rule's fires by looking at a zone's clock each minute.
func (r rule) watchTheClock(zone *time.Location, from, to time.Time) (fires []time.Time) {
	shown := func(t time.Time) time.Time {
		t = t.In(zone)
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
	}
	reached := shown(from)
	for now := from.Add(time.Minute); now.Before(to); now = now.Add(time.Minute) {
		passed := false
		for reached.Before(shown(now)) {
			reached = reached.Add(time.Minute)
			passed = passed || r.matches(reached)
		}
		if r.everyHour && r.matches(shown(now)) || !r.everyHour && passed {
			fires = append(fires, now)
		}
	}
	return fires
}

func TestFiresAgreeWithWatchingTheClockThroughEachChange(t *testing.T) {
	day := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	}
	for _, name := range []string{"America/New_York", "America/Santiago", "Australia/Lord_Howe", "Africa/Cairo", "Pacific/Apia"} {
		zone, _ := loadZone(name)
		// Apia skipped a whole day in 2011, and 2040 ends a leap year.
		moments := []time.Time{day(2011, 12, 30), day(2040, 12, 31)}
		for noon := day(2027, 1, 1); noon.Year() == 2027; noon = noon.AddDate(0, 0, 1) {
			if c := (cadence{zone: zone}); c.offset(noon) != c.offset(noon.AddDate(0, 0, 1)) {
				moments = append(moments, noon)
			}
		}
		require.True(t, len(moments) == 4 || name == "Pacific/Apia", name)
		for expression, r := range rules {
			c := mustCadence(t, expression, name)
			for _, moment := range moments {
				from, to := moment.AddDate(0, 0, -1), moment.AddDate(0, 0, 2)
				want := r.watchTheClock(zone, from, to.AddDate(0, 0, 5))
				// From wherever a restart or an edit asks, the answer is the same.
				for after := from; after.Before(to); after = after.Add(5 * time.Minute) {
					i := slices.IndexFunc(want, func(fire time.Time) bool { return fire.After(after) })
					if got := c.next(after); !got.Equal(want[i]) {
						require.Fail(t, "wrong fire", "%s in %s after %s: %s, not %s", expression, name, after.In(zone), got.In(zone), want[i].In(zone))
					}
				}
			}
		}
	}
}

func TestExpressionsMeanWhatTheyDoInCron(t *testing.T) {
	saturday := time.Date(2027, 1, 2, 12, 0, 0, 1, time.UTC)
	for expression, want := range map[string]string{
		" 0  9 * *\tMON-FRI\r\n": "2027-01-04 09:00",
		"0 0 13 * 5":             "2027-01-08 00:00", // either day field will do
		"0 0 */2 * 1":            "2027-01-11 00:00", // unless one starts with a star
		"0 0 * * 7":              "2027-01-03 00:00",
		"@Monthly":               "2027-02-01 00:00",
		"0 0 29 feb *":           "2028-02-29 00:00",
		"0 0 30 2 *":             "0001-01-01 00:00",
	} {
		assert.Equal(t, want, mustCadence(t, expression, "").next(saturday).Format("2006-01-02 15:04"), expression)
	}
	for _, wrong := range []string{"", "* * * *", "* * * * * *", "60 * * * *", "@every 1s", "@reboot", "TZ=UTC", "TZ=UTC * * * *", "*/0 * * * *"} {
		_, err := parseCadence(wrong, time.UTC)
		assert.ErrorContains(t, err, "cron: ", wrong)
	}
}

func TestZonesAreReadInAnyCase(t *testing.T) {
	for name, want := range map[string]string{" america/new_york ": "America/New_York", "utc": "UTC", "US/Eastern": "US/Eastern"} {
		zone, ok := loadZone(name)
		assert.True(t, ok, name)
		assert.Equal(t, mustCadence(t, "@daily", want).offset(time.Now()), cadence{zone: zone}.offset(time.Now()))
	}
	for _, name := range []string{"Local", "localtime", "Mars/Olympus", "../UTC", "America"} {
		zone, ok := loadZone(name)
		assert.False(t, ok, name)
		assert.Equal(t, time.UTC, zone)
	}
}

func FuzzAnyExpressionIsRefusedOrMovesForward(f *testing.F) {
	f.Add("*/5 1-3,22-2 29 feb mon", int64(1800000000))
	zone, _ := loadZone("Australia/Lord_Howe")
	f.Fuzz(func(t *testing.T, expression string, seconds int64) {
		if c, err := parseCadence(expression, zone); err == nil {
			after := time.Unix(seconds&(1<<32-1), 0)
			next := c.next(after)
			require.True(t, next.IsZero() || next.After(after))
		}
	})
}
