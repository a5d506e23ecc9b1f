// Package embedded is the NATS server inside a program that has no URL. It
// opens no port: listeners come in through a Unix socket, and it boots only
// when the first of them, or a subscribed sink, does.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/local"
	"github.com/shout/shout/internal/trouble"
)

const (
	// maxQueued is what the server holds for one listener; beyond three
	// quarters of it, that listener's messages are dropped.
	maxQueued = 4 << 20
	// A listener that is behind is cut off once this much more is published,
	// before the server can drop anything unnoticed. It then comes back.
	maxBehind = 1 << 20
	// knockPatience bounds the wait for listeners that are already there.
	knockPatience = 450 * time.Millisecond
)

// Config holds a Server's settings.
type Config struct {
	Run     string
	Dir     dirs.Root
	Trouble *trouble.Reporter
	// Booted is called once, with the program's own connection, before any
	// listener is let in.
	Booted func(*nats.Conn)
	// Entered is called for each listener, before it can subscribe.
	Entered func()
}

// A Server is the embedded server and its socket.
type Server struct {
	config Config
	door   net.Listener // nil if there is no socket
	tasks  sync.WaitGroup

	bootMu sync.Mutex
	nats   *server.Server
	conn   *nats.Conn
	ended  chan struct{} // closed after conn

	mu      sync.Mutex
	bridges map[*bridge]bool
	closed  bool
}

// New returns a server that has neither booted nor opened its socket.
func New(config Config) *Server {
	return &Server{config: config, bridges: make(map[*bridge]bool), ended: make(chan struct{})}
}

// Open makes the socket, and lets in the listeners that are waiting.
func (s *Server) Open() {
	door, err := local.Open(s.config.Dir, s.config.Run)
	if err != nil {
		s.config.Trouble.Tell(fmt.Errorf("shout-tail cannot reach this program: %w", err))
		return
	}
	s.door = door
	s.tasks.Go(func() {
		for {
			c, err := door.AcceptUnix()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil { // out of descriptors, most likely
				time.Sleep(50 * time.Millisecond)
			} else if err := s.admit(door, c); err != nil {
				c.Close()
			}
		}
	})
	door.Knock(knockPatience)
}

// Conn returns the program's own connection, and boots the server if need be.
func (s *Server) Conn() (*nats.Conn, error) {
	s.bootMu.Lock()
	defer s.bootMu.Unlock()
	s.mu.Lock()
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return nil, net.ErrClosed
	}
	if s.conn == nil {
		if err := s.boot(); err != nil {
			err = fmt.Errorf("cannot start the embedded server: %w", err)
			s.config.Trouble.Raise("embedded", err)
			return nil, err
		}
		s.config.Booted(s.conn)
	}
	return s.conn, nil
}

func (s *Server) boot() error {
	srv, err := server.NewServer(&server.Options{
		ServerName: s.config.Run, DontListen: true, NoSigs: true, NoLog: true, NoSystemAccount: true,
		MaxPending: maxQueued, NoFastProducerStall: true, MaxClosedClients: 1,
		// Start turns the program's block profiling off, unless it is told to
		// serve profiles and fails to. No such port can exist.
		ProfPort: 1 << 16, Host: "127.0.0.1",
	})
	if err != nil {
		return err
	}
	srv.Start()
	s.conn, err = nats.Connect("", nats.InProcessServer(srv), nats.Timeout(time.Minute),
		nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond), nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
		nats.ClosedHandler(func(*nats.Conn) { close(s.ended) }))
	if err != nil {
		srv.Shutdown()
		return err
	}
	s.nats = srv
	return nil
}

func (s *Server) admit(door local.Door, c *net.UnixConn) error {
	if _, err := s.Conn(); err != nil {
		return err
	}
	pipe, err := s.nats.InProcessConn()
	if err != nil {
		return err
	}
	b := &bridge{socket: c, pipe: pipe, pid: local.PeerPID(c), door: door}
	s.mu.Lock()
	s.bridges[b] = true
	s.mu.Unlock()
	s.config.Entered()
	s.tasks.Go(b.copyUp)
	s.tasks.Go(func() {
		b.copyDown()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.bridges, b)
	})
	return nil
}

func (s *Server) listeners() []*bridge {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.bridges))
}

// HasListeners reports whether any process is connected.
func (s *Server) HasListeners() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.bridges) > 0
}

// HasSubscribers reports whether any listener has got as far as subscribing.
func (s *Server) HasSubscribers() bool {
	return slices.ContainsFunc(s.listeners(), func(b *bridge) bool { return b.subscribed.Load() })
}

// Deliver returns when what the server has queued is written to the socket of
// each listener, but for those that are suspended or far behind. It reports
// whether any has it.
func (s *Server) Deliver(ctx context.Context) (reachedAny bool) {
	listeners := s.listeners()
	if len(listeners) == 0 {
		return false
	}
	published := s.conn.Stats().OutBytes
	marks := make([]<-chan bool, len(listeners))
	for i, b := range listeners {
		marks[i] = b.mark(published)
	}
	deadline := time.Now().Add(listenerPatience)
	for i, b := range listeners {
		reachedAny = b.await(ctx, marks[i], deadline) || reachedAny
	}
	return reachedAny
}

// Close stops the server and removes the socket.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	if s.door != nil {
		s.door.Close()
	}
	s.bootMu.Lock() // no boot is under way after this, and none will start
	booted := s.conn != nil
	s.bootMu.Unlock()
	if booted {
		s.conn.Close()
		<-s.ended
		// A listener that has stopped reading would hold Shutdown.
		for _, b := range s.listeners() {
			b.close()
		}
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	s.tasks.Wait()
}
