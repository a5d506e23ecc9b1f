package jobboard

import (
	"strings"
	"time"

	"github.com/shout/shout/job"
)

// A State is where a job stands.
type State string

// The states.
const (
	Running  State = "running"
	Retrying State = "retrying" // an attempt failed, and another will follow
	Lost     State = "lost"     // its program stopped or fell silent
	Finished State = "finished"
	Failed   State = "failed"
	Expired  State = "expired"
)

// Ended reports whether nothing more will happen to a job in this state.
func (s State) Ended() bool { return s == Finished || s == Failed || s == Expired }

func (s State) rank() int {
	switch s {
	case Running:
		return 0
	case Retrying:
		return 1
	}
	return 2
}

// A Row is what is known of one job. Its strings are users' text.
type Row struct {
	Name    string    `json:"name"`
	ID      string    `json:"id"`
	State   State     `json:"state"`
	Attempt int       `json:"attempt"` // from 1
	Service string    `json:"service"`
	Host    string    `json:"host"`
	Started time.Time `json:"started"` // of this attempt
	Updated time.Time `json:"updated"`

	Done    int64   `json:"done"`
	Total   int64   `json:"total"`             // 0 if unknown
	Rate    float64 `json:"rate"`              // of Done, a second, lately; 0 if unknown
	Left    float64 `json:"left"`              // seconds; 0 if unknown
	Elapsed float64 `json:"elapsed"`           // seconds
	Note    string  `json:"note,omitempty"`    // the last note or named event
	Outcome string  `json:"outcome,omitempty"` // the start of the result or error
}

// rateWindow is how far back a rate looks: between one and two of these.
const rateWindow = 5 * time.Second

type sample struct {
	time time.Time
	done int64
}

// tracked is a Row with what it takes to keep it up to date.
type tracked struct {
	Row
	program      *program // nil once the job has ended
	older, newer sample   // the rate is measured from older
	progressed   time.Time
}

// outdates reports whether the row already tells of a later stage than u, as
// when a dead worker's last events arrive after those of its successor.
func (r *tracked) outdates(u job.Update) bool {
	switch {
	case r.State.Ended():
		return true
	case u.Final():
		return false
	case u.Attempt != r.Attempt:
		return u.Attempt < r.Attempt
	}
	return r.program.run != u.Event.Run && u.Event.Time.Before(r.Updated)
}

func (r *tracked) apply(u job.Update) {
	e := &u.Event
	if u.Kind == job.Started {
		*r = tracked{Row: Row{Name: r.Name, ID: r.ID, Started: e.Time}}
	}
	if r.Service != e.Service || r.Host != e.Host {
		r.Service, r.Host = clip(e.Service), clip(e.Host)
	}
	r.State, r.Updated, r.Attempt = Running, e.Time, u.Attempt
	switch u.Kind {
	case job.Progress:
		r.progress(sample{e.Time, u.Done})
		r.Total, r.Note = u.Total, clip(u.Note)
	case job.Named:
		r.Note = clip(e.Message)
	case job.Finished:
		r.State, r.Elapsed, r.Outcome = Finished, u.Took.Seconds(), clip(u.Result.Text())
	case job.Failed:
		r.State, r.Elapsed, r.Outcome = Failed, u.Took.Seconds(), clip(u.Error)
		if u.Retry {
			r.State = Retrying
		}
	case job.Expired:
		r.State = Expired
	}
}

func (r *tracked) progress(s sample) {
	switch {
	case r.progressed.IsZero() || s.done < r.Done: // the first report, or a new stage
		r.older, r.newer = s, s
	case s.time.Sub(r.newer.time) >= rateWindow:
		r.older, r.newer = r.newer, s
	}
	r.Done, r.progressed = s.done, s.time
}

// at returns the row as it stands at now.
func (r *tracked) at(now time.Time) Row {
	row := r.Row
	if row.State != Running {
		return row
	}
	if r.program.stopped || r.program.unlinked || now.Sub(r.program.seen) > silence {
		row.State, row.Elapsed = Lost, r.Updated.Sub(r.Started).Seconds()
		return row
	}
	row.Elapsed = max(now.Sub(r.Started).Seconds(), 0)
	if span := r.progressed.Sub(r.older.time); span > 0 {
		// The rate of a job that has stalled sinks.
		span = max(span, now.Sub(r.progressed))
		row.Rate = (float64(r.Done) - float64(r.older.done)) / span.Seconds()
	}
	if row.Rate > 0 && row.Total > row.Done {
		row.Left = (float64(row.Total) - float64(row.Done)) / row.Rate
	}
	return row
}

// clip returns a copy of the start of s, which keeps no event in memory.
func clip(s string) string {
	const limit = 300
	if len(s) > limit {
		return strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return strings.Clone(s)
}
