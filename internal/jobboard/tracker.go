// Package jobboard folds the events of jobs into one row for each, and shows
// the rows in a terminal.
package jobboard

import (
	"cmp"
	"container/list"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/job"
)

const (
	maxOpen  = 10000 // rows of jobs that have not ended
	maxEnded = 200
	// silence is how long a program may send nothing, not even its heartbeat,
	// before its running jobs count as lost.
	silence = 95 * time.Second
)

// Filter selects what a Tracker needs: the events of package job, and the meta
// events that tell whether their programs still live.
func Filter() event.Filter {
	return event.Filter{Types: event.Common | event.Only(event.Meta), Components: []string{job.Component, ""}}
}

// A Tracker is a sink that keeps a row for each open job and for those that
// ended last. Its memory is bounded, and it is safe for concurrent use. The
// zero Tracker is ready.
type Tracker struct {
	mu          sync.Mutex
	rows        map[string]*list.Element // by id; each is in open or ended
	open, ended list.List                // of *tracked, least lately updated first
	programs    map[string]*program      // by run, while they have open jobs
	totals      Totals
	onEvict     func(Row) // if set, gets each row that makes room for a newer one
}

// Totals counts the jobs that have ended, with or without a row.
type Totals struct {
	Finished int `json:"finished"`
	Failed   int `json:"failed"`
	Expired  int `json:"expired"`
}

type program struct {
	run      string
	seen     time.Time
	stopped  bool // it said so
	unlinked bool
	jobs     int
}

// Write implements [sink.Sink].
func (t *Tracker) Write(_ context.Context, events []event.Event) error {
	for i := range events {
		t.Add(&events[i])
	}
	return nil
}

// Add takes one event. If it changed a job's row, Add returns the row.
func (t *Tracker) Add(e *event.Event) (Row, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.programs[e.Run]; p != nil {
		p.seen = later(p.seen, e.Time)
		p.stopped = p.stopped || e.Type == event.Meta && e.Message == control.Stopped
	}
	if e.Component != job.Component {
		return Row{}, false
	}
	u, ok := job.UpdateOf(e)
	if !ok {
		return Row{}, false
	}
	if t.rows == nil {
		t.rows, t.programs = map[string]*list.Element{}, map[string]*program{}
	}
	var r *tracked
	if element := t.rows[u.ID]; element == nil {
		r = &tracked{Row: Row{Name: clip(u.Name), ID: strings.Clone(u.ID), Started: e.Time.Add(-u.Took)}}
	} else if r = element.Value.(*tracked); r.outdates(u) {
		return Row{}, false
	} else {
		t.remove(element)
	}
	r.apply(u)
	t.insert(r, e)
	return r.at(e.Time), true
}

func (t *Tracker) insert(r *tracked, e *event.Event) {
	rows, limit := &t.ended, maxEnded
	switch r.State {
	case Finished:
		t.totals.Finished++
	case Failed:
		t.totals.Failed++
	case Expired:
		t.totals.Expired++
	default:
		rows, limit = &t.open, maxOpen
		if r.program = t.programs[e.Run]; r.program == nil {
			r.program = &program{run: strings.Clone(e.Run), seen: e.Time}
			t.programs[r.program.run] = r.program
		}
		r.program.jobs++
	}
	t.rows[r.ID] = rows.PushBack(r)
	if rows.Len() > limit {
		if t.onEvict != nil {
			t.onEvict(rows.Front().Value.(*tracked).at(time.Now()))
		}
		t.remove(rows.Front())
	}
}

func (t *Tracker) remove(element *list.Element) {
	r := element.Value.(*tracked)
	delete(t.rows, r.ID)
	if r.State.Ended() {
		t.ended.Remove(element)
		return
	}
	t.open.Remove(element)
	if r.program.jobs--; r.program.jobs == 0 {
		delete(t.programs, r.program.run)
	}
	r.program = nil
}

// Rows returns the rows as they stand at now: running jobs, oldest first, then
// those that wait for a retry, then the others, newest first.
func (t *Tracker) Rows(now time.Time) []Row {
	t.mu.Lock()
	rows := make([]Row, 0, len(t.rows))
	for _, element := range t.rows {
		rows = append(rows, element.Value.(*tracked).at(now))
	}
	t.mu.Unlock()
	slices.SortFunc(rows, func(a, b Row) int {
		age := b.Updated.Compare(a.Updated)
		if a.State == Running {
			age = a.Started.Compare(b.Started)
		}
		return cmp.Or(a.State.rank()-b.State.rank(), age, strings.Compare(a.ID, b.ID))
	})
	return rows
}

// setLinked notes whether a local program can be reached. That tells of a
// killed one sooner than its silence does.
func (t *Tracker) setLinked(run string, linked bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.programs[run]; p != nil {
		p.unlinked = !linked
	}
}

// Totals returns the counts so far.
func (t *Tracker) Totals() Totals {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
