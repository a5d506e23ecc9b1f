package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"syscall"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/resume"
	"github.com/shout/shout/sink"
)

// A Tree appends each event to a file that is named after it. Each file is
// written and rotated as by a [Sink]. It is safe for concurrent use.
type Tree struct {
	pattern *pattern
	opts    *options
	janitor *janitor

	mu      sync.Mutex
	open    map[string]*treeFile // nil once closed
	started bool
	batcher batcher
	resume  resume.Point[map[string]int] // how many events each path has
	groups  grouper
	scratch []event.Event
}

type treeFile struct {
	*output
	used time.Time
}

// NewTree returns a Tree for a path with placeholders, such as
// "logs/{service}/{date}.log". They are {service}, {component}, {host}, {type}
// and {date}, which is the day of the event's time. Names are reduced as by
// [event.Token], so no event can steer its file elsewhere.
//
// Compression and retention cover the whole tree: the backups, and with {date}
// the files that were last written before today. Nothing on disk is touched
// until the first Write.
func NewTree(path string, opts ...Option) (*Tree, error) {
	o, optionsErr := newOptions(opts)
	p, patternErr := parsePattern(path)
	if err := cmp.Or(optionsErr, patternErr); err != nil {
		return nil, fmt.Errorf("file sink: %w", err)
	}
	t := &Tree{pattern: p, opts: o, open: map[string]*treeFile{}, batcher: batcher{format: o.formatter()}}
	t.janitor = newJanitor(o, t.tidy)
	return t, nil
}

// Write appends the events, each file's in order. It does so even if ctx is
// done. If it fails and is called again with the same events, it skips those
// that it had stored. Events whose path cannot be a file, because a directory
// has that name for instance, are left out with a [sink.RejectedError].
func (t *Tree) Write(_ context.Context, events []event.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		return errClosed
	}
	if !t.started {
		t.started = true
		t.janitor.start(t.pattern.layout(t.opts))
	}
	var rejected sink.RejectedError
	err := t.resume.Run(events, func(stored *map[string]int) (failure error) {
		groups := t.groups.split(events, t.pattern, t.opts.location)
		for _, g := range groups {
			before := (*stored)[g.path]
			picked := g.indexes[before:]
			n, err := t.writeTo(g.path, events, picked)
			g.stored = before + n
			if t.blames(err) {
				rejected.Count, rejected.Err = rejected.Count+len(picked)-n, cmp.Or(rejected.Err, err)
			} else {
				failure = cmp.Or(failure, err)
			}
		}
		if failure != nil {
			*stored = make(map[string]int)
			for _, g := range groups {
				(*stored)[g.path] = g.stored
			}
		}
		return failure
	})
	if err == nil && rejected.Count > 0 {
		return &rejected
	}
	return err
}

// A group is the events of a batch that go to one path.
type group struct {
	path    string
	indexes []int
	stored  int
}

// A grouper splits batches by path. It remembers paths from one to the next.
type grouper struct {
	byKey  map[pathKey]*group
	byPath map[string]*group
	used   []*group
}

// maxKeys is how many of them a grouper keeps between batches.
const maxKeys = 4096

// split returns groups that are valid until the next call.
func (gr *grouper) split(events []event.Event, p *pattern, location *time.Location) []*group {
	if gr.byKey == nil || len(gr.byKey) > maxKeys {
		gr.byKey, gr.byPath = map[pathKey]*group{}, map[string]*group{}
	}
	for _, g := range gr.used {
		g.indexes = g.indexes[:0]
	}
	gr.used = gr.used[:0]
	for i := range events {
		key := p.key(&events[i], location)
		g := gr.byKey[key]
		if g == nil {
			path := p.path(key)
			g = cmp.Or(gr.byPath[path], &group{path: path})
			gr.byPath[path], gr.byKey[key.detached()] = g, g
		}
		if g.indexes = append(g.indexes, i); len(g.indexes) == 1 {
			gr.used = append(gr.used, g)
		}
	}
	return gr.used
}

func (t *Tree) writeTo(path string, events []event.Event, picked []int) (int, error) {
	if len(picked) < len(events) {
		t.scratch = t.scratch[:0]
		defer func() { clear(t.scratch) }()
		for _, i := range picked {
			t.scratch = append(t.scratch, events[i])
		}
		events = t.scratch
	}
	f := t.open[path]
	if f == nil {
		if len(t.open) == t.opts.maxOpen {
			t.janitor.report(t.release(t.longestIdle()))
		}
		f = &treeFile{output: newOutput(path, t.opts, t.janitor, &t.mu)}
		t.open[path] = f
	}
	f.used = time.Now()
	return t.batcher.write(f.output, events)
}

// blames reports whether err is due to the names in an event, and not to the
// tree as a whole, which someone may yet repair.
func (t *Tree) blames(err error) bool {
	var failure *fs.PathError
	return !t.pattern.isFixed() && errors.As(err, &failure) && len(failure.Path) > len(t.pattern.root) &&
		(errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG))
}

func (t *Tree) longestIdle() (path string) {
	var since time.Time
	for p, f := range t.open {
		if path == "" || f.used.Before(since) {
			path, since = p, f.used
		}
	}
	return path
}

func (t *Tree) release(path string) error {
	f := t.open[path]
	delete(t.open, path)
	return errors.Join(f.settle(), f.close())
}

// tidy closes the files that get no events.
func (t *Tree) tidy() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for path, f := range t.open {
		if time.Since(f.used) > tidyInterval {
			t.janitor.report(t.release(path))
		}
	}
}

// Close closes the files, and waits for compression and deletion to finish.
// Later calls do nothing, and later writes fail with [fs.ErrClosed].
func (t *Tree) Close() (err error) {
	t.mu.Lock()
	for path := range t.open {
		err = errors.Join(err, t.release(path))
	}
	t.open = nil
	t.mu.Unlock()
	t.janitor.stop()
	return err
}
