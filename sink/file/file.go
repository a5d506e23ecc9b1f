package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/resume"
)

var errClosed = fmt.Errorf("file sink: %w", fs.ErrClosed)

// A Sink appends events to one path. It is safe for concurrent use.
type Sink struct {
	janitor *janitor

	mu      sync.Mutex
	out     *output // nil once closed
	batcher batcher
	resume  resume.Point[int]
}

// New opens the file at path, and creates it and its directories if need be.
// A symbolic link is followed. A device or pipe is written but never rotated.
func New(path string, opts ...Option) (*Sink, error) {
	s, err := newSink(path, opts)
	if err != nil {
		return nil, fmt.Errorf("file sink: %w", err)
	}
	return s, nil
}

func newSink(path string, opts []Option) (*Sink, error) {
	o, err := newOptions(opts)
	if err != nil {
		return nil, err
	}
	if _, name := filepath.Split(path); name == "" {
		return nil, fmt.Errorf("the path %q has no file name", path)
	}
	if path, err = filepath.Abs(path); err != nil { // the program may change directory
		return nil, err
	}
	s := &Sink{batcher: batcher{format: o.formatter()}}
	s.janitor = newJanitor(o, s.tidy)
	s.out = newOutput(path, o, s.janitor, &s.mu)
	if err := s.out.open(time.Now()); err != nil {
		return nil, err
	}
	s.janitor.start(singleLayout(s.out.path, o))
	return s, nil
}

// Write appends the events. It does so even if ctx is done. If it fails and is
// called again with the same events, it skips those that it had stored.
func (s *Sink) Write(_ context.Context, events []event.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out == nil {
		return errClosed
	}
	return s.resume.Run(events, func(stored *int) error {
		n, err := s.batcher.write(s.out, events[*stored:])
		*stored += n
		return err
	})
}

// tidy lets go of a file that has moved, and rotates by time, while no event comes.
func (s *Sink) tidy() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out != nil {
		s.janitor.report(s.out.check(time.Now()))
	}
}

// Close closes the file, and waits for compression and deletion to finish.
// Later calls do nothing, and later writes fail with [fs.ErrClosed].
func (s *Sink) Close() (err error) {
	s.mu.Lock()
	if s.out != nil {
		err = errors.Join(s.out.settle(), s.out.close())
		s.out = nil
	}
	s.mu.Unlock()
	s.janitor.stop()
	return err
}
