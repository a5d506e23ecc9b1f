package webhook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/text"
)

const (
	maxText  = 3500 // bytes; Slack splits a message at 4,000 characters
	maxEntry = 500  // characters shown of one event
)

// A group is events that say the same thing.
type group struct {
	first *event.Event
	count int
}

// groupsOf returns the groups, the most severe first, then as they came.
func groupsOf(events []event.Event) []group {
	type key struct {
		eventType                   event.Type
		service, component, message string
	}
	var groups []group
	index := map[key]int{}
	for i := range events {
		e := &events[i]
		k := key{e.Type, e.Service, e.Component, e.Message}
		if at, ok := index[k]; ok {
			groups[at].count++
		} else {
			index[k] = len(groups)
			groups = append(groups, group{e, 1})
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.first.Type.Level(), a.first.Type.Level()) })
	return groups
}

// inert keeps text from leaving its code block, mentioning anyone or making a link.
var inert = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

// summarize returns a message in Slack's markup that accounts for every event.
func summarize(events []event.Event) string {
	format := text.NewFormatter(text.WithHost())
	var shown strings.Builder
	left := len(events)
	for _, g := range groupsOf(events) {
		entry := strings.TrimSuffix(string(format.Append(nil, g.first)), "\n")
		if cut := fmt.Sprintf("%.*s", maxEntry, entry); cut != entry {
			entry = cut + "…"
		}
		if g.count > 1 {
			entry = fmt.Sprintf("%d× %s", g.count, entry)
		}
		if entry = inert.Replace(entry); shown.Len()+len(entry) > maxText {
			break
		}
		shown.WriteString(entry + "\n")
		left -= g.count
	}
	message := tally(events) + "\n```\n" + shown.String() + "```"
	if left > 0 {
		message += fmt.Sprintf("\nand %d more", left)
	}
	return message
}

// tally returns a headline such as "3 error, 12 warn".
func tally(events []event.Event) string {
	counts := map[event.Type]int{}
	for i := range events {
		counts[events[i].Type]++
	}
	var parts []string
	for _, t := range []event.Type{event.Fatal, event.Error, event.Warn, event.Info, event.Debug, event.Meta} {
		if counts[t] > 0 {
			parts = append(parts, fmt.Sprint(counts[t], " ", t))
		}
	}
	return "*" + strings.Join(parts, ", ") + "*"
}
