package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
)

// Events returns the events of a send's parts, in the order logged. It passes
// over lines that are none.
func Events(parts ...*nats.Msg) (events []event.Event) {
	var decoder event.Decoder
	for _, m := range parts {
		for line := range strings.Lines(string(m.Data)) {
			var e event.Event
			if decoder.Decode(strings.TrimSpace(line), &e) == nil {
				events = append(events, e)
			}
		}
	}
	slices.SortStableFunc(events, func(a, b event.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return events
}
