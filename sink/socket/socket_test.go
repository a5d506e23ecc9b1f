package socket_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink/socket"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func listen(t *testing.T, network, address string) net.Listener {
	l, err := net.Listen(network, address)
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func accept(t *testing.T, l net.Listener) *net.TCPConn {
	conn, err := l.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(natstest.Patience)))
	return conn.(*net.TCPConn)
}

func open(t *testing.T, address string, opts ...socket.Option) *socket.Sink {
	s, err := socket.New(address, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// A collector keeps all that its listeners' clients send.
type collector struct{ natstest.Output }

func (c *collector) serve(l net.Listener) {
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		_, _ = io.Copy(c, conn)
		conn.Close()
	}
}

// certificates returns a server's configuration, and that of a client that trusts it.
func certificates() (server, client *tls.Config) {
	s := httptest.NewTLSServer(nil)
	defer s.Close()
	return s.TLS, s.Client().Transport.(*http.Transport).TLSClientConfig
}

func TestContract(t *testing.T) {
	t.Run("unix", func(t *testing.T) {
		shouttest.TestSink(t, func(t *testing.T) shouttest.Fixture {
			t.Chdir(t.TempDir()) // for a short path
			var c collector
			l := listen(t, "unix", "sock")
			go c.serve(l)
			return shouttest.Fixture{Sink: open(t, "unix://sock"), Stored: c.String, Concurrent: true, Break: func() func() {
				l.Close()
				return func() { go c.serve(listen(t, "unix", "sock")) }
			}}
		})
	})
	t.Run("tls", func(t *testing.T) {
		server, client := certificates()
		shouttest.TestSink(t, func(t *testing.T) shouttest.Fixture {
			var c collector
			l := listen(t, "tcp", "127.0.0.1:0")
			go c.serve(tls.NewListener(l, server))
			s := open(t, "tls://"+l.Addr().String(), socket.WithTLS(client), socket.WithText())
			return shouttest.Fixture{Sink: s, Stored: c.String, Concurrent: true}
		})
	})
}

func says(message string) []event.Event { return []event.Event{{Message: message}} }

func readLine(t *testing.T, conn net.Conn) string {
	line, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	return line
}

func TestResetIsReportedAndTheNextBatchArrives(t *testing.T) {
	l, troubles := listen(t, "tcp", "127.0.0.1:0"), make(chan error, 1)
	s := open(t, l.Addr().String(), socket.WithErrorHandler(func(err error) { troubles <- err }))
	require.NoError(t, s.Write(t.Context(), says("unread")))
	first := accept(t, l)
	require.NoError(t, first.SetLinger(0))
	first.Close()
	assert.ErrorContains(t, <-troubles, "may be lost")

	require.NoError(t, s.Write(t.Context(), says("second")))
	assert.Contains(t, readLine(t, accept(t, l)), `"message":"second"`)
}

func TestNoticesAPeerThatLeftInGoodOrder(t *testing.T) {
	l := listen(t, "tcp", "127.0.0.1:0")
	s := open(t, l.Addr().String(), socket.WithErrorHandler(func(err error) { t.Error(err) }))
	require.NoError(t, s.Write(t.Context(), says("first")))
	first := accept(t, l)
	require.NoError(t, first.CloseWrite())
	lines, err := io.ReadAll(first) // until the sink has let go
	require.NoError(t, err)
	assert.Contains(t, string(lines), "first")

	require.NoError(t, s.Write(t.Context(), says("second")))
	assert.Contains(t, readLine(t, accept(t, l)), "second")
}

func TestUntrustedServerGetsNothing(t *testing.T) {
	server, _ := certificates()
	l := listen(t, "tcp", "127.0.0.1:0")
	go new(collector).serve(tls.NewListener(l, server))
	err := open(t, "tls://"+l.Addr().String()).Write(t.Context(), says("secret"))
	assert.ErrorAs(t, err, new(*tls.CertificateVerificationError))
}

func TestStalledPeer(t *testing.T) {
	flood := slices.Repeat(says(strings.Repeat("x", 1<<20)), 256)
	stall := func(t *testing.T, interrupt func(*socket.Sink, context.CancelFunc), opts ...socket.Option) error {
		l, result := listen(t, "tcp", "127.0.0.1:0"), make(chan error)
		s := open(t, l.Addr().String(), opts...)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() { result <- s.Write(ctx, flood) }()
		_, err := accept(t, l).Read(make([]byte, 1))
		require.NoError(t, err)
		interrupt(s, cancel)
		return <-result
	}
	assert.ErrorIs(t, stall(t, func(_ *socket.Sink, cancel context.CancelFunc) { cancel() }), context.Canceled)
	assert.Error(t, stall(t, func(s *socket.Sink, _ context.CancelFunc) { s.Close() }, socket.WithTimeout(time.Hour)))
	assert.ErrorIs(t, stall(t, func(*socket.Sink, context.CancelFunc) {}, socket.WithTimeout(time.Second)), os.ErrDeadlineExceeded)
}

func TestBadAddress(t *testing.T) {
	for _, address := range []string{"", "host", "udp://host:1", "tcp://host", "unix://", "tcp://me:pw@host:1", "tcp://host:1/x"} {
		_, err := socket.New(address)
		assert.ErrorContains(t, err, "must be tcp://host:port", address)
	}
	_, err := socket.New("tcp://host:1", socket.WithTLS(new(tls.Config)))
	assert.ErrorContains(t, err, "tls://")
}
