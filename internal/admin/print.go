package admin

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/shout/shout/sink/text"
)

// Print writes the status for a person to read.
func (s *Status) Print(w io.Writer, now time.Time) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = text.Escape(strings.ReplaceAll(cell, "\t", " "))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	ago := func(t time.Time) string { return now.Sub(t).Round(time.Second).String() }

	row("hub", fmt.Sprintf("%s, pid %d, up %s", s.URL, s.PID, ago(s.Started)))
	if s.File != "" {
		row("settings", s.File)
	}
	if s.Shared {
		row("NATS", s.NATS+", shared")
	} else {
		row("NATS", fmt.Sprintf("%s, %s", s.NATS, english.Plural(s.Connections.NATS, "connection", "")))
	}
	stream := fmt.Sprintf("%s, %s batches (%s/s), %s", s.Stream.Name, count(s.Stream.Messages), rate(s.Stream.Rate), humanize.IBytes(s.Stream.Bytes))
	if !s.Stream.Oldest.IsZero() {
		stream += ", the oldest " + ago(s.Stream.Oldest) + " ago"
	}
	row("stream", stream)
	row("ingest", english.Plural(s.Connections.Ingest, "connection", "")+", "+s.Ingest.String())
	row("local", english.Plural(s.Connections.Local, "program", "")+", "+s.Local.String())
	if s.Problem != "" {
		row("PROBLEM", s.Problem)
	}
	for line := range strings.Lines(s.ReloadError) {
		row("NOT RELOADED", strings.TrimSuffix(line, "\n"))
	}
	if len(s.Routes) > 0 {
		row()
		row("ROUTE", "SINK", "LAG", "WRITTEN", "RATE", "REJECTED", "ERRORS", "STATE")
	}
	for _, route := range s.Routes {
		for _, sink := range route.Sinks {
			state := "ok"
			if sink.Failing {
				state = "failing: " + sink.LastError
			} else if sink.LastError != "" {
				state = fmt.Sprintf("ok; %s ago: %s", ago(sink.LastErrorAt), sink.LastError)
			}
			row(route.Name, sink.Name, count(sink.Lag), count(sink.Written), rate(sink.Rate)+"/s", count(sink.Rejected), count(sink.Errors), state)
		}
	}
	return table.Flush()
}

func (i Intake) String() string {
	s := fmt.Sprintf("%s events (%s/s)", count(i.Events), rate(i.Rate))
	add := func(n uint64, what string) {
		if n > 0 {
			s += ", " + count(n) + " " + what
		}
	}
	add(i.Dropped, "dropped")
	add(i.Limited, "slowed")
	add(i.Refused, "connections or requests refused")
	return s
}

func count(n uint64) string { return humanize.Comma(int64(n)) }

func rate(perSecond float64) string {
	if perSecond >= 10 {
		return count(uint64(perSecond + 0.5))
	}
	return humanize.FtoaWithDigits(perSecond, 1)
}
