package job

import (
	"errors"
	"fmt"
)

var (
	// ErrNoJetStream means that the server cannot hold a queue.
	ErrNoJetStream = errors.New(`job: queues need JetStream, which this server or account lacks: use "shout serve", "nats-server -js" or package job/embedded`)
	// ErrExpired means that a job was dropped because of [WithExpiry].
	ErrExpired = errors.New("job: expired")
	// ErrUnknown means that the queue has no record of a job.
	ErrUnknown = errors.New("job: unknown job")
)

// An Error is the last failure of a job that will not be tried again.
type Error struct {
	ID       string
	Attempts int
	Message  string
	Stack    string
}

func (e *Error) Error() string {
	return fmt.Sprintf("job %s failed on attempt %d: %s", e.ID, e.Attempts, e.Message)
}

// Permanent marks a worker's error as one that no retry can cure.
// It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }
