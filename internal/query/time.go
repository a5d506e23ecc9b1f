package query

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	longUnits = regexp.MustCompile(`[0-9.]+[dw]`)
	// Parsing also takes a fraction after the seconds, and an hour of one digit.
	clockLayouts = []string{"15:04:05", "15:04", "3:04PM", "3PM"}
	dateLayouts  = []string{
		"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04Z07:00",
		"2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 Z0700",
		"2006-01-02 15:04:05", "2006-01-02 15:04", "2006-01-02",
	}
	dateSpelling = strings.NewReplacer("T", " ", "/", "-")
)

// ParseDuration is [time.ParseDuration] with two more units: d for 24 hours,
// and w for seven of those.
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(longUnits.ReplaceAllStringFunc(text, func(term string) string {
		n, err := strconv.ParseFloat(term[:len(term)-1], 64)
		if err != nil {
			return term
		}
		if strings.HasSuffix(term, "w") {
			n *= 7
		}
		return strconv.FormatFloat(n*24, 'f', -1, 64) + "h"
	}))
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a duration such as 250ms, 15m, 1h30m or 2d", text)
	}
	return d, nil
}

// ParseRange reads the values of -since and -until. A blank one gives the zero
// time. Each is a span before now (15m, 2d), a date with or without a time, a
// time of day, "now", "today" or "yesterday", in now's zone unless it names one.
//
// As since, a time of day is the last such time. As until, it is the first such
// time after since, or today's if there is no since. The error is an [*Error].
func ParseRange(since, until string, now time.Time) (from, to time.Time, err error) {
	from, isClock, err := parseTime(since, now, now)
	if err != nil {
		return from, to, &Error{"since", err}
	}
	if isClock && from.After(now) {
		from = from.AddDate(0, 0, -1)
	}
	day := now
	if !from.IsZero() {
		day = from.In(now.Location())
	}
	if to, isClock, err = parseTime(until, now, day); err != nil {
		return from, to, &Error{"until", err}
	}
	if isClock && to.Before(from) {
		to = to.AddDate(0, 0, 1)
	}
	if !to.IsZero() && to.Before(from) {
		err = &Error{"until", errors.New(to.Format(time.RFC3339) + " is before the start, " + from.Format(time.RFC3339))}
	}
	return from, to, err
}

// parseTime puts a time of day on the given day, and reports that it was one.
func parseTime(text string, now, day time.Time) (t time.Time, isClock bool, err error) {
	on := func(day, clock time.Time) time.Time {
		return time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
	}
	word := strings.ToLower(strings.TrimSpace(text))
	switch word {
	case "":
		return t, false, nil
	case "now":
		return now, false, nil
	case "today":
		return on(now, time.Time{}), false, nil
	case "yesterday":
		return on(now.AddDate(0, 0, -1), time.Time{}), false, nil
	}
	// Not in lower case, since 1M is more likely a month than a minute.
	if ago, err := ParseDuration(strings.TrimSuffix(strings.TrimSpace(text), " ago")); err == nil {
		return now.Add(-ago.Abs()), false, nil
	}
	if t, ok := parseDate(word, now.Location()); ok {
		return t, false, nil
	}
	for _, layout := range clockLayouts {
		if clock, err := time.Parse(layout, strings.ToUpper(word)); err == nil {
			return on(day, clock), true, nil
		}
	}
	return t, false, fmt.Errorf("%.60q is not a time: use 15m, 2d, 14:30, 2027-01-02, '2027-01-02 14:30' or RFC 3339", text)
}

func parseDate(text string, zone *time.Location) (time.Time, bool) {
	if len(text) < len(time.DateOnly) || len(text) > 64 || text[4] != '-' && text[4] != '/' {
		return time.Time{}, false
	}
	text = dateSpelling.Replace(strings.ToUpper(text))
	for _, layout := range dateLayouts {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
