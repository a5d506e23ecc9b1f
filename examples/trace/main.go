// Trace shows the events that shout.Trace sends as functions begin and end.
//
// It sets the level to debug. A real program would leave that to
// "shout-tail -types all", which turns debug events on while it runs.
package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/shout/shout"
)

func main() {
	defer shout.Install(shout.WithLevel(slog.LevelDebug)).Close()

	ctx := shout.With(context.Background(), "request", "r-17")
	if err := checkout(ctx, "teapot"); err != nil {
		slog.ErrorContext(ctx, "checkout failed", "err", err)
	}
}

func checkout(ctx context.Context, item string) (err error) {
	defer shout.Trace(ctx, "item", item)(&err)
	reserve(ctx, item)
	return errors.New("card declined")
}

func reserve(ctx context.Context, item string) {
	defer shout.Trace(ctx, "item", item)()
	time.Sleep(12 * time.Millisecond)
}
