package ship

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	corkSize = 64 << 10
	// A write that moves no byte for this long ends the connection.
	writePatience = 5 * time.Second
)

// A dialer gives the courier a hold on the client's socket, with which to
// gather small writes and to break a write that is stuck.
type dialer struct {
	ctx     context.Context
	options nats.Options // as the user gave them
	current atomic.Pointer[socket]
}

func (d *dialer) Dial(network, address string) (c net.Conn, err error) {
	if err := d.ctx.Err(); err != nil {
		return nil, err
	}
	if d.options.CustomDialer != nil {
		c, err = d.options.CustomDialer.Dial(network, address)
	} else {
		c, err = cmp.Or(d.options.Dialer, &net.Dialer{Timeout: d.options.Timeout}).DialContext(d.ctx, network, address)
	}
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: c}
	if d.current.Store(s); d.ctx.Err() != nil {
		d.hangUp()
	}
	return s, nil
}

// SkipTLSHandshake passes on what the client asks of a custom dialer.
func (d *dialer) SkipTLSHandshake() bool {
	custom, ok := d.options.CustomDialer.(interface{ SkipTLSHandshake() bool })
	return ok && custom.SkipTLSHandshake()
}

// hangUp closes the socket, so that the client reconnects.
func (d *dialer) hangUp() {
	if s := d.current.Load(); s != nil {
		s.Close()
	}
}

// A socket writes through, except while it is corked. Any failed write closes
// it, since the client would carry on with bytes missing.
type socket struct {
	net.Conn
	mu     sync.Mutex
	corked bool
	held   []byte
}

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.corked && len(s.held)+len(p) <= corkSize {
		s.held = append(s.held, p...)
		return len(p), nil
	}
	if err := s.send(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// SetWriteDeadline is ignored: send sets its own, which a slow link can meet.
func (s *socket) SetWriteDeadline(time.Time) error { return nil }

// send writes what is held, then p.
func (s *socket) send(p []byte) error {
	buffers := net.Buffers{s.held, p}
	for left := len(s.held) + len(p); left > 0; {
		_ = s.Conn.SetWriteDeadline(time.Now().Add(writePatience))
		n, err := buffers.WriteTo(s.Conn)
		if left -= int(n); err != nil && (n == 0 || !errors.Is(err, os.ErrDeadlineExceeded)) {
			s.held = nil
			s.Close()
			return err
		}
	}
	s.held = s.held[:0]
	return nil
}

// cork starts or ends the gathering of writes. A nil socket does nothing.
func (s *socket) cork(on bool) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = on
	return s.send(nil)
}
