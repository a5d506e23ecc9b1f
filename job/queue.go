package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Queue holds the jobs of one name, each with a payload P and a result R,
// which travel as JSON. It is safe for concurrent use, and needs no closing.
type Queue[P, R any] struct {
	store *store
	ids   idSource
}

// Open returns the queue with a name, which may hold letters, digits, _ and -.
// It creates the streams that are missing, and returns [ErrNoJetStream] if the
// server cannot have any. Use struct{} for a payload or result that is not needed.
func Open[P, R any](ctx context.Context, nc *nats.Conn, name string, opts ...Option) (*Queue[P, R], error) {
	s, err := openStore(ctx, nc, name, newOptions(opts))
	if err != nil {
		return nil, err
	}
	return &Queue[P, R]{store: s}, nil
}

// Enqueue adds a job, and returns its id once JetStream has stored it.
// After a timeout the job may or may not have been added.
func (q *Queue[P, R]) Enqueue(ctx context.Context, payload P, opts ...EnqueueOption) (id string, err error) {
	data, err := json.Marshal(payload)
	if err != nil {
		return "", q.store.explain("encode the payload", err)
	}
	return q.enqueue(ctx, data, opts)
}

func (q *Queue[P, R]) enqueue(ctx context.Context, payload []byte, opts []EnqueueOption) (string, error) {
	t := ticket{id: q.ids.next(), payload: payload}
	for _, opt := range opts {
		opt(&t)
	}
	err := q.store.checkSize("payload", payload)
	if err == nil {
		_, err = q.store.js.Publish(ctx, q.store.queueSubject, t.encode())
	}
	if err != nil {
		return "", q.store.explain("enqueue", err)
	}
	return t.id, nil
}

// Wait returns a job's result once it has one, to any number of callers in any
// process, for up to seven days. It reads the stored outcome and no log event,
// and rides out outages. The error is an [*Error] if the job failed for good,
// [ErrExpired] if it was dropped, and [ErrUnknown] if the queue is empty and
// has no outcome for the id.
func (q *Queue[P, R]) Wait(ctx context.Context, id string) (result R, err error) {
	o, err := q.store.await(ctx, id)
	switch {
	case err != nil:
		return result, err
	case o.kind == Expired:
		return result, fmt.Errorf("%w: %s", ErrExpired, id)
	case o.kind != Finished:
		return result, &Error{ID: id, Attempts: o.attempt, Message: o.message, Stack: o.stack}
	}
	err = json.Unmarshal(o.result, &result)
	return result, q.store.explain("decode the result of "+id, err)
}

// A Kept is a job that failed for good, and is kept for inspection.
type Kept struct {
	Error
	Time    time.Time // of its last failure
	Payload []byte    // as it was stored, since it may be why the job failed
}

// Kept yields the jobs that failed for good, oldest first. They stay until
// [Queue.Retry] or [Queue.Discard]. An error ends the sequence.
func (q *Queue[P, R]) Kept(ctx context.Context) iter.Seq2[Kept, error] {
	return func(yield func(Kept, error) bool) {
		for next := uint64(1); ; {
			msg, err := q.store.failed.GetMsg(ctx, next, jetstream.WithGetMsgSubject(q.store.subject("failed", "*")))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				return
			}
			var t ticket
			if err == nil {
				t, err = decodeTicket(msg.Data)
			}
			if err != nil {
				yield(Kept{}, q.store.explain("list kept jobs", err))
				return
			}
			if !yield(Kept{Error{t.id, t.failures, t.message, t.stack}, msg.Time, t.payload}, nil) {
				return
			}
			next = msg.Sequence + 1
		}
	}
}

// Retry enqueues a kept job's payload as a new job, whose id it returns, and
// discards the old one. It returns [ErrUnknown] if no such job is kept.
func (q *Queue[P, R]) Retry(ctx context.Context, id string, opts ...EnqueueOption) (newID string, err error) {
	msg, err := q.store.findKept(ctx, id)
	if err != nil {
		return "", err
	}
	t, err := decodeTicket(msg.Data)
	if err != nil {
		return "", q.store.explain("retry "+id, err)
	}
	if newID, err = q.enqueue(ctx, t.payload, opts); err != nil {
		return "", err
	}
	return newID, q.store.explain("discard "+id, q.store.failed.DeleteMsg(ctx, msg.Sequence))
}

// Discard deletes a kept job. It returns [ErrUnknown] if no such job is kept.
func (q *Queue[P, R]) Discard(ctx context.Context, id string) error {
	msg, err := q.store.findKept(ctx, id)
	if err != nil {
		return err
	}
	return q.store.explain("discard "+id, q.store.failed.DeleteMsg(ctx, msg.Sequence))
}

func (s *store) findKept(ctx context.Context, id string) (*jetstream.RawStreamMsg, error) {
	if _, err := parseID(id); err != nil {
		return nil, err
	}
	msg, err := s.failed.GetLastMsgForSubject(ctx, s.subject("failed", id))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, fmt.Errorf("%w: queue %s keeps no %s", ErrUnknown, s.name, id)
	}
	return msg, s.explain("read "+id, err)
}
