package file

import (
	"fmt"
	"sync"
	"time"

	"github.com/shout/shout/internal/guard"
)

const (
	tidyInterval = time.Minute
	// repeatSilence is how long a failure that goes on is not reported again.
	repeatSilence = time.Hour
)

// A janitor is a sink's one goroutine. It compresses and deletes finished
// files, and calls the error handler, which may then log to the same sink.
type janitor struct {
	opts *options
	tidy func() // the sink's own chores

	woken    chan struct{}
	failures chan error
	stopping chan struct{}
	stopOnce sync.Once
	running  sync.WaitGroup

	reported map[string]time.Time
}

func newJanitor(o *options, tidy func()) *janitor {
	return &janitor{
		opts: o, tidy: tidy, reported: map[string]time.Time{},
		woken: make(chan struct{}, 1), failures: make(chan error, 16), stopping: make(chan struct{}),
	}
}

// start has the janitor look after the files of a layout, at once and from then on.
func (j *janitor) start(files layout) {
	j.wake()
	j.running.Go(func() {
		ticker := time.NewTicker(tidyInterval)
		defer ticker.Stop()
		for stopped := false; !stopped || len(j.woken)+len(j.failures) > 0; {
			select {
			case <-ticker.C:
				j.tidy()
				j.wake()
			case <-j.woken:
				j.handle(files.sweep(j.opts, time.Now()))
			case err := <-j.failures:
				j.handle(err)
			case <-j.stopping:
				stopped = true
			}
		}
	})
}

// wake says that a file may be finished.
func (j *janitor) wake() {
	select {
	case j.woken <- struct{}{}:
	default:
	}
}

// report passes a failure, if err is one, to the error handler. It does not wait.
func (j *janitor) report(err error) {
	if err == nil {
		return
	}
	select {
	case j.failures <- err:
	default:
	}
}

func (j *janitor) handle(err error) {
	const maxRemembered = 100
	if err == nil || time.Since(j.reported[err.Error()]) < repeatSilence {
		return
	}
	if len(j.reported) == maxRemembered {
		clear(j.reported)
	}
	j.reported[err.Error()] = time.Now()
	_ = guard.CallBackground(func() error {
		j.opts.onError(fmt.Errorf("file sink: %w", err))
		return nil
	})
}

// stop waits for the work that is due, and ends the goroutine.
func (j *janitor) stop() {
	j.stopOnce.Do(func() { close(j.stopping) })
	j.running.Wait()
}
