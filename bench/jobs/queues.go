package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout"
	"github.com/shout/shout/job"
)

type task struct {
	N    int
	Text string
}

// A queue is one of the two contenders.
type queue struct {
	stream  string
	enqueue func(context.Context, task) error
	work    func(context.Context, func(task) int) error // until the context ends
	flush   func(context.Context) error
	close   func() error
}

type opener func(ctx context.Context, js jetstream.JetStream, dir string) (queue, error)

// openBare returns the least that a work queue can be: it decodes, runs and
// acknowledges each job in Consume's callback. It keeps no result and logs nothing.
func openBare(ctx context.Context, js jetstream.JetStream, _ string) (queue, error) {
	stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "BARE", Subjects: []string{"bare"}, Retention: jetstream.WorkQueuePolicy})
	return queue{
		stream: "BARE",
		enqueue: func(ctx context.Context, t task) error {
			data, err := json.Marshal(t)
			if err == nil {
				_, err = js.Publish(ctx, "bare", data)
			}
			return err
		},
		work: func(ctx context.Context, do func(task) int) error {
			consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "workers"})
			if err != nil {
				return err
			}
			consuming, err := consumer.Consume(func(msg jetstream.Msg) {
				var t task
				if json.Unmarshal(msg.Data(), &t) == nil {
					do(t)
					_ = msg.Ack() // if it fails the job comes again
				}
			})
			if err != nil {
				return err
			}
			<-ctx.Done()
			consuming.Stop()
			return nil
		},
		flush: func(context.Context) error { return nil },
		close: func() error { return nil },
	}, err
}

// openShout returns a job.Queue with its defaults. For each job it also stores
// the result, and sends two events through a spool on disk to a stream.
func openShout(ctx context.Context, js jetstream.JetStream, dir string) (queue, error) {
	q, err := job.Open[task, int](ctx, js.Conn(), "bench")
	if err != nil {
		return queue{}, err
	}
	h := shout.NewHandler(shout.WithURL(js.Conn().ConnectedUrl()), shout.WithDir(dir), shout.WithConsole(shout.ConsoleOff))
	return queue{
		stream: "SHOUT_JOBS",
		enqueue: func(ctx context.Context, t task) error {
			_, err := q.Enqueue(ctx, t)
			return err
		},
		work: func(ctx context.Context, do func(task) int) error {
			return q.Work(job.WithLogger(ctx, slog.New(h)), func(_ context.Context, _ *job.Job, t task) (int, error) { return do(t), nil })
		},
		flush: func(ctx context.Context) error {
			err := h.Flush(ctx)
			if delivered := int(h.Stats().Delivered); err == nil && delivered != 2**count {
				return fmt.Errorf("%d events were delivered for %d jobs", delivered, *count)
			}
			return err
		},
		close: h.Close,
	}, nil
}
