package ingest

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"net"
	"net/http"
	"regexp"
	"time"
)

// maxGreeting is how much of a first line is looked at.
const maxGreeting = 1024

// A request's first line, or as much of it as maxGreeting. A longer one must not
// pass for a log line, or a web page could get round the check of its origin.
var requestLine = regexp.MustCompile(`^[A-Z]{3,7} (\S+ HTTP/\d\.\d\r?\n|\S{1000})`)

// A sender is a connection as its protocol sees it: inside any TLS, and with
// what was looked at still to be read.
type sender struct {
	net.Conn
	in   *bufio.Reader
	link *link
	tls  *tls.ConnectionState // nil without
}

type senderKey struct{}

func newSender(c net.Conn, l *link) *sender {
	return &sender{Conn: c, in: bufio.NewReaderSize(c, maxGreeting), link: l}
}

func (c *sender) Read(b []byte) (int, error) { return c.in.Read(b) }
func (c *sender) CloseWrite() error          { return closeWrite(c.Conn) }

// peekLine returns the next line with its end, or what there is of it when the
// buffer is full, the input ends or enough says so.
func peekLine(in *bufio.Reader, enough func([]byte) bool) []byte {
	for {
		text, _ := in.Peek(in.Buffered())
		if end := bytes.IndexByte(text, '\n'); end >= 0 {
			return text[:end+1]
		}
		if len(text) > 0 && enough(text) {
			return text
		}
		if text, err := in.Peek(len(text) + 1); err != nil {
			return text
		}
	}
}

// refusal returns what is wrong with the connection itself, or nil.
func (c *sender) refusal(config *Config) *problem {
	switch {
	case c.link.overLimit:
		return tooManyConnections(config)
	case config.TLS != nil && c.tls == nil && !config.Settings.AllowPlaintext && !c.link.client.addr.IsLoopback():
		return errPlaintext
	}
	return nil
}

// greet finds out what a connection speaks, and hands it on.
func (s *Server) greet(l *link) {
	config := s.config.Load()
	// Where it needs no token, a logger may connect long before it has a line.
	var deadline time.Time
	if len(config.Tokens) > 0 || l.overLimit {
		deadline = time.Now().Add(greetingWait)
	}
	_ = l.SetReadDeadline(deadline)
	c := newSender(l, l)
	const tlsHandshake = 0x16
	if first, _ := c.in.Peek(1); len(first) == 1 && first[0] == tlsHandshake {
		var p *problem
		if c, p = secure(c, config.TLS); p != nil {
			s.refuse(l.client, p)
			l.Close()
			return
		}
		if config.admits(c, "") && !l.overLimit {
			deadline = time.Time{}
		}
		_ = l.SetReadDeadline(deadline)
	}

	notMethod := func(text []byte) bool { return text[0] < 'A' || text[0] > 'Z' }
	line := peekLine(c.in, notMethod)
	switch {
	case len(line) == 0: // a probe of the port
		c.Close()
	case requestLine.Match(line):
		l.forRequests.Store(true)
		select {
		case s.handover.conns <- c:
		case <-s.handover.closed:
			c.Close()
		}
	default:
		s.serveTCP(c)
	}
}

func secure(c *sender, config *tls.Config) (*sender, *problem) {
	if config == nil {
		return nil, errNoTLS
	}
	_ = c.SetDeadline(time.Now().Add(greetingWait))
	secured := tls.Server(c, config)
	if err := secured.Handshake(); err != nil {
		return nil, problemf(http.StatusBadRequest, "TLS handshake: %v", err)
	}
	_ = c.SetDeadline(time.Time{})
	inner := newSender(secured, c.link)
	inner.tls = new(secured.ConnectionState())
	return inner, nil
}
