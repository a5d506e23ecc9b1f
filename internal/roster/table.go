package roster

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/sink/text"
)

// WriteTable writes programs as a table for people.
func WriteTable(w io.Writer, programs []control.Presence) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVICE\tHOST\tPID\tUPTIME\tLEVEL\tRATE\tPENDING\tDROPPED")
	for _, p := range programs {
		level := p.Level
		if p.Leased != "" {
			level += " (leased: " + p.Leased + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%.1f/s\t%d\t%d\n",
			cell(p.Service), cell(p.Host), p.PID, age(p.Time.Sub(p.Started)), cell(level), p.Rate, p.Pending, p.Dropped)
	}
	return table.Flush()
}

func cell(s string) string { return strings.ReplaceAll(text.Escape(s), "\t", `\t`) }

// age gives the two largest units of d.
func age(d time.Duration) string {
	seconds := int64(max(d, 0) / time.Second)
	switch minutes, hours := seconds/60, seconds/3600; {
	case hours >= 24:
		return fmt.Sprintf("%dd%dh", hours/24, hours%24)
	case hours > 0:
		return fmt.Sprintf("%dh%dm", hours, minutes%60)
	case minutes > 0:
		return fmt.Sprintf("%dm%ds", minutes, seconds%60)
	}
	return fmt.Sprintf("%ds", seconds)
}

// WriteJSON writes each program as a [Program] on a line of its own.
func WriteJSON(w io.Writer, programs []control.Presence) error {
	for _, p := range programs {
		if err := json.NewEncoder(w).Encode(ProgramOf(p)); err != nil {
			return err
		}
	}
	return nil
}

// Describe names a program in a message.
func Describe(p control.Presence) string {
	return text.Escape(fmt.Sprintf("%s (pid %d on %s)", p.Service, p.PID, p.Host))
}

// HowToOptIn says what a program needs to take leases on a cluster.
const HowToOptIn = "start it with SHOUT_REMOTE_LEVELS=1 or shout.WithRemoteLevels()"
