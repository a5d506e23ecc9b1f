// Package logfiles reads log files, plain or compressed, as one stream of
// events in order of time. Its memory does not grow with their length.
package logfiles

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
)

const batchSize = 256

// Options say what to take from the files.
type Options struct {
	// Match selects events. It is called from several goroutines.
	Match func(*event.Event) bool
	// Since and Until bound the time, where they are not zero. A line with no
	// time has that of the line before it.
	Since, Until time.Time
	// Last, if not nil, keeps only so many of the events that are there now.
	Last *int
	// Follow goes on with what is added to the files.
	Follow bool
	// Stray, if set, gets each line that is no event and that Match refuses.
	Stray func(file, line string)
}

func (o *Options) inRange(t time.Time) bool {
	return t.IsZero() || !t.Before(o.Since) && (o.Until.IsZero() || !t.After(o.Until))
}

// followed is what the files give after their present ends.
type followed struct {
	stretches chan *stretch
	files     sync.WaitGroup
	fail      context.CancelCauseFunc
}

// A merger takes entries from the sources and writes them.
type merger struct {
	ctx   context.Context
	out   sink.Sink
	batch []event.Event
	live  followed
}

// Read writes the events of the named files to out. The files are merged by
// time, and each keeps its own order. A file that is damaged or unreadable does
// not stop the others, and its error is returned at the end.
func Read(ctx context.Context, names []string, options Options, out sink.Sink) error {
	if i := slices.Index(names, Stdin); i >= 0 && slices.Contains(names[i+1:], Stdin) {
		return errors.New("standard input can be read only once")
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m := &merger{ctx: ctx, out: out, live: followed{stretches: make(chan *stretch), fail: fail}}
	sources := make([]*source, len(names))
	for i, name := range names {
		s, err := newSource(name, &options)
		if err != nil {
			return err
		}
		// A file is opened when its time comes, so a year of rotated ones costs no more than one.
		if sources[i] = s; s.regular && len(names) > 1 {
			s.head = s.firstTime()
		}
	}

	var last *lastEvents
	if options.Last != nil {
		last = &lastEvents{limit: *options.Last}
		m.out = last
	}
	if err := m.merge(slices.Clone(sources)); err != nil {
		return err
	}
	if m.out = out; last != nil {
		if err := last.writeTo(ctx, out); err != nil {
			return err
		}
	}
	var errs []error
	for _, s := range sources {
		errs = append(errs, s.err)
	}
	if err := errors.Join(errs...); err != nil || !options.Follow {
		return err
	}
	return m.follow()
}

// merge empties the sources, which it keeps sorted by head.
func (m *merger) merge(queue []*source) error {
	slices.SortStableFunc(queue, func(a, b *source) int { return a.head.Compare(b.head) })
	for len(queue) > 0 {
		s := queue[0]
		if s.stretches == nil {
			s.start(m.ctx, &m.live)
		}
		for len(s.rest) > 0 && (len(queue) == 1 || !s.rest[0].at.After(queue[1].head)) {
			m.add(s)
		}
		if err := m.refill(s); err != nil {
			return err
		}
		if len(s.rest) == 0 {
			s.current, s.rest, queue = nil, nil, queue[1:]
			continue
		}
		s.head = s.rest[0].at
		for i := 1; i < len(queue) && queue[i].head.Before(s.head); i++ {
			queue[i-1], queue[i] = queue[i], s
		}
	}
	return m.flush()
}

// refill gives s more entries if it has none, unless it is at its end. What is
// collected is written before any wait for the file.
func (m *merger) refill(s *source) error {
	for {
		if len(m.batch) >= batchSize || len(s.rest) == 0 {
			if err := m.flush(); err != nil {
				return err
			}
		}
		if len(s.rest) > 0 {
			return nil
		}
		select {
		case st, more := <-s.stretches:
			if !more {
				return nil
			}
			s.take(st)
		case <-m.ctx.Done():
			return context.Cause(m.ctx)
		}
	}
}

func (m *merger) follow() error {
	go func() {
		m.live.files.Wait()
		close(m.live.stretches)
	}()
	for {
		select {
		case st, more := <-m.live.stretches:
			if !more {
				return context.Cause(m.ctx)
			}
			s := st.from
			for s.take(st); len(s.rest) > 0; {
				m.add(s)
			}
			if err := m.flush(); err != nil {
				return err
			}
		case <-m.ctx.Done():
			return context.Cause(m.ctx)
		}
	}
}

// add moves the next entry of s to the batch.
func (m *merger) add(s *source) {
	if next := &s.rest[0]; next.stray {
		s.Stray(s.name, next.Message)
	} else {
		m.batch = append(m.batch, next.Event)
	}
	s.rest = s.rest[1:]
}

func (m *merger) flush() (err error) {
	if len(m.batch) > 0 {
		err = m.out.Write(m.ctx, m.batch)
		clear(m.batch)
		m.batch = m.batch[:0]
	}
	return cmp.Or(err, context.Cause(m.ctx))
}
