package job

import (
	"time"

	"github.com/shout/shout/event"
)

// Component is the component of the events that this package sends.
const Component = "shout-job"

// The fields of those events. Lines logged with a job's context have the first two.
const (
	keyName    = "job"
	keyID      = "job_id"
	keyAttempt = "job_attempt"
	keyDone    = "done"
	keyTotal   = "total"
	keyNote    = "note"
	keyResult  = "result"
	keyTook    = "took"
	keyError   = "error"
	keyStack   = "stack"
	keyRetryIn = "retry_in"
)

// A Kind says what an [Update] tells.
type Kind string

// The kinds. The first five are also the messages of their events.
const (
	Started  Kind = "started"
	Progress Kind = "progress"
	Finished Kind = "finished"
	Failed   Kind = "failed"
	Expired  Kind = "expired"
	Named    Kind = "named"  // from [Job.Event]; the event's message is the name
	Logged   Kind = "logged" // a line logged with the job's context
	Missed   Kind = "missed" // events that may be the job's cannot be had; Note says why
)

// kindOf returns the kind of this package's event with a message.
func kindOf(message string) Kind {
	switch kind := Kind(message); kind {
	case Started, Progress, Finished, Failed, Expired:
		return kind
	}
	return Named
}

// An Update is one event of a job. What its kind does not tell is zero.
type Update struct {
	Kind     Kind
	Name, ID string
	Attempt  int // from 1; 0 for Logged and Missed

	Done, Total int64  // Progress; Total is 0 if unknown
	Note        string // Progress, Missed

	Took         time.Duration // Finished, Failed
	Result       event.Value   // Finished: as logged, so it may be redacted or shortened
	Error, Stack string        // Failed
	Retry        bool          // Failed: the job will be tried again

	Event event.Event // the event itself; zero if there was none
}

// Final reports whether u is the job's end.
func (u Update) Final() bool {
	return u.Kind == Finished || u.Kind == Expired || u.Kind == Failed && !u.Retry
}

// UpdateOf reads an event. It reports false if the event belongs to no job.
func UpdateOf(e *event.Event) (Update, bool) {
	u := Update{Kind: Logged, Event: *e}
	if e.Component == Component {
		u.Kind, u.Attempt = kindOf(e.Message), 1
	}
	for key, value := range e.Fields.Members() {
		switch {
		case key == keyName:
			u.Name = value.Text()
		case key == keyID:
			u.ID = value.Text()
		case key == keyAttempt:
			attempt, _ := value.Int()
			u.Attempt = int(attempt)
		case u.Kind == Progress:
			u.setProgress(key, value)
		case u.Kind == Finished || u.Kind == Failed:
			u.setEnd(key, value)
		}
	}
	return u, u.Name != "" && u.ID != ""
}

func (u *Update) setProgress(key string, value event.Value) {
	switch key {
	case keyDone:
		u.Done, _ = value.Int()
	case keyTotal:
		u.Total, _ = value.Int()
	case keyNote:
		u.Note = value.Text()
	}
}

func (u *Update) setEnd(key string, value event.Value) {
	switch key {
	case keyTook:
		u.Took, _ = time.ParseDuration(value.Text())
	case keyResult:
		u.Result = value
	case keyError:
		u.Error = value.Text()
	case keyStack:
		u.Stack = value.Text()
	case keyRetryIn:
		u.Retry = true
	}
}
