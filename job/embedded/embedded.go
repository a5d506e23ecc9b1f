// Package embedded runs a NATS server with JetStream inside the program, so
// that it can have job queues with no other part to install. The server opens
// no port and takes no signals.
package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	_ "github.com/shout/shout/internal/debugroutes" // undoes what importing the server does to the default mux
)

// A Server keeps queues, outcomes and events in a directory.
type Server struct {
	lock   *flock.Flock
	server *server.Server
	conn   *nats.Conn
}

// Start starts a server on dir, with the jobs that an earlier one left there.
// It creates dir if need be, and fails if another server is using it.
func Start(dir string) (*Server, error) {
	if dir == "" {
		return nil, errors.New("embedded: the server needs a directory")
	}
	s := &Server{lock: flock.New(filepath.Join(dir, "lock"))}
	if err := s.start(dir); err != nil {
		return nil, errors.Join(fmt.Errorf("embedded: %w", err), s.Close())
	}
	return s, nil
}

func (s *Server) start(dir string) (err error) {
	// The inner directory is private even if dir existed and is not.
	store := filepath.Join(dir, "store")
	if err := os.MkdirAll(store, 0o700); err != nil {
		return err
	}
	switch locked, err := s.lock.TryLock(); {
	case err != nil:
		return err
	case !locked:
		return fmt.Errorf("another server is using %s", dir)
	}
	s.server, err = server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, JetStream: true, StoreDir: store,
		SyncInterval: 10 * time.Second, // what a power cut can cost; the default is two minutes
		// Start turns the program's block profiling off, unless it is told to
		// serve profiles and fails to. No such port can exist.
		ProfPort: 1 << 16, Host: "127.0.0.1",
	})
	if err != nil {
		return err
	}
	log := new(fatalLog)
	s.server.SetLogger(log, false, false)
	s.server.Start()
	if cause := log.last.Load(); cause != nil {
		return fmt.Errorf("the server did not start: %v", cause)
	}
	s.conn, err = nats.Connect("", nats.InProcessServer(s.server), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	return err
}

// Conn returns a connection to the server, for [job.Open] and [shout.WithConn].
func (s *Server) Conn() *nats.Conn { return s.conn }

// Close stops the server and unlocks its directory. Stop the workers and close
// the handler first.
func (s *Server) Close() error {
	if s.conn != nil {
		s.conn.Close()
	}
	if s.server != nil {
		s.server.Shutdown()
		s.server.WaitForShutdown()
	}
	return s.lock.Close()
}

// A fatalLog keeps the reason why a server could not start, which it tells
// only its logger.
type fatalLog struct{ last atomic.Value }

func (l *fatalLog) Fatalf(format string, args ...any) {
	if !strings.Contains(format, "profiler") { // which is meant to fail
		l.last.Store(fmt.Sprintf(format, args...))
	}
}

func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
