package broker

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// A logger passes on the server's warnings and errors. Clients cause most of
// them, so their rate is limited.
type logger struct {
	log      *slog.Logger
	limit    *rate.Limiter
	withheld atomic.Int64
	failure  atomic.Pointer[error]
}

func newLogger(log *slog.Logger) *logger {
	return &logger{log: log, limit: rate.NewLimiter(rate.Every(5*time.Second), 20)}
}

// fatal returns why the server could not start, which Start does not tell.
func (l *logger) fatal() error {
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *logger) Fatalf(format string, args ...any) {
	l.failure.CompareAndSwap(nil, new(fmt.Errorf(format, args...)))
}

func (l *logger) Warnf(format string, args ...any) {
	if !l.limit.Allow() {
		l.withheld.Add(1)
		return
	}
	attrs := []any{"error", fmt.Sprintf(format, args...)}
	if n := l.withheld.Swap(0); n > 0 {
		attrs = append(attrs, "withheld", n)
	}
	l.log.Warn("NATS server", attrs...)
}

func (l *logger) Errorf(format string, args ...any) { l.Warnf(format, args...) }
func (l *logger) Noticef(string, ...any)            {}
func (l *logger) Debugf(string, ...any)             {}
func (l *logger) Tracef(string, ...any)             {}
