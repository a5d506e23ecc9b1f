package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/shout/shout/job"
)

// A chore is a job that the shop's worker does over and over.
type chore struct {
	name, note string
	items      int64
	takes      time.Duration
	failure    error // if set, what ends it two thirds of the way
}

var chores = []chore{
	{"reindex-catalogue", "writing the search index", 48_200, 150 * time.Second, nil},
	{"resize-images", "making thumbnails", 1_260, 40 * time.Second, nil},
	{"send-invoices", "rendering PDFs", 85, 12 * time.Second, nil},
	{"import-prices", "reading supplier.csv", 9_000, 24 * time.Second, errors.New(`supplier.csv line 6001: "n/a" is not a price`)},
}

func (c chore) repeat(ctx context.Context, logger *slog.Logger) {
	for ctx.Err() == nil {
		// Run reports the outcome.
		_, _ = job.Run(job.WithLogger(ctx, logger), c.name, c.do)
		sleep(ctx, c.takes)
	}
}

func (c chore) do(ctx context.Context, j *job.Job) (string, error) {
	const pause = 2 * time.Second
	steps := int64(c.takes / pause)
	for step := range steps {
		if c.failure != nil && step == steps*2/3 {
			return "", c.failure
		}
		if !sleep(ctx, pause) {
			return "", ctx.Err()
		}
		j.Progress(c.items*(step+1)/steps, c.items, c.note)
	}
	return fmt.Sprint(c.items, " done"), nil
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
