package jobboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/job"
	"github.com/shout/shout/sink/text"
)

// A Queue is a queue of any payload and result.
type Queue = job.Queue[json.RawMessage, json.RawMessage]

var errNoQueues = errors.New("no queue of jobs has been opened on this bus")

// OpenQueue is [job.Open] for a command that only looks: it creates no stream.
func OpenQueue(ctx context.Context, nc *nats.Conn, prefix, name string) (*Queue, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	if _, err := js.StreamNameBySubject(ctx, prefix+"job.queue.*"); errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, errNoQueues
	}
	return job.Open[json.RawMessage, json.RawMessage](ctx, nc, name, job.WithPrefix(prefix)) // which explains any other failure
}

// WriteKept lists a queue's kept jobs as their last "failed" events, with the
// payload added and its secrets masked. It returns how many there were.
func WriteKept(ctx context.Context, out *text.Sink, q *Queue, name string) (n int, err error) {
	secrets := encode.NewSecrets(encode.DefaultSecrets)
	for k, err := range q.Kept(ctx) {
		if err != nil {
			return n, err
		}
		payload := event.Value(k.Payload)
		if !payload.Valid() {
			payload = event.String(fmt.Sprintf("(%d bytes that cannot be read)", len(k.Payload)))
		}
		e := event.Event{
			Time: k.Time, Type: event.Error, Level: event.Error.Level(), Version: event.Version,
			Service: name, Component: job.Component, Message: string(job.Failed),
			Fields: event.Object(
				event.Member{Key: "job_id", Value: event.String(k.ID)},
				event.Member{Key: "job_attempt", Value: event.Value(fmt.Sprint(k.Attempts))},
				event.Member{Key: "error", Value: event.String(k.Message)},
				event.Member{Key: "payload", Value: secrets.Mask(payload)},
				event.Member{Key: "stack", Value: event.String(k.Stack)},
			),
		}
		if err := out.Write(ctx, []event.Event{e}); err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}
