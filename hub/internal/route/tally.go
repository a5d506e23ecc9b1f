package route

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/sink"
)

// A tally is the counts of an output, and of those that it has replaced.
type tally struct {
	log              *slog.Logger
	quiet, recovered rate.Sometimes

	mu     sync.Mutex
	status admin.Sink
}

func newTally(log *slog.Logger) *tally {
	return &tally{log: log, quiet: rate.Sometimes{Interval: time.Minute}, recovered: rate.Sometimes{Interval: time.Minute}}
}

func (t *tally) count(change func(*admin.Sink)) admin.Sink {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.status)
	return t.status
}

func (t *tally) read() admin.Sink { return t.count(func(*admin.Sink) {}) }

// noteWrite counts a Write of n events, and reports whether it is done with.
func (t *tally) noteWrite(n int, err error) (done bool) {
	if refusal, ok := errors.AsType[*sink.RejectedError](err); ok {
		t.noteError(fmt.Errorf("the destination refused events: %w", err))
		n, err = n-min(refusal.Count, n), nil
	} else if err != nil {
		t.noteError(err)
	}
	var wasFailing bool
	t.count(func(s *admin.Sink) {
		if wasFailing, s.Failing = s.Failing, err != nil; err == nil {
			s.Written += uint64(n)
		}
	})
	if wasFailing && err == nil {
		t.recovered.Do(func() { t.log.Info("the sink works again") })
	}
	return err == nil
}

func (t *tally) noteError(err error) {
	if errors.Is(err, errNoted) {
		return
	}
	t.count(func(s *admin.Sink) { s.Errors, s.LastError, s.LastErrorAt = s.Errors+1, err.Error(), time.Now() })
	t.quiet.Do(func() { t.log.Warn("trouble on a route", "error", err) })
}
