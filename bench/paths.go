package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout"
	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/file"
)

// A trial is one workload at one size. Its methods time one way of logging it
// from the first call until the last event has arrived, and count the events.
type trial struct {
	rig.Workload
	n       int
	dir     string
	brokers *rig.Brokers
}

const peerSubject = "shout.info.bench.peer"

func (t trial) shout(options ...shout.Option) *shout.Handler {
	return shout.NewHandler(append([]shout.Option{shout.WithDir(t.dir), shout.WithURL(""), shout.WithService("bench"), shout.WithConsole(shout.ConsoleOff)}, options...)...)
}

// connected returns a handler whose connection is up, as a peer's is.
func (t trial) connected() *shout.Handler {
	h := t.shout(shout.WithURL(t.brokers.URL))
	for !h.Stats().Connected {
		time.Sleep(time.Millisecond)
	}
	return h
}

func (t trial) expect(arrived int) {
	if arrived != t.n {
		rig.Check(fmt.Errorf("%s: %d of %d events arrived", t.Name, arrived, t.n))
	}
}

func (t trial) discard(p peer) time.Duration { return t.Run(p.handler(io.Discard), t.n) }

// toSubscriber returns the time until another process has counted the events.
func (t trial) toSubscriber(h slog.Handler) time.Duration {
	wait := rig.StartCounter(t.brokers.URL, t.n)
	start := time.Now()
	t.Run(h, t.n)
	t.expect(wait())
	return time.Since(start)
}

func (t trial) shoutToSubscriber() time.Duration {
	h := t.connected()
	defer h.Close()
	return t.toSubscriber(h)
}

func (t trial) peerToSubscriber(p peer) time.Duration {
	nc := rig.Must(nats.Connect(t.brokers.URL))
	defer nc.Close()
	return t.toSubscriber(p.handler(writerFunc(func(line []byte) error { return nc.Publish(peerSubject, line) })))
}

// shoutAlone returns the time of the calls alone, while their events are shipped.
func (t trial) shoutAlone() time.Duration {
	h := t.connected()
	calls := t.Run(h, t.n)
	rig.Check(h.Close())
	t.expect(int(h.Stats().Delivered))
	return calls
}

// record returns the messages that a producer sends at full speed.
func (t trial) record() (messages []*nats.Msg) {
	nc := rig.Must(nats.Connect(t.brokers.URL))
	defer nc.Close()
	arrived := make(chan *nats.Msg, t.n+10)
	rig.Must(nc.ChanSubscribe("shout.>", arrived))
	rig.Check(nc.Flush())
	t.shoutAlone()
	rig.Check(nc.Flush())
	for range len(arrived) {
		messages = append(messages, <-arrived)
	}
	return messages
}

// toStream times store, and counts the lines in the stream afterwards.
func (t trial) toStream(store func(*nats.Conn) time.Duration) time.Duration {
	nc := rig.Must(nats.Connect(t.brokers.URL))
	defer nc.Close()
	ctx, stream := context.Background(), t.brokers.CreateStream(nc)
	took := store(nc)

	perSubject := rig.Must(stream.Info(ctx, jetstream.WithSubjectFilter("shout.>"))).State.Subjects
	lines := int(perSubject[peerSubject]) // one a message
	if lines == 0 {
		count := sink.Func(func(_ context.Context, events []event.Event) error { lines += len(events); return nil })
		<-rig.Must(sink.Subscribe(nc, count, event.Filter{}, sink.WithoutFollow())).Done()
	}
	t.expect(lines)
	rig.Check(rig.Must(jetstream.New(nc)).DeleteStream(ctx, "SHOUT"))
	return took
}

func (t trial) shoutToStream() time.Duration {
	return t.toStream(func(*nats.Conn) time.Duration {
		h := t.connected()
		defer h.Close()
		start := time.Now()
		t.Run(h, t.n)
		rig.Check(h.Flush(context.Background()))
		return time.Since(start)
	})
}

func (t trial) peerToStream(p peer) time.Duration {
	return t.toStream(func(nc *nats.Conn) time.Duration {
		js, start := rig.Must(jetstream.New(nc)), time.Now()
		t.Run(p.handler(writerFunc(func(line []byte) error {
			_, err := js.PublishAsync(peerSubject, slices.Clone(line), jetstream.WithStallWait(time.Minute))
			return err
		})), t.n)
		<-js.PublishAsyncComplete()
		return time.Since(start)
	})
}

// toFile times write, and counts the lines in the files that it made.
func (t trial) toFile(write func(path string) time.Duration) time.Duration {
	dir := rig.Must(os.MkdirTemp(t.dir, "file"))
	defer os.RemoveAll(dir)
	took, lines := write(filepath.Join(dir, "app.log")), 0
	for _, path := range rig.Must(filepath.Glob(filepath.Join(dir, "app*.log"))) {
		f := rig.Must(os.Open(path))
		for scanner := bufio.NewScanner(f); scanner.Scan(); {
			if first := scanner.Bytes()[0]; first != ' ' && first != '\t' { // the console indents a value's further lines
				lines++
			}
		}
		f.Close()
	}
	t.expect(lines)
	return took
}

func appendTo(path string) *os.File {
	return rig.Must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
}

func (t trial) peerToFile(p peer) time.Duration {
	return t.toFile(func(path string) time.Duration {
		f := appendTo(path)
		defer f.Close()
		return t.Run(p.handler(f), t.n)
	})
}

func (t trial) shoutToFile(subscribed bool) time.Duration {
	return t.toFile(func(path string) time.Duration {
		f := rig.Must(file.New(path))
		defer f.Close()
		var h *shout.Handler
		if subscribed {
			h = t.shout()
			rig.Must(h.Subscribe(f, event.Filter{}))
		} else {
			h = t.shout(shout.WithSink(f))
		}
		defer h.Close()
		start := time.Now()
		t.Run(h, t.n)
		rig.Check(h.Flush(context.Background()))
		return time.Since(start)
	})
}

// shoutToConsole has stderr in a file, as tint's output is.
func (t trial) shoutToConsole() time.Duration {
	return t.toFile(func(path string) time.Duration {
		stderr := os.Stderr
		os.Stderr = appendTo(path)
		defer func() { os.Stderr.Close(); os.Stderr = stderr }()
		h := t.shout(shout.WithConsole(shout.ConsoleText))
		defer h.Close()
		return t.Run(h, t.n)
	})
}

// subscriberToFile replays a producer's messages as fast as a subscriber can
// decode them, put them in order and write them.
func (t trial) subscriberToFile() time.Duration {
	messages := t.record()
	return t.toFile(func(path string) time.Duration {
		f := rig.Must(file.New(path))
		defer f.Close()
		in, out := rig.Must(nats.Connect(t.brokers.URL)), rig.Must(nats.Connect(t.brokers.URL))
		defer in.Close()
		defer out.Close()
		sub := rig.Must(sink.Subscribe(in, f, event.Filter{}))
		defer sub.Close()
		ctx, start := context.Background(), time.Now()
		for _, m := range messages {
			rig.Check(out.PublishMsg(&nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}))
			rig.Check(sub.Wait(ctx, 8<<20))
		}
		rig.Check(out.Flush())
		rig.Check(sub.Flush(ctx))
		return time.Since(start)
	})
}

// disabled times debug calls that the level turns away.
func disabled(h slog.Handler, n int) time.Duration {
	l, ctx, start := slog.New(h), context.Background(), time.Now()
	for i := range n {
		l.LogAttrs(ctx, slog.LevelDebug, "not logged", slog.Int("i", i))
	}
	return time.Since(start)
}
