package tally

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/shout/shout/sink/text"
)

// Table returns the report as lines for people. If it has more than height,
// and that is not 0, the quietest rows are left out.
func (r Report) Table(height int) []string {
	const frame = 6 // headings, blank lines, and the note of what is left out
	rows, messages := r.Rows, r.Messages
	if room := max(height-frame, 2); height > 0 && len(rows)+len(messages) > room {
		messages = messages[:min(len(messages), max(room-len(rows), room/3))]
		rows = busiest(rows, room-len(messages))
	}

	var out strings.Builder
	span := time.Duration(r.Seconds * float64(time.Second)).Round(time.Second)
	fmt.Fprintf(&out, "%d events, %s over %s\n\n", r.Total, rate(r.Rate), span)
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "SERVICE\tTYPE\t%10s\t%10s\n", "RATE", "COUNT")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%10s\t%10d\n", text.Escape(noTabs(row.Service)), row.Type, rate(row.Rate), row.Count)
	}
	if left := len(r.Rows) - len(rows); left > 0 {
		fmt.Fprintf(table, "and %d more\n", left)
	}
	heading := "COMMONEST MESSAGES"
	if r.Approximate {
		heading += " (counts are at least these)"
	}
	fmt.Fprintf(table, "\nSERVICE\tTYPE\t%10s\t%s\n", "COUNT", heading)
	for _, m := range messages {
		fmt.Fprintf(table, "%s\t%s\t%10d\t%s\n", text.Escape(noTabs(m.Service)), m.Type, m.Count, text.Escape(noTabs(m.Message)))
	}
	table.Flush()
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}

func noTabs(s string) string { return strings.ReplaceAll(s, "\t", " ") }

func rate(perSecond float64) string {
	switch {
	case perSecond >= 100:
		return fmt.Sprintf("%.0f/s", perSecond)
	case perSecond >= 0.1 || perSecond == 0:
		return fmt.Sprintf("%.1f/s", perSecond)
	case perSecond*60 >= 0.1:
		return fmt.Sprintf("%.1f/m", perSecond*60)
	}
	return fmt.Sprintf("%.1f/h", perSecond*3600)
}

// busiest returns the n rows with the highest rates, in their old order.
func busiest(rows []Row, n int) []Row {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Or(cmp.Compare(b.Rate, a.Rate), cmp.Compare(b.Count, a.Count)) })
	rows = rows[:min(n, len(rows))]
	slices.SortFunc(rows, byName)
	return rows
}

func byName(a, b Row) int {
	return cmp.Or(strings.Compare(a.Service, b.Service), cmp.Compare(a.Type, b.Type))
}
