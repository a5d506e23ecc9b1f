package main

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A scenario's clock stops when every job has been run, the server has removed
// them all, and every event is stored.
type scenario struct {
	name    string
	backlog bool // the jobs are enqueued before the clock starts
}

var scenarios = []scenario{{"flowing", false}, {"backlog", true}}

func (s scenario) run(url, dir string, open opener) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	nc, err := nats.Connect(url)
	if err != nil {
		return 0, err
	}
	defer nc.Close()
	js, err := jetstream.New(nc)
	if err != nil {
		return 0, err
	}
	q, err := open(ctx, js, dir)
	if err != nil {
		return 0, err
	}
	defer q.close() //nolint:errcheck // the figures are taken by then
	stream, err := js.Stream(ctx, q.stream)
	if err != nil {
		return 0, err
	}
	if s.backlog {
		if err := produce(ctx, q); err != nil {
			return 0, err
		}
	}

	start := time.Now()
	var ran atomic.Int64
	allRan, worked := make(chan struct{}), make(chan error, 1)
	go func() {
		worked <- q.work(ctx, func(t task) int {
			if ran.Add(1) == int64(*count) {
				close(allRan)
			}
			return t.N + len(t.Text)
		})
	}()
	if !s.backlog {
		if err := produce(ctx, q); err != nil {
			return 0, err
		}
	}
	select {
	case <-allRan:
	case err := <-worked:
		return 0, errors.Join(errors.New("the worker stopped early"), err)
	}
	for left := true; left; time.Sleep(time.Millisecond) {
		info, err := stream.Info(ctx)
		if err != nil {
			return 0, err
		}
		left = info.State.Msgs > 0
	}
	err = q.flush(ctx)
	took := time.Since(start)
	cancel()
	return took, errors.Join(err, <-worked)
}

// produce enqueues the jobs. Each producer waits for one to be stored before it sends the next.
func produce(ctx context.Context, q queue) error {
	text := strings.Repeat("x", *size)
	errs := make([]error, *producers)
	var wg sync.WaitGroup
	for p := range *producers {
		wg.Go(func() {
			for n := p; n < *count && errs[p] == nil; n += *producers {
				errs[p] = q.enqueue(ctx, task{n, text})
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}
