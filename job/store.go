package job

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/ctxtime"
	"github.com/shout/shout/internal/trouble"
)

const (
	retention = 7 * 24 * time.Hour // of outcomes and events
	// patience is how long a cluster may take to elect a leader, and a worker
	// that is shutting down to store its last outcomes.
	patience   = 10 * time.Second
	surelyFits = 4 << 10 // bytes in a message
	retryGap   = 250 * time.Millisecond
)

// JetStream's errors for which the client has no name.
const (
	codeUnavailable  jetstream.ErrorCode = 10008
	codeNoPeers      jetstream.ErrorCode = 10005
	codeNotClustered jetstream.ErrorCode = 10074
)

// A store is the part of JetStream that holds one queue. All the queues of a
// prefix share three streams, whose subjects lie outside those of events.
type store struct {
	options
	queueSubject string
	name         string
	nc           *nats.Conn
	js           jetstream.JetStream
	trouble      *trouble.Reporter

	waiting, failed, results jetstream.Stream
	blocks                   *lru.Cache[string, *block]
}

func openStore(ctx context.Context, nc *nats.Conn, name string, o options) (s *store, err error) {
	if nc == nil {
		return nil, errors.New("job: a queue needs a connection: see Connect and package job/embedded")
	}
	if event.Token(name) != name {
		return nil, fmt.Errorf("job: bad queue name %.80q: use 1 to 64 letters, digits, _ and -", name)
	}
	if err := conn.CheckPrefix(o.prefix); err != nil {
		return nil, fmt.Errorf("job: %w", err)
	}
	s = &store{options: o, name: name, nc: nc, trouble: trouble.New(o.onError)}
	s.queueSubject = s.subject("queue")
	s.blocks, _ = lru.New[string, *block](1024) // fails only for a size below 1
	if s.js, err = jetstream.New(nc); err != nil {
		return nil, err
	}
	for i, stream := range []*jetstream.Stream{&s.waiting, &s.failed, &s.results} {
		if *stream, err = s.ensure(ctx, s.streams()[i]); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// subject returns the queue's subject of a kind, followed by further tokens.
func (s *store) subject(kind string, more ...string) string {
	return strings.Join(append([]string{s.prefix + "job", kind, s.name}, more...), ".")
}

func (s *store) streamName(suffix string) string {
	return strings.ToUpper(strings.ReplaceAll(s.prefix, ".", "_")) + suffix
}

// streams returns the settings of the waiting, failed and results streams.
// A full stream of jobs refuses more, and never drops one.
func (s *store) streams() [3]jetstream.StreamConfig {
	root := s.prefix + "job."
	return [...]jetstream.StreamConfig{{
		Name: s.streamName("_JOBS"), Subjects: []string{root + "queue.*"},
		Retention: jetstream.WorkQueuePolicy, MaxBytes: 1 << 30, Discard: jetstream.DiscardNew,
	}, {
		Name: s.streamName("_JOBS_FAILED"), Subjects: []string{root + "failed.*.*"},
		MaxMsgsPerSubject: 1, MaxBytes: 256 << 20, Discard: jetstream.DiscardNew,
	}, {
		Name: s.streamName("_JOBS_RESULTS"), Subjects: []string{root + "result.*.*"},
		MaxBytes: 512 << 20, MaxAge: retention,
		RePublish: &jetstream.RePublish{Source: root + "result.>", Destination: root + "stored.>", HeadersOnly: true},
	}}
}

// keepEvents creates a stream for events if none takes them, since a follower
// that joins late reads a job's beginning there. It would store the logs of
// all who use the bus, so one that reaches beyond this machine needs consent.
func (s *store) keepEvents(ctx context.Context) {
	if !s.history && slices.ContainsFunc(s.nc.Servers(), isRemote) {
		return
	}
	_, err := s.js.StreamNameBySubject(ctx, s.prefix+".>")
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		_, err = s.ensure(ctx, jetstream.StreamConfig{
			Name: s.streamName(""), Subjects: []string{s.prefix + ".>"}, MaxBytes: 512 << 20, MaxAge: retention,
		})
	}
	if err != nil && ctx.Err() == nil {
		s.trouble.Raise("events", fmt.Errorf("job: late followers may miss events: %w", err))
	}
}

// isRemote reports whether a server's URL leads beyond loopback. That of a
// server inside the program does not.
func isRemote(server string) bool {
	u, err := url.Parse(server)
	return err != nil || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()
}

// ensure returns a stream, which it creates if it is missing, with three
// replicas if the cluster has the servers. It never changes an existing one.
func (s *store) ensure(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Replicas = 3
	for deadline := time.Now().Add(patience); ; {
		stream, err := s.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = s.js.CreateStream(ctx, config)
		}
		switch {
		case config.Replicas > 1 && tooFewServers(err):
			config.Replicas--
		case (hasCode(err, codeUnavailable) || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse)) && time.Now().Before(deadline):
			ctxtime.Sleep(ctx, retryGap)
		case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
			return nil, ErrNoJetStream
		case err == nil && !slices.Contains(stream.CachedInfo().Config.Subjects, config.Subjects[0]):
			return nil, fmt.Errorf("job: a stream %s exists, but does not take %s", config.Name, config.Subjects[0])
		default:
			return stream, s.explain("open stream "+config.Name, err)
		}
	}
}

// tooFewServers reports whether a cluster is too small for a stream's replicas.
// A server that is down or full is no reason to keep fewer copies for good.
func tooFewServers(err error) bool {
	return hasCode(err, codeNotClustered) ||
		hasCode(err, codeNoPeers) && strings.HasSuffix(err.Error(), "no suitable peers for placement")
}

// checkSize returns an error if a payload or result leaves no room in a message.
func (s *store) checkSize(what string, data []byte) error {
	if len(data) <= surelyFits { // asking would wait for the connection's lock
		return nil
	}
	limit := int(s.nc.MaxPayload())
	if limit -= min(headroom, limit/2); len(data) > limit {
		return fmt.Errorf("the %s is %d bytes as JSON, and the server allows %d", what, len(data), limit)
	}
	return nil
}

// explain says what could not be done. A server answers a forbidden request
// with silence and a separate error, so a timeout is given that as its cause.
func (s *store) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	if denied := s.nc.LastError(); errors.Is(err, context.DeadlineExceeded) && errors.Is(denied, nats.ErrPermissionViolation) {
		err = conn.Denied(denied)
	}
	return fmt.Errorf("job: queue %s: cannot %s: %w", s.name, action, err)
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	var api *jetstream.APIError
	return errors.As(err, &api) && api.ErrorCode == code
}
