package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout"
	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
)

const publishers = 200

// cluster has many handlers, each with its own connection and spool, log to
// three servers that store three replicas.
func cluster(string) {
	brokers := rig.StartBrokers(3)
	defer brokers.Stop()
	nc := rig.Must(nats.Connect(brokers.URL))
	defer nc.Close()
	ctx, stream := context.Background(), brokers.CreateStream(nc)
	handlers := make([]*shout.Handler, publishers)
	for i := range handlers {
		handlers[i] = connected(brokers.URL, shout.WithService(fmt.Sprint("service", i%20)), shout.WithErrorHandler(func(error) {})) // overload is part of the test
		defer handlers[i].Close()
	}

	for _, run := range []struct{ rate, each int }{{10, 50}, {100, 500}, {1000, 5000}, {0, 10_000}} {
		before, cpu, start := rig.Must(stream.Info(ctx)).State, cpuTime(brokers.PIDs...), time.Now()
		var wg sync.WaitGroup
		for _, h := range handlers {
			wg.Go(func() {
				time.Sleep(rand.N(time.Second / time.Duration(cmp.Or(run.rate, 1e6)))) // out of step with each other
				pace(run.each, run.rate, rig.Mixed.Prepare(slog.New(h)))
				patient, cancel := context.WithTimeout(ctx, time.Minute)
				defer cancel()
				rig.Check(h.Flush(patient))
			})
		}
		wg.Wait()
		took, cpu, n := time.Since(start), cpuTime(brokers.PIDs...)-cpu, publishers*run.each
		after, stored := rig.Must(stream.Info(ctx)).State, 0
		count := sink.Func(func(_ context.Context, events []event.Event) error { stored += len(events); return nil })
		<-rig.Must(sink.Subscribe(nc, count, event.Filter{}, sink.WithAfter(before.LastSeq), sink.WithoutFollow(), sink.WithGapHandler(func(sink.Gap) {}))).Done()
		expect(stored, n)

		messages := float64(after.Msgs - before.Msgs)
		fmt.Printf("%d publishers at %d a second (0: flat out): %.0f events a second stored, %.1f a message, %.0f bytes each; "+
			"the servers took %.2f cores, %.0f µs a message, and one has %.0f MiB resident\n",
			publishers, run.rate, float64(n)/took.Seconds(), float64(n)/messages, float64(after.Bytes-before.Bytes)/float64(n),
			cpu.Seconds()/took.Seconds(), cpu.Seconds()*1e6/messages, memory(brokers.PIDs[0], "VmRSS"))
	}
}
