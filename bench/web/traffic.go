package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/shout/shout"
	"github.com/shout/shout/hub"
)

// traffic logs numbered requests from five components: 90% info, 8% warn and 2% error.
type traffic struct {
	handler *shout.Handler
	loggers []*slog.Logger
	sent    int
}

func newTraffic(h *hub.Hub) *traffic {
	t := &traffic{handler: shout.NewHandler(shout.WithURL(h.NATSURL()), shout.WithDir(*dir), shout.WithService("shop"),
		shout.WithConsole(shout.ConsoleOff), shout.WithWaitWhenFull())}
	for _, component := range []string{"http", "db", "cache", "auth", "queue"} {
		t.loggers = append(t.loggers, slog.New(t.handler).With("component", component))
	}
	return t
}

// sendUpTo logs until total events have been sent.
func (t *traffic) sendUpTo(ctx context.Context, total int) {
	for ; t.sent < total && ctx.Err() == nil; t.sent++ {
		level, status := slog.LevelInfo, 200
		switch share := t.sent / len(t.loggers) % 50; {
		case share == 0:
			level, status = slog.LevelError, 502
		case share <= 4:
			level, status = slog.LevelWarn, 404
		}
		t.loggers[t.sent%len(t.loggers)].LogAttrs(ctx, level, "request served", slog.Int("n", t.sent), slog.Int("status", status),
			slog.String("method", "GET"), slog.String("path", "/products/lamp-oak"), slog.Duration("took", time.Duration(t.sent%900)*time.Millisecond))
	}
}
