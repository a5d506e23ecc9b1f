package ingest

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// When the server drains, a stream is read until it has been quiet for
// drainQuiet, and for drainLimit at most.
const (
	drainQuiet = 250 * time.Millisecond
	drainLimit = 3 * time.Second
)

// A link is an accepted connection, below any TLS. It counts against its
// client's limit until it is closed.
type link struct {
	net.Conn
	server    *Server
	client    *client
	overLimit bool

	forRequests atomic.Bool // the HTTP server has it, and drains it itself
	drainEnd    time.Time   // the reader's
	closing     sync.Once
}

func (l *link) Read(b []byte) (int, error) {
	if l.draining() {
		if l.drainEnd.IsZero() {
			l.drainEnd = time.Now().Add(drainLimit)
		}
		_ = l.SetReadDeadline(time.Now().Add(min(drainQuiet, time.Until(l.drainEnd))))
	}
	n, err := l.Conn.Read(b)
	if errors.Is(err, os.ErrDeadlineExceeded) && l.draining() {
		err = io.EOF
	}
	return n, err
}

func (l *link) draining() bool { return !l.forRequests.Load() && l.server.draining.Err() != nil }

// hurry gives a read that is waiting the deadline for draining.
func (l *link) hurry() {
	if l.draining() {
		_ = l.SetReadDeadline(time.Now().Add(drainQuiet))
	}
}

func (l *link) Close() error {
	l.closing.Do(func() {
		l.server.forget(l)
		l.server.tasks.Done()
	})
	return l.Conn.Close()
}

// CloseWrite lets a last reply arrive although the sender is still writing.
func (l *link) CloseWrite() error { return closeWrite(l.Conn) }

func closeWrite(c net.Conn) error {
	if c, ok := c.(interface{ CloseWrite() error }); ok {
		return c.CloseWrite()
	}
	return nil
}
