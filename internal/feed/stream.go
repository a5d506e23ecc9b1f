package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
)

// apiPatience is how long JetStream has to answer a request.
const apiPatience = 5 * time.Second

// ErrNoStream means that no JetStream stream stores the events.
var ErrNoStream = errors.New("no stream stores these events: run `shout serve` to keep history, or create a JetStream stream on their subjects")

// A Stream is the stream that stores a reader's subjects.
type Stream struct {
	// Info is from when the Stream was found.
	Info     *jetstream.StreamInfo
	nc       *nats.Conn
	api      jetstream.Stream
	js       jetstream.JetStream
	subjects []string
	skew     time.Duration // how far the server's clock is ahead
}

// FindStream returns the stream that stores all that f takes, or [ErrNoStream].
func FindStream(ctx context.Context, nc *nats.Conn, prefix string, f event.Filter) (*Stream, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, apiPatience)
	defer cancel()
	s := &Stream{nc: nc, js: js, subjects: f.Subjects(prefix)}
	name, err := js.StreamNameBySubject(ctx, s.subjects[0])
	asked := time.Now()
	if err == nil {
		s.api, err = js.Stream(ctx, name)
	}
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound), errors.Is(err, nats.ErrNoResponders),
		errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return nil, fmt.Errorf("%w (%s.>)", ErrNoStream, prefix)
	case err != nil:
		return nil, fmt.Errorf("cannot look up the stream for %s.>: %w", prefix, conn.Explain(nc, "$JS.API.STREAM.", err))
	}
	s.Info = s.api.CachedInfo()
	if stamp := s.Info.TimeStamp; !stamp.IsZero() && (stamp.Before(asked) || stamp.After(time.Now())) {
		s.skew = time.Until(stamp) // errs towards reading too much
	}
	for _, subject := range s.subjects {
		if !slices.ContainsFunc(s.Info.Config.Subjects, func(stored string) bool { return covers(stored, subject) }) {
			return nil, fmt.Errorf("%w (%s leaves out %s)", ErrNoStream, name, subject)
		}
	}
	return s, nil
}

// covers reports whether pattern matches all that subject, which has no ">", does.
func covers(pattern, subject string) bool {
	tokens := strings.Split(subject, ".")
	for want := range strings.SplitSeq(pattern, ".") {
		if len(tokens) == 0 || want != ">" && want != "*" && want != tokens[0] {
			return false
		}
		if tokens = tokens[1:]; want == ">" {
			return true
		}
	}
	return len(tokens) == 0
}

// serverTime returns what the server's clock read at a moment of this process.
func (s *Stream) serverTime(t time.Time) time.Time { return t.Add(s.skew) }

// SeqAt returns the sequence from which messages were stored at t or later.
func (s *Stream) SeqAt(ctx context.Context, t time.Time) (uint64, error) {
	switch state := &s.Info.State; {
	case !t.After(state.FirstTime):
		return max(state.FirstSeq, 1), nil
	case t.After(state.LastTime):
		return state.LastSeq + 1, nil
	}
	c, err := s.temporary(ctx, jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: &t})
	if err != nil {
		return 0, err
	}
	defer c.close()
	return c.api.CachedInfo().Delivered.Stream + 1, nil
}

// from returns a consumer of the reader's subjects that starts at a sequence.
func (s *Stream) from(ctx context.Context, seq uint64) (*consumer, error) {
	return s.temporary(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: seq, FilterSubjects: s.subjects,
	})
}

func (s *Stream) temporary(ctx context.Context, config jetstream.ConsumerConfig) (*consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, apiPatience)
	defer cancel()
	config.AckPolicy, config.InactiveThreshold = jetstream.AckNonePolicy, time.Minute
	config.Replicas, config.MemoryStorage = 1, true
	api, err := s.api.CreateConsumer(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("cannot read the stream %s: %w", s.Info.Config.Name, conn.Explain(s.nc, "$JS.API.CONSUMER.CREATE.", err))
	}
	return s.consume(api)
}

// Read calls each for the reader's messages with sequences from first to last,
// in order. It calls pace, if set, before each request to the server.
func (s *Stream) Read(ctx context.Context, first, last uint64, pace func() error, each func(*Stored)) error {
	if first > last {
		return nil
	}
	c, err := s.from(ctx, first)
	if err != nil {
		return err
	}
	defer c.close()
	for more := c.pending.Load() > 0; more; {
		if pace != nil {
			if err := pace(); err != nil {
				return err
			}
		}
		n, err := c.pull(ctx, int(min(last-first+1, pullMessages)), func(m *Stored) error {
			if !m.follows {
				return errSkipped
			}
			if m.Seq <= last {
				each(m)
			}
			if first = m.Seq + 1; first > last || m.pending == 0 {
				more = false
				return errEnough
			}
			return nil
		})
		if err == nil && n == 0 { // retention may have taken the rest
			more, err = c.hasMore(ctx)
		}
		if err != nil && more {
			return err
		}
	}
	return nil
}
