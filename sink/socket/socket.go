// Package socket writes events as lines to a TCP, TLS or Unix socket, and
// connects again whenever the connection has ended.
//
// A socket has no acknowledgements, so an event counts as stored once the
// system has taken it. If the peer then dies with lines unread they are lost,
// and the error handler is told that they may be.
package socket

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/guard"
	"github.com/shout/shout/sink/text"
)

// chunkSize is about how much is written at a time, each within the timeout.
const chunkSize = 64 << 10

// An Option configures a [Sink].
type Option func(*Sink)

// WithText writes text lines in place of JSON.
func WithText(opts ...text.Option) Option {
	return func(s *Sink) { s.format = text.NewFormatter(opts...) }
}

// WithTLS sets the configuration for a tls:// address. By default the server
// is verified against the system's roots.
func WithTLS(config *tls.Config) Option { return func(s *Sink) { s.tls = config } }

// WithTimeout sets how long connecting may take, and how long the peer may
// stop reading. The default is 30 seconds.
func WithTimeout(d time.Duration) Option { return func(s *Sink) { s.timeout = d } }

// WithErrorHandler takes the news that a connection broke after Write had
// returned. By default it goes to stderr.
func WithErrorHandler(handle func(error)) Option { return func(s *Sink) { s.onError = handle } }

// A Sink writes to one address. It waits for the network, so subscribe it and
// do not attach it. It is safe for concurrent use.
type Sink struct {
	scheme, address string
	tls             *tls.Config
	timeout         time.Duration
	onError         func(error)

	life context.Context // ends at Close
	end  context.CancelFunc

	mu     sync.Mutex
	link   *link // nil while not connected
	format *text.Formatter
	buf    []byte
}

// New returns a Sink for "tcp://host:port", "tls://host:port" or
// "unix:///path". A bare "host:port" is TCP. It connects at the first Write.
func New(address string, opts ...Option) (*Sink, error) {
	s := &Sink{scheme: "tcp", address: address, timeout: 30 * time.Second, format: text.NewFormatter(text.WithJSON())}
	if scheme, rest, ok := strings.Cut(address, "://"); ok {
		s.scheme, s.address = strings.ToLower(scheme), rest
	}
	for _, opt := range opts {
		opt(s)
	}
	if s.onError == nil {
		s.onError = func(err error) { fmt.Fprintln(os.Stderr, "shout:", err) }
	}
	if err := s.validate(); err != nil {
		return nil, fmt.Errorf("socket sink: %w", err)
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

func (s *Sink) validate() error {
	_, port, _ := net.SplitHostPort(s.address)
	isHostPort := port != "" && !strings.ContainsAny(s.address, "/@")
	switch {
	case s.timeout <= 0:
		return errors.New("the timeout must be positive")
	case s.tls != nil && s.scheme != "tls":
		return errors.New("TLS settings need a tls:// address")
	case s.scheme == "unix" && s.address != "", (s.scheme == "tcp" || s.scheme == "tls") && isHostPort:
		return nil
	}
	return errors.New("the address must be tcp://host:port, tls://host:port or unix:///path")
}

// Write sends the events, connecting first if need be. After a failure it is
// unknown how many the peer has read, so sending them again may repeat some.
// The next Write uses a new connection, so none has a broken line in its middle.
func (s *Sink) Write(ctx context.Context, events []event.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return fmt.Errorf("socket sink: %w", net.ErrClosed)
	}
	if len(events) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	if err := s.send(ctx, events); err != nil {
		s.disconnect()
		return fmt.Errorf("socket sink: %w", cmp.Or(ctx.Err(), err))
	}
	return nil
}

func (s *Sink) send(ctx context.Context, events []event.Event) (err error) {
	if s.link != nil && s.link.hasEnded() {
		s.disconnect()
	}
	if s.link == nil {
		if s.link, err = s.connect(ctx); err != nil {
			return err
		}
	}
	conn := s.link.conn
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	for len(events) > 0 {
		for s.buf = s.buf[:0]; len(events) > 0 && len(s.buf) < chunkSize; events = events[1:] {
			s.buf = s.format.Append(s.buf, &events[0])
		}
		if err := conn.SetWriteDeadline(time.Now().Add(s.timeout)); err != nil {
			return err
		}
		if _, err := conn.Write(s.buf); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sink) reportBreak(err error) {
	_ = guard.CallBackground(func() error {
		s.onError(fmt.Errorf("socket sink: the last lines sent may be lost: %w", err))
		return nil
	})
}

func (s *Sink) disconnect() {
	if s.link != nil {
		s.link.close()
		s.link = nil
	}
}

// Close ends any Write and closes the connection. It always returns nil.
// Later writes fail with [net.ErrClosed].
func (s *Sink) Close() error {
	s.end()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnect()
	return nil
}
