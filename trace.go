package shout

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/shout/shout/internal/callsite"
)

// Trace logs a debug event when the calling function begins, and returns a
// function that logs another, with "took", when it ends:
//
//	defer shout.Trace(ctx, "id", id)()
//
// Both have the function's name and args, and go through the default handler.
// Given the address of the function's error, the second also has that error,
// or the value of a panic, which then goes on unwinding:
//
//	defer shout.Trace(ctx, "id", id)(&err)
//
// While debug events are off, Trace costs a few nanoseconds.
func Trace(ctx context.Context, args ...any) func(err ...*error) {
	if h := defaultHandler().handler; h.Enabled(ctx, slog.LevelDebug) {
		return trace(ctx, h, slog.LevelDebug, callerPC(), args)
	}
	return noTrace
}

// TraceAt is [Trace] at another level.
func TraceAt(ctx context.Context, level slog.Level, args ...any) func(err ...*error) {
	if h := defaultHandler().handler; h.Enabled(ctx, level) {
		return trace(ctx, h, level, callerPC(), args)
	}
	return noTrace
}

func noTrace(...*error) {}

func trace(ctx context.Context, h slog.Handler, level slog.Level, pc uintptr, args []any) func(...*error) {
	name := callsite.ShortName(callsite.At(pc).Source.Function)
	// Encoded now, so that both events show the arguments as they were given.
	h = h.WithAttrs(slices.Insert(slog.Group("", args...).Value.Group(), 0, slog.String("func", name)))
	logAt(ctx, h, level, pc, "begin "+name, nil)
	start := time.Now()
	return func(err ...*error) {
		end := []any{slog.Duration("took", time.Since(start))}
		if len(err) > 0 {
			if p := recover(); p != nil {
				defer panic(p)
				end = append(end, "panic", fmt.Sprint(p))
			} else if err[0] != nil && *err[0] != nil {
				end = append(end, "error", *err[0])
			}
		}
		if h.Enabled(ctx, level) {
			logAt(ctx, h, level, pc, "end "+name, end)
		}
	}
}
