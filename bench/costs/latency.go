package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout"
	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
)

func percentiles(times []time.Duration) string {
	slices.Sort(times)
	at := func(p float64) float64 { return float64(times[int(p*float64(len(times)-1))]) / 1e3 }
	return fmt.Sprintf("p50 %.1f µs, p99 %.1f µs, p99.9 %.1f µs", at(0.5), at(0.99), at(0.999))
}

// pace calls call n times at a rate, in bursts of a millisecond. 0 is flat out.
func pace(n, rate int, call func(i int)) {
	start := time.Now()
	for i := range n {
		if rate > 0 && i%max(rate/1000, 1) == 0 {
			time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(rate))))
		}
		call(i)
	}
}

// ages returns a sink that notes how old each event is when it comes.
func ages(into *[]time.Duration) sink.Sink {
	return sink.Func(func(_ context.Context, events []event.Event) error {
		now := time.Now()
		for i := range events {
			*into = append(*into, now.Sub(events[i].Time))
		}
		return nil
	})
}

func connected(url string, options ...shout.Option) *shout.Handler {
	h := shout.NewHandler(append(options, shout.WithURL(url), shout.WithConsole(shout.ConsoleOff))...)
	for !h.Stats().Connected {
		time.Sleep(time.Millisecond)
	}
	return h
}

func expect(arrived, n int) {
	if arrived != n {
		rig.Check(fmt.Errorf("%d of %d events arrived", arrived, n))
	}
}

// latency times each call, and each event's way to a subscriber over core NATS.
func latency(string) {
	brokers := rig.StartBrokers(1)
	defer brokers.Stop()
	nc := rig.Must(nats.Connect(brokers.URL))
	defer nc.Close()
	for _, run := range []struct{ rate, n int }{{100, 500}, {1000, 5000}, {100_000, 500_000}, {0, 500_000}} {
		calls, ways := make([]time.Duration, 0, run.n), make([]time.Duration, 0, run.n)
		sub := rig.Must(sink.Subscribe(nc, ages(&ways), event.Filter{}))
		h := connected(brokers.URL)
		call := rig.Mixed.Prepare(slog.New(h))
		pace(run.n, run.rate, func(i int) {
			start := time.Now()
			call(i)
			calls = append(calls, time.Since(start))
		})
		rig.Check(h.Close())
		rig.Check(sub.Flush(context.Background()))
		rig.Check(sub.Close())
		expect(len(ways), run.n)
		if run.rate == 0 {
			fmt.Printf("flat out: a call %s\n", percentiles(calls))
		} else {
			fmt.Printf("%d a second: a call %s; to a subscriber %s\n", run.rate, percentiles(calls), percentiles(ways))
		}
	}
}
