package entry_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/entry"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomEvent returns an event that a log call could make.
func randomEvent(r *rand.Rand, origin event.Event) event.Event {
	e := origin
	e.Level = pick(r, slog.LevelDebug, slog.LevelInfo, slog.LevelInfo+2, slog.LevelError, event.LevelFatal, -1000, 1<<40)
	e.Type, e.Seq = event.TypeOf(e.Level), 1+r.Uint64()>>r.IntN(64)/2
	e.Time = pick(r, time.Time{}, time.Unix(0, 0), time.UnixMicro(-1), time.Unix(1<<50, 0), time.Unix(-1<<50, 1000), time.UnixMicro(1.8e15+r.Int64N(3e6)))
	e.Component, e.Message = pick(r, "", "db", "d.b", "\xff\"é"), pick(r, "", "slow query", "a\n\xfe")
	e.Fields, e.Source = pick[event.Value](r, "", `{"a":1}`), pick[event.Value](r, "", "", `{"line":3}`)
	e.TraceID, e.SpanID = pick(r, "", "", "4bf9"), pick(r, "", "", "00f0")
	return e
}

func TestAnEntryExpandsToItsEventsLine(t *testing.T) {
	r, origin := rand.New(rand.NewPCG(1, 1)), event.Event{Service: "my shop", Host: "web-1", PID: 7, Run: "k3j4"}
	x := entry.NewExpander(origin, "logs")
	for range 5000 {
		e := randomEvent(r, origin)
		data := entry.Begin(nil, &entry.Call{Time: e.Time, Message: e.Message, Source: e.Source, TraceID: e.TraceID, SpanID: e.SpanID})
		if e.Fields != "" {
			data = append(append(data, entry.FieldsKey...), e.Fields...)
		}
		line, subject := x.Append([]byte("before"), e.Seq, entry.Key(e.Level, e.Component), data)
		require.Equal(t, "before"+string(e.AppendJSON(nil))+"\n", string(line))
		require.Equal(t, e.Subject("logs"), string(subject))
	}
}

func TestTheEncoderWritesWhatAppendJSONDoes(t *testing.T) {
	var encoder entry.Encoder
	r := rand.New(rand.NewPCG(2, 2))
	for range 100000 {
		e := randomEvent(r, event.Event{
			Service: pick(r, "a", "a", "b"), Host: pick(r, "h", "h", ""), PID: pick(r, 1, 1, 2), Version: pick(r, 1, 1, 2),
			Run: pick(r, "", "same-start-1", "same-start-2"), Extra: pick[event.Value](r, "", "", `{"new":true}`),
		})
		e.Type, e.Seq = pick(r, e.Type, e.Type, event.Meta), pick(r, e.Seq, e.Seq, 0)
		e.Time = e.Time.Add(pick(r, 0, 0, time.Nanosecond))
		require.Equal(t, string(e.AppendJSON(nil))+"\n", string(encoder.Append(nil, &e)))
	}
}

func TestLongNamesAreNotKept(t *testing.T) {
	var (
		encoder       entry.Encoder
		before, after runtime.MemStats
	)
	x := entry.NewExpander(event.Event{}, "shout")
	runtime.GC()
	runtime.ReadMemStats(&before)
	for i := range 600 {
		e := event.Event{Seq: 1, Time: time.Unix(1, 0), Component: fmt.Sprintf("%032768d", i/2)}
		encoder.Append(nil, &e)
		x.Append(nil, 1, entry.Key(0, e.Component), entry.Begin(nil, new(entry.Call)))
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	require.Less(t, after.HeapAlloc, before.HeapAlloc+1<<20)
	runtime.KeepAlive([]any{&encoder, x})
}

func FuzzExpand(f *testing.F) {
	f.Add(entry.Key(slog.LevelWarn, "db"), entry.Begin(nil, &entry.Call{Time: time.Now(), Message: "hello"}))
	f.Fuzz(func(t *testing.T, key, data []byte) {
		line, subject := entry.NewExpander(event.Event{Service: "s"}, "shout").Append(nil, 1, key, data)
		require.Regexp(t, `^shout\.[a-z]+\.s\.[\w-]+$`, string(subject))
		require.Regexp(t, `(?s)^\{"t.*,"seq":1\}\n$`, string(line))
	})
}
