package jobboard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/text"
)

const (
	maxNameWidth = 20
	reset        = "\x1b[0m"
)

var stateColors = map[State]string{
	Running: "\x1b[36m", Retrying: "\x1b[33m", Lost: "\x1b[33m", Expired: "\x1b[33m", Finished: "\x1b[32m", Failed: "\x1b[31m",
}

// Line returns the row as one line of plain text.
func (r Row) Line() string {
	return join(r.Updated.Local().Format(time.DateTime), text.Escape(r.Name), text.Escape(r.ID), string(r.State), r.details())
}

// jsonLine returns the row as a line of JSON that is safe to show on a terminal.
// The formatter escapes only events, so the row passes through it as one's fields.
func (r Row) jsonLine() string {
	encoded, _ := json.Marshal(r) // its numbers are finite
	line := text.NewFormatter(text.WithJSON()).Append(nil, &event.Event{Fields: event.Value(encoded)})
	row, _ := event.Value(line).Get("fields")
	return string(row) + "\n"
}

// details returns what follows the state or bar: the figures, then users' text.
func (r Row) details() string {
	var attempt string
	if r.Attempt > 1 {
		attempt = fmt.Sprint("attempt ", r.Attempt)
	}
	switch r.State {
	case Running:
		var rate string
		if r.Rate > 0 {
			rate = amount(r.Rate) + "/s"
		}
		left := span(r.Elapsed)
		if r.Left > 0 {
			left = span(math.Ceil(r.Left)) + " left"
		}
		return join(r.count(), rate, left, attempt, text.Escape(r.Note))
	case Lost:
		return join(r.count(), attempt, text.Escape(r.Service+" on "+r.Host), "stopped or fell silent")
	case Expired:
		return ""
	}
	return join("after "+span(r.Elapsed), attempt, text.Escape(r.Outcome))
}

func (r Row) count() string {
	switch {
	case r.Total > 0:
		return fmt.Sprintf("%3d%%  %s/%s", int(100*r.fraction()), amount(float64(r.Done)), amount(float64(r.Total)))
	case r.Done != 0:
		return amount(float64(r.Done))
	}
	return ""
}

func (r Row) fraction() float64 { return min(max(float64(r.Done)/float64(r.Total), 0), 1) }

// frame returns the lines of a screen: a summary, and as many rows as fit.
func frame(rows []Row, totals Totals, width, height int, color bool) []string {
	paint := func(s State, text string) string {
		if !color {
			return text
		}
		return stateColors[s] + text + reset
	}
	counts := map[State]int{Finished: totals.Finished, Failed: totals.Failed, Expired: totals.Expired}
	for _, r := range rows {
		if !r.State.Ended() {
			counts[r.State]++
		}
	}
	var summary []string
	for _, s := range []State{Running, Retrying, Lost, Finished, Failed, Expired} {
		if counts[s] > 0 {
			summary = append(summary, paint(s, fmt.Sprint(humanize.Comma(int64(counts[s])), " ", s)))
		}
	}
	lines := []string{cmp.Or(strings.Join(summary, ", "), "No jobs yet.")}

	rows = rows[:min(len(rows), max(height-1, 0))]
	nameWidth := 0
	for _, r := range rows {
		nameWidth = min(max(nameWidth, len([]rune(text.Escape(r.Name)))), maxNameWidth)
	}
	barWidth := min(max(width-nameWidth-78, 8), 30)
	for _, r := range rows {
		status := fmt.Sprintf("%-*s", barWidth, r.State)
		if r.State == Running && r.Total > 0 {
			full := int(r.fraction() * float64(barWidth))
			status = strings.Repeat("█", full) + strings.Repeat("░", barWidth-full)
		}
		head := fmt.Sprintf("%-*s  %s  ", nameWidth, fit(text.Escape(r.Name), nameWidth), text.Escape(r.ID))
		room := width - len([]rune(head)) - barWidth - 2
		lines = append(lines, head+paint(r.State, status)+"  "+fit(r.details(), room))
	}
	return lines
}

// fit cuts s to a number of characters.
func fit(s string, width int) string {
	if runes := []rune(s); len(runes) > width {
		return string(runes[:max(width-1, 0)]) + "…"
	}
	return s
}

// amount returns a count or rate in a few characters: 0.25, 12, 9999, 12.3k.
func amount(n float64) string {
	switch size := math.Abs(n); {
	case size < 10:
		return humanize.FtoaWithDigits(n, 2)
	case size < 10000:
		return fmt.Sprintf("%.0f", n)
	}
	value, prefix := humanize.ComputeSI(n)
	return humanize.FtoaWithDigits(value, 1) + prefix
}

// span returns a number of seconds as precisely as a person cares to know it.
func span(seconds float64) string {
	const longest = 1000 * time.Hour
	if seconds > longest.Seconds() {
		return "over 1000h"
	}
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d >= 10*time.Second:
		d = d.Round(time.Second)
	case d >= time.Second:
		d = d.Round(100 * time.Millisecond)
	case d >= time.Millisecond:
		d = d.Round(time.Millisecond)
	default:
		d = d.Round(time.Microsecond)
	}
	return d.String()
}

// join joins the parts that are not blank.
func join(parts ...string) string {
	var b strings.Builder
	for _, part := range parts {
		if part != "" && b.Len() > 0 {
			b.WriteString("  ")
		}
		b.WriteString(part)
	}
	return b.String()
}
