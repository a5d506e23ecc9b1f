package logline

import (
	"strconv"
	"strings"
	"time"
)

// Layouts after RFC 3339. Each takes decimals after the seconds, with a point
// or a comma. None leaves open which number is the day and which the month.
var (
	yearFirstLayouts = []string{
		"2006-01-02 15:04:05", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07",
		"2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 -0700 MST",
		"2006-01-02 15:04:05 MST", "2006-01-02 15:04", "2006-01-02 15:04Z07:00",
	}
	otherLayouts = []string{
		"20060102T150405Z0700", "02/Jan/2006:15:04:05 -0700", time.RFC1123Z, time.RFC1123, time.ANSIC, time.UnixDate, time.RubyDate,
	}
)

// parseTime reads a time as loggers write it, and returns it in UTC.
func parseTime(text string, zone *time.Location) (time.Time, bool) {
	const shortest, longest = len("100000000"), 64
	if text = strings.TrimSpace(text); len(text) < shortest || len(text) > longest {
		return time.Time{}, false
	}
	layouts := otherLayouts
	if len(text) > len(time.DateOnly) && strings.IndexByte("-/.", text[4]) >= 0 && text[7] == text[4] {
		if text[10] == 'T' {
			if t, err := time.Parse(time.RFC3339, text); err == nil {
				return t.UTC(), true
			}
		}
		clock, _, _ := strings.Cut(text[11:], " m=") // Go's monotonic reading
		text = text[:4] + "-" + text[5:7] + "-" + text[8:10] + " " + strings.ToUpper(clock)
		layouts = yearFirstLayouts
	} else if t, ok := parseEpoch(text); ok {
		return t, true
	}
	for _, layout := range layouts {
		t, err := time.ParseInLocation(layout, text, zone)
		if err != nil {
			continue
		}
		// For an abbreviation that it does not know, Go makes up a zone at UTC.
		name, _ := t.Zone()
		madeUp := strings.Contains(layout, "MST") && !strings.Contains(layout, "-0700") &&
			t.Location() != zone && name != "UTC" && name != "GMT"
		return t.UTC(), !madeUp
	}
	return time.Time{}, false
}

// parseEpoch reads seconds, milliseconds, microseconds or nanoseconds since
// 1970, with no rounding. The unit is the one that gives a year from 1973 on.
func parseEpoch(text string) (time.Time, bool) {
	if strings.ContainsAny(text, "eE") {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return time.Time{}, false
		}
		text = strconv.FormatFloat(f, 'f', -1, 64)
	}
	whole, decimals, _ := strings.Cut(text, ".")
	n, err := strconv.ParseUint(whole, 10, 63)
	if err != nil || n < 1e8 {
		return time.Time{}, false
	}
	unit := uint64(time.Second)
	for n/(1e9/unit) >= 1e11 {
		unit /= 1000
	}
	seconds, nanos := n/(1e9/unit), n%(1e9/unit)*unit
	for i := range len(decimals) {
		digit := decimals[i] - '0'
		if digit > 9 {
			return time.Time{}, false
		}
		unit /= 10
		nanos += uint64(digit) * unit
	}
	const year2200 = 7258118400
	return time.Unix(int64(seconds), int64(nanos)).UTC(), seconds < year2200
}

// inLatestYear gives a time that has no year the latest one that does not put
// it in the future, but for clocks and zones that are a little off.
func inLatestYear(t, now time.Time, zone *time.Location) time.Time {
	limit := now.Add(48 * time.Hour)
	for year := limit.Year(); ; year-- {
		dated := time.Date(year, t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
		if dated.Month() == t.Month() && !dated.After(limit) { // 29 February needs a leap year
			return dated.UTC()
		}
	}
}
