package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/ctxtime"
	"github.com/shout/shout/internal/wire"
)

const (
	// lookUpWait bounds the question for the stream, which gets no answer at
	// all where permissions forbid it.
	lookUpWait = 2 * time.Second
	// lookUpEvery is how soon a stream that is made later comes into use.
	lookUpEvery = 10 * time.Second

	minPause, maxPause = 20 * time.Millisecond, time.Second

	// minBody is the least to which an event can be shortened.
	minBody = 600

	errCodeMessageTooLarge jetstream.ErrorCode = 10054
)

var errNotConnected = errors.New("not connected")

// An Uplink gets messages confirmed over a connection, as they are. It is not
// safe for concurrent use.
type Uplink struct {
	options PublisherOptions
	nc      *nats.Conn

	maxBody   int
	hasStream bool
	lookUpAt  time.Time
	troubled  bool
	acks      acks
}

// NewUplink returns an Uplink on nc, which stays the caller's to close.
func NewUplink(nc *nats.Conn, options PublisherOptions) *Uplink {
	options.Prefix = cmp.Or(options.Prefix, event.DefaultPrefix)
	return &Uplink{options: options, nc: nc}
}

// Close stops listening for the stream's answers.
func (u *Uplink) Close() { _ = u.acks.sub.Unsubscribe() } // fails only if there is nothing to stop

// connect waits for the first connection, and learns what the server takes.
func (u *Uplink) connect(ctx context.Context) {
	for start := time.Now(); u.prepare(ctx) != nil && ctxtime.Sleep(ctx, minPause); {
		if time.Since(start) > maxPause {
			u.report(cmp.Or(u.nc.LastError(), errNotConnected))
		}
	}
}

// Deliver sends messages until each is confirmed or refused for good, and returns
// the outcome of each. That is [ErrClosed] for those that are left when ctx ends.
func (u *Uplink) Deliver(ctx context.Context, messages []*nats.Msg) []error {
	outcomes, places := make([]error, len(messages)), make([]int, len(messages))
	for i := range places {
		places[i] = i
	}
	for pause := minPause; len(messages) > 0; pause = min(2*pause, maxPause) {
		var (
			again   []*nats.Msg
			trouble error
		)
		for i, err := range u.attempt(ctx, messages) {
			switch {
			case err == nil:
			case ctx.Err() != nil:
				outcomes[places[i]] = ErrClosed
			case IsTooLarge(err), errors.Is(err, nats.ErrPermissionViolation):
				outcomes[places[i]], trouble = err, err
			default:
				places[len(again)] = places[i]
				again, trouble = append(again, messages[i]), cmp.Or(trouble, err)
			}
		}
		if ctx.Err() == nil {
			u.report(trouble)
		}
		if len(again) == len(messages) {
			u.lookUpAt = time.Time{}
			ctxtime.Sleep(ctx, pause)
		}
		messages = again
	}
	return outcomes
}

// IsTooLarge reports whether the server or a stream refused a message for its size.
func IsTooLarge(err error) bool {
	apiErr, ok := errors.AsType[*jetstream.APIError](err)
	return ok && apiErr.ErrorCode == errCodeMessageTooLarge || errors.Is(err, nats.ErrMaxPayload)
}

func (u *Uplink) report(trouble error) {
	if u.options.OnTrouble != nil && u.troubled != (trouble != nil) {
		u.options.OnTrouble(trouble)
	}
	u.troubled = trouble != nil
}

// attempt sends the messages once, and returns the outcome of each.
func (u *Uplink) attempt(ctx context.Context, messages []*nats.Msg) []error {
	results := make([]error, len(messages))
	err := u.prepare(ctx)
	switch {
	case err != nil:
	case u.hasStream || u.options.NeedStream:
		err = u.store(ctx, messages, results)
	default:
		err = u.flush(ctx, messages, results)
	}
	if err != nil {
		fill(results, err)
	}
	return results
}

// prepare finds the limit on size, and whether a stream takes the events.
func (u *Uplink) prepare(ctx context.Context) error {
	if ctx.Err() != nil || !u.nc.IsConnected() {
		return cmp.Or(ctx.Err(), errNotConnected)
	}
	if time.Now().Before(u.lookUpAt) {
		return nil
	}
	limit, next := int(u.nc.MaxPayload()), lookUpEvery
	js, err := jetstream.New(u.nc)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpWait)
	defer cancel()
	name, err := js.StreamNameBySubject(ctx, u.options.Prefix+".info.*.*")
	switch {
	case err == nil:
		u.hasStream = true
		if stream, err := js.Stream(ctx, name); err == nil && stream.CachedInfo().Config.MaxMsgSize > 0 {
			limit = min(limit, int(stream.CachedInfo().Config.MaxMsgSize))
		}
	case errors.Is(err, jetstream.ErrStreamNotFound), errors.Is(err, nats.ErrNoResponders):
		u.hasStream = false
	case ctx.Err() != nil: // Nothing is learnt, and asking often would hold events up.
		next *= 30
	}
	u.maxBody, u.lookUpAt = max(limit-wire.HeaderRoom, minBody), time.Now().Add(next)
	return nil
}
