package ingest

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shout/shout/internal/ctxtime"
)

const (
	// greetingWait is the time for a TLS handshake, a request's header or a token.
	greetingWait = 10 * time.Second
	// keepAliveWait is how long an HTTP connection is kept between requests.
	keepAliveWait = 2 * time.Minute
)

// A Config is what can change while a Server runs.
type Config struct {
	Settings Settings
	// Tokens are those that let a sender in. With none, anybody may send.
	Tokens []string
	// TLS, if set, is offered on the port. A client certificate that it has
	// verified does instead of a token.
	TLS *tls.Config
}

// Stats are a Server's counts since it started.
type Stats struct {
	Connections int    `json:"connections"` // open now, of every kind
	Events      uint64 `json:"events"`      // taken in
	Plain       uint64 `json:"plain"`       // of those, lines that were only text
	Cut         uint64 `json:"cut"`         // of those, lines that were too long
	Limited     uint64 `json:"limited"`     // of those, events that had to wait for the rate limit
	Refused     uint64 `json:"refused"`     // connections and requests
}

// A Server takes logs in on one port, on which it tells apart TLS, HTTP,
// WebSocket and lines over TCP.
type Server struct {
	publisher *Publisher
	others    http.Handler
	log       *slog.Logger
	hostname  string
	config    atomic.Pointer[Config]
	clients   *clients

	http     *http.Server
	handover *handover

	draining, ended context.Context
	drain, end      context.CancelFunc

	mu    sync.Mutex
	links map[*link]struct{}
	tasks sync.WaitGroup // one for each link

	events, plain, cut, limited, refused atomic.Uint64
}

// NewServer returns a Server that hands events to publisher, whose secrets it
// sets, and requests for any path but /ingest to others. It complains of its
// senders to log. config.Settings must be valid.
func NewServer(publisher *Publisher, others http.Handler, log *slog.Logger, config Config) *Server {
	s := &Server{publisher: publisher, others: others, log: log, clients: newClients(), links: make(map[*link]struct{})}
	s.hostname, _ = os.Hostname()
	s.ended, s.end = context.WithCancel(context.Background())
	s.draining, s.drain = context.WithCancel(s.ended)
	s.handover = &handover{conns: make(chan net.Conn), closed: s.draining.Done()}
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.route),
		ReadHeaderTimeout: greetingWait,
		IdleTimeout:       keepAliveWait,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, senderKey{}, c)
		},
	}
	s.Update(config)
	return s
}

// Update replaces the configuration and keeps every connection. The limit on
// the rate, and how much is told, apply to those at once; the rest to new
// connections and requests.
func (s *Server) Update(config Config) {
	config.Settings = config.Settings.withDefaults()
	if config.TLS != nil {
		config.TLS = config.TLS.Clone()
		config.TLS.NextProtos = nil // so that HTTP/2 is not agreed on
	}
	s.publisher.SetSecrets(SecretNames(config.Settings.Secrets))
	s.config.Store(&config)
}

// Serve accepts connections until Shutdown, and then closes l and returns nil.
// Call it once.
func (s *Server) Serve(l net.Listener) error {
	defer context.AfterFunc(s.draining, func() { l.Close() })()
	defer l.Close()
	s.handover.addr = l.Addr()
	go func() { _ = s.http.Serve(s.handover) }() // it ends with the handover
	for {
		c, err := l.Accept()
		switch {
		case err == nil:
			s.accept(c)
		case s.draining.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // such as too many open files
			s.log.Warn("cannot accept a connection", "error", err)
			ctxtime.Sleep(s.draining, time.Second)
		}
	}
}

func (s *Server) accept(c net.Conn) {
	client, admission := s.clients.join(c.RemoteAddr(), s.config.Load().Settings.MaxConnections)
	l := &link{Conn: c, server: s, client: client, overLimit: admission != admitted}
	s.mu.Lock()
	s.links[l] = struct{}{}
	late := s.draining.Err() != nil
	if !late {
		s.tasks.Add(1)
	}
	s.mu.Unlock()
	switch {
	case late:
		s.forget(l)
		c.Close()
	case admission == turnedAway:
		s.refuse(client, tooManyConnections(s.config.Load()))
		l.Close()
	default:
		go s.greet(l)
	}
}

func (s *Server) forget(l *link) {
	s.clients.leave(l.client, l.overLimit)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.links, l)
}

func (s *Server) eachLink(do func(*link)) {
	s.mu.Lock()
	links := make([]*link, 0, len(s.links))
	for l := range s.links {
		links = append(links, l)
	}
	s.mu.Unlock()
	for _, l := range links {
		do(l)
	}
}

// Shutdown takes no more connections, finishes the requests under way, and
// reads each stream until it ends or falls quiet. When ctx ends it cuts off what
// is left. End requests to other paths that last for ever before, and close the
// Publisher after.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.drain()
	s.mu.Unlock()
	s.eachLink((*link).hurry)
	defer context.AfterFunc(ctx, func() {
		s.end()
		s.eachLink(func(l *link) { l.Close() })
	})()
	_ = s.http.Shutdown(ctx) // its only error is that of ctx
	s.tasks.Wait()
	s.end()
	return ctx.Err()
}

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{
		Connections: len(s.links), Events: s.events.Load(), Plain: s.plain.Load(),
		Cut: s.cut.Load(), Limited: s.limited.Load(), Refused: s.refused.Load(),
	}
}

// admits reports whether a sender with this token, which may be blank, may send.
func (c *Config) admits(from *sender, token string) bool {
	if len(c.Tokens) == 0 || from.tls != nil && len(from.tls.VerifiedChains) > 0 {
		return true
	}
	given, matches := sha256.Sum256([]byte(token)), 0
	for _, valid := range c.Tokens {
		sum := sha256.Sum256([]byte(valid))
		matches += subtle.ConstantTimeCompare(given[:], sum[:])
	}
	return token != "" && matches > 0
}

// A handover is the listener from which the HTTP server gets the connections
// that turn out to be for it.
type handover struct {
	conns  chan net.Conn
	closed <-chan struct{}
	addr   net.Addr
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case c := <-h.conns:
		return c, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handover) Close() error   { return nil }
func (h *handover) Addr() net.Addr { return h.addr }
