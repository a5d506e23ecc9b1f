package socket

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// welcomeWait is how long a new connection must last before it is trusted. A
// proxy with nothing behind it, or a server that refuses the client's
// certificate, accepts a connection and then closes it.
const welcomeWait = 50 * time.Millisecond

// A link is one connection. It is read only to learn of its end, since the
// first write to a peer that has left would seem to succeed.
type link struct {
	conn  net.Conn
	ended chan struct{}
	cause error // set before ended is closed; nil for an orderly end
}

func (s *Sink) connect(ctx context.Context) (*link, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	l := &link{conn: conn, ended: make(chan struct{})}
	welcomed := make(chan bool, 1)
	go func() {
		_, l.cause = io.Copy(io.Discard, conn)
		close(l.ended)
		conn.Close()
		if <-welcomed && l.cause != nil && !errors.Is(l.cause, net.ErrClosed) {
			s.reportBreak(l.cause)
		}
	}()
	select {
	case <-time.After(welcomeWait):
		welcomed <- true
		return l, nil
	case <-l.ended:
		err = fmt.Errorf("%s closed the connection at once: %w", s.address, cmp.Or(l.cause, io.EOF))
	case <-ctx.Done():
		err = ctx.Err()
	}
	welcomed <- false
	l.close()
	return nil, err
}

func (s *Sink) dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: s.timeout}
	if s.scheme == "tls" {
		return (&tls.Dialer{NetDialer: dialer, Config: s.tls}).DialContext(ctx, "tcp", s.address)
	}
	return dialer.DialContext(ctx, s.scheme, s.address)
}

func (l *link) hasEnded() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

func (l *link) close() {
	l.conn.Close()
	<-l.ended
}
