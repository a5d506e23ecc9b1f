package shout

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/logctx"
)

// Shout logs an info event through the default handler. args are as for
// [slog.Info].
//
// The default handler is slog's, if that is a Handler or wraps one. Otherwise
// it is the last one installed, or one that is made on first use and leaves
// slog's default alone.
func Shout(message string, args ...any) {
	if h := defaultHandler().handler; h.Enabled(context.Background(), slog.LevelInfo) {
		logAt(context.Background(), h, slog.LevelInfo, callerPC(), message, args)
	}
}

// Fatal logs a fatal event through the default handler, whatever the level,
// flushes, and exits with status 1.
func Fatal(message string, args ...any) {
	logAt(logctx.Always(context.Background()), defaultHandler().handler, LevelFatal, callerPC(), message, args)
	os.Exit(1)
}

// Component returns a logger for a component. It looks the default handler up
// as it logs, so it can be kept in a package's variable before Install runs.
func Component(name string) *slog.Logger {
	return slog.New(&lateHandler{derive: func(h slog.Handler) slog.Handler {
		return h.WithAttrs([]slog.Attr{slog.String(encode.ComponentKey, name)})
	}})
}

// callerPC returns the PC of the call to its caller.
func callerPC() uintptr {
	var pcs [1]uintptr
	runtime.Callers(3, pcs[:])
	return pcs[0]
}

func logAt(ctx context.Context, h slog.Handler, level slog.Level, pc uintptr, message string, args []any) {
	r := slog.NewRecord(time.Now(), level, message, pc)
	r.Add(args...)
	_ = h.Handle(ctx, r)
}

// A choice is the default handler for as long as logger is slog's default.
type choice struct {
	logger  *slog.Logger
	handler slog.Handler
}

var (
	chosen   atomic.Pointer[choice]
	fallback atomic.Pointer[Handler]
	makeOnce sync.Once
)

func defaultHandler() *choice {
	logger := slog.Default()
	if c := chosen.Load(); c != nil && c.logger == logger {
		return c
	}
	c := &choice{logger, logger.Handler()}
	if !leadsToShout(c.handler) {
		if fallback.Load() == nil {
			makeOnce.Do(func() { fallback.Store(NewHandler()) })
		}
		c.handler = fallback.Load()
	}
	chosen.Store(c)
	return c
}

// A probe is an attribute's value that a Handler sets when it is passed one.
// Wrappers pass attributes on, so it finds a Handler behind any of them.
type probe struct{ found bool }

const probeKey = "shout probe"

func leadsToShout(h slog.Handler) bool {
	p := new(probe)
	h.WithAttrs([]slog.Attr{slog.Any(probeKey, p)})
	return p.found
}

func answerProbe(attrs []slog.Attr) bool {
	if attrs[0].Key != probeKey {
		return false
	}
	p, ok := attrs[0].Value.Any().(*probe)
	if ok {
		p.found = true
	}
	return ok
}

// A lateHandler derives from whichever handler is the default.
type lateHandler struct {
	derive func(slog.Handler) slog.Handler
	last   atomic.Pointer[derived]
}

type derived struct {
	from *choice
	slog.Handler
}

func (l *lateHandler) current() slog.Handler {
	from, d := defaultHandler(), l.last.Load()
	if d == nil || d.from != from {
		d = &derived{from, l.derive(from.handler)}
		l.last.Store(d)
	}
	return d.Handler
}

func (l *lateHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return l.current().Enabled(ctx, level)
}

func (l *lateHandler) Handle(ctx context.Context, r slog.Record) error {
	return l.current().Handle(ctx, r)
}

func (l *lateHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &lateHandler{derive: func(h slog.Handler) slog.Handler { return l.derive(h).WithAttrs(attrs) }}
}

func (l *lateHandler) WithGroup(name string) slog.Handler {
	return &lateHandler{derive: func(h slog.Handler) slog.Handler { return l.derive(h).WithGroup(name) }}
}
