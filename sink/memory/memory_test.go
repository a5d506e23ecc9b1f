package memory_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/memory"
)

func TestContract(t *testing.T) {
	shouttest.TestSink(t, func(*testing.T) shouttest.Fixture {
		s := memory.New()
		return shouttest.Fixture{Sink: s, Concurrent: true, Stored: func() string {
			var lines []byte
			for _, e := range s.Events() {
				lines = e.AppendJSON(lines)
			}
			return string(lines)
		}}
	})
}

func TestKeepsTheLatest(t *testing.T) {
	s := memory.New(memory.WithMaxEvents(2))
	events := []event.Event{{Seq: 1}, {Seq: 2}, {
		Seq: 3, Service: "s", Component: "c", Host: "h", Run: "r", Message: "m",
		TraceID: "t", SpanID: "p", Fields: `{"f":1}`, Source: `"src"`, Extra: `{"x":1}`,
	}}
	require.NoError(t, s.Write(t.Context(), events))
	assert.Equal(t, events[1:], s.Events())
	assert.EqualValues(t, 1, s.Evicted())

	taken := s.Take()
	assert.Empty(t, s.Events())
	require.NoError(t, s.Write(t.Context(), events[:2]))
	assert.Equal(t, events[1:], taken)
	assert.Equal(t, events[:2], s.Events())
}

func TestBoundsBytes(t *testing.T) {
	s := memory.New(memory.WithMaxBytes(25_000))
	sized := func(n int) event.Event { return event.Event{Message: strings.Repeat("x", n)} }
	var rejected *sink.RejectedError
	require.ErrorAs(t, s.Write(t.Context(), []event.Event{sized(10_000), sized(10_001), sized(30_000), sized(10_002)}), &rejected)
	assert.Equal(t, 1, rejected.Count)
	assert.Equal(t, []event.Event{sized(10_001), sized(10_002)}, s.Events())
}

func TestEventsDoNotHoldTheMessagesTheyCameIn(t *testing.T) {
	s := memory.New()
	for range 100 {
		require.NoError(t, s.Write(t.Context(), []event.Event{{Message: strings.Repeat("x", 1<<20)[:10]}}))
	}
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	assert.Less(t, stats.HeapAlloc, uint64(30<<20))
	assert.Len(t, s.Events(), 100)
}
