package search_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

// Where matches are rare the windows grow long, and are read in lanes and
// sieved. This history then runs into more matches than a window may hold.
func TestRareMatchesAndThenAFlood(t *testing.T) {
	const messages, flood, perMessage = 1000, 250, 10
	nc := natstest.Connect(t, natstest.Run(t, natstest.JetStream).ClientURL())
	natstest.CreateStream(t, nc, 1)
	var want []uint64
	e := event.Event{Run: "run", Service: "shop", Fields: event.Value(fmt.Sprintf(`{"pad":%q}`, strings.Repeat("x", 10_000)))}
	for m := range messages {
		var body []byte
		for range perMessage {
			e.Seq++
			if e.Time, e.Message = time.Unix(int64(e.Seq), 0), "hay"; m < flood || e.Seq%333 == 0 {
				e.Message, want = "needle", append(want, e.Seq)
			}
			body = append(e.AppendJSON(body), '\n')
		}
		if m == messages/2 {
			body = append(body, "no event\n"...)
		}
		_, err := nc.Request("shout.info.shop._", body, natstest.Patience)
		require.NoError(t, err)
	}
	slices.Reverse(want)

	for _, pageSize := range []int{0, 900} {
		var (
			found     []uint64
			malformed int
			cursor    string
		)
		for more := true; more; more = cursor != "" {
			for page, err := range sink.Search(t.Context(), nc, event.Filter{}, sink.WithLast(pageSize), sink.WithCursor(cursor),
				sink.WithMatch(func(e *event.Event) bool { return e.Message == "needle" }),
				sink.WithMalformedHandler(func(*sink.MalformedError) { malformed++ })) {
				require.NoError(t, err)
				for _, e := range page.Events {
					found = append(found, e.Seq)
				}
				cursor = page.Next
			}
		}
		assert.Equal(t, want, found)
		assert.Positive(t, malformed)
	}
}
