package order

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/wire"
)

// BenchmarkToJSONLines orders, decodes and encodes again. One operation is one event.
func BenchmarkToJSONLines(b *testing.B) {
	for _, shape := range []struct{ components, perSend int }{{5, 1000}, {200, 1000}, {5, 1}} {
		b.Run(fmt.Sprintf("components=%d/send=%d", shape.components, shape.perSend), func(b *testing.B) {
			const total = 20_000
			random, packer := rand.New(rand.NewPCG(1, 0)), wire.NewPacker("k3j4h5g6f7d8")
			var messages []Message
			for seq := 0; seq < total; {
				events := make([]event.Event, shape.perSend)
				for i := range events {
					seq++
					eventType := event.Type(random.IntN(10) / 9)
					events[i] = event.Event{
						Time: time.UnixMicro(1.8e15 + int64(seq)), Type: eventType, Level: eventType.Level(), Service: "shop",
						Component: fmt.Sprint("part", random.IntN(shape.components)), Host: "web-1", PID: 4711,
						Run: "k3j4h5g6f7d8", Seq: uint64(seq), Message: "request served",
						Fields: `{"method":"GET","path":"/orders/8123","status":200,"took":"1.5ms","bytes":51234}`,
					}
				}
				for _, m := range packSend(packer, events) {
					messages = append(messages, Message{Subject: m.Subject, Order: m.Order, Body: string(m.Body)})
				}
			}
			var out []byte
			q := New(Config{})
			b.ReportAllocs()
			b.ResetTimer()
			for done := 0; done < b.N; done += total {
				delete(q.memory.runs, "k3j4h5g6f7d8")
				q.memory.recent.Init()
				q.memory.size = 0
				for i := range messages {
					q.Add(&messages[i])
					for i := range q.Events {
						out = append(q.Events[i].AppendJSON(out), '\n')
					}
					q.Events, out = q.Events[:0], out[:0]
				}
			}
		})
	}
}
