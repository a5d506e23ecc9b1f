package sink_test

import (
	"context"
	"flag"
	"io"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/text"
)

var (
	storedEvents = flag.Int("stored", 1_000_000, "events in the stream of BenchmarkStored")
	sendEvents   = flag.Int("send", 800, "events in each send of the benchmarks")
)

// BenchmarkLive counts an event as an operation. The broker and the publisher's
// writes share the process, so it is an upper bound of the subscriber's cost.
func BenchmarkLive(b *testing.B) {
	nc, p := bus(b), newProgram("k3j4h5g6f7d8")
	var sends [][]*nats.Msg
	for left := b.N; left > 0; left -= *sendEvents {
		sends = append(sends, p.send(min(left, *sendEvents)))
	}
	sub, err := sink.Subscribe(nc, text.New(io.Discard, text.WithJSON()), event.Filter{})
	require.NoError(b, err)
	defer sub.Close()
	b.ReportAllocs()
	b.ResetTimer()
	for i, send := range sends {
		for _, m := range send {
			require.NoError(b, nc.PublishMsg(m))
		}
		if sends[i] = nil; i%16 == 0 {
			require.NoError(b, nc.Flush())
			require.NoError(b, sub.Wait(b.Context(), 8<<20))
		}
	}
	require.NoError(b, sub.Flush(b.Context()))
	require.EqualValues(b, b.N, sub.Stats().Written)
}

func BenchmarkStored(b *testing.B) {
	_, nc, _ := busWithStream(b)
	programs := []*program{newProgram("a"), newProgram("b")}
	for i := range *storedEvents / *sendEvents {
		if send := programs[i%2].send(*sendEvents); i%64 == 0 || i == *storedEvents / *sendEvents - 1 {
			store(b, nc, send...)
		} else {
			for _, m := range send {
				require.NoError(b, nc.PublishMsg(m))
			}
		}
	}
	total := *storedEvents / *sendEvents * *sendEvents
	search := func(want int, f event.Filter, options ...sink.Option) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				found := 0
				for page, err := range sink.Search(b.Context(), nc, f, options...) {
					require.NoError(b, err)
					found += len(page.Events)
				}
				require.Equal(b, want, found)
			}
		}
	}
	read := func(want int, options ...sink.Option) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				discard := sink.Func(func(context.Context, []event.Event) error { return nil })
				sub, err := sink.Subscribe(nc, discard, event.Filter{}, append(options, sink.WithoutFollow())...)
				require.NoError(b, err)
				<-sub.Done()
				require.EqualValues(b, want, sub.Stats().Written)
			}
		}
	}
	rare := sink.WithMatch(func(e *event.Event) bool { return e.Seq%1000 == 0 })
	b.Run("search/first200", search(200, event.Filter{}, sink.WithLast(200)))
	b.Run("search/first200Filtered", search(200, event.Filter{Types: event.Problems, Components: []string{"db"}}, sink.WithLast(200)))
	b.Run("search/first200Rare", search(200, event.Filter{}, sink.WithLast(200), rare))
	b.Run("search/all", search(total, event.Filter{}))
	b.Run("history/last200", read(200, sink.WithLast(200)))
	b.Run("history/all", read(total, sink.WithSince(time.Unix(1, 0))))
}
