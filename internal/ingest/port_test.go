package ingest_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/ingest"
	"github.com/shout/shout/internal/natstest"
)

// A port is a Server on a bus, and a client's view of it.
type port struct {
	*bus
	ingest *ingest.Server
	addr   string
	tls    *tls.Config // the client's; nil for none
	log    natstest.Output
}

// elsewhere makes loopback connections look like those of another host.
type elsewhere struct{ net.Listener }

type connFromElsewhere struct{ *net.TCPConn }

func (e elsewhere) Accept() (net.Conn, error) {
	c, err := e.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return connFromElsewhere{c.(*net.TCPConn)}, nil
}

func (connFromElsewhere) RemoteAddr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 7), Port: 1}
}

func newPort(t *testing.T, config ingest.Config) *port {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &port{bus: newBus(t), addr: l.Addr().String()}
	others := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "other, TLS ", r.TLS != nil) })
	p.ingest = ingest.NewServer(p.Publisher, others, slog.New(slog.NewTextHandler(&p.log, nil)), config)
	served := make(chan error)
	go func() { served <- p.ingest.Serve(elsewhere{l}) }()
	t.Cleanup(func() {
		_ = p.ingest.Shutdown(t.Context())
		assert.NoError(t, <-served)
	})
	return p
}

func withSettings(s ingest.Settings) ingest.Config { return ingest.Config{Settings: s} }

func tlsPair() (forServer, forClient *tls.Config) {
	s := httptest.NewTLSServer(nil)
	defer s.Close()
	return s.TLS, s.Client().Transport.(*http.Transport).TLSClientConfig
}

func (p *port) client() *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: p.tls, DisableKeepAlives: true}}
}

func (p *port) url(path string) string {
	if p.tls != nil {
		return "https://" + p.addr + path
	}
	return "http://" + p.addr + path
}

func headerOf(pairs []string) http.Header {
	h := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		h.Set(pairs[i], pairs[i+1])
	}
	return h
}

// request returns the answer's status and body.
func (p *port) request(method, path, body string, header ...string) string {
	r, err := http.NewRequestWithContext(patiently(p.t), method, p.url(path), strings.NewReader(body))
	require.NoError(p.t, err)
	r.Header = headerOf(header)
	response, err := p.client().Do(r)
	require.NoError(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", string(text)))
}

func (p *port) post(body string, header ...string) string {
	return p.request(http.MethodPost, "/ingest", body, header...)
}

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

func (p *port) dial(text string) halfCloser {
	c, err := net.Dial("tcp", p.addr)
	require.NoError(p.t, err)
	p.t.Cleanup(func() { c.Close() })
	if p.tls != nil {
		config := p.tls.Clone()
		config.ServerName = "127.0.0.1"
		c = tls.Client(c, config)
	}
	require.NoError(p.t, c.SetDeadline(time.Now().Add(natstest.Patience)))
	_, err = io.WriteString(c, text)
	require.NoError(p.t, err)
	return c.(halfCloser)
}

// send sends text over TCP, and returns all that the server says.
func (p *port) send(text string) string {
	c := p.dial(text)
	require.NoError(p.t, c.CloseWrite())
	answer, err := io.ReadAll(c)
	require.NoError(p.t, err)
	return strings.TrimSpace(string(answer))
}

func (p *port) websocket(path string, header []string, messages ...string) (*websocket.Conn, error) {
	ctx := patiently(p.t)
	ws, _, err := websocket.Dial(ctx, p.url(path), &websocket.DialOptions{HTTPClient: p.client(), HTTPHeader: headerOf(header)})
	if err != nil {
		return nil, err
	}
	p.t.Cleanup(func() { _ = ws.CloseNow() })
	for _, message := range messages {
		require.NoError(p.t, ws.Write(ctx, websocket.MessageText, []byte(message)))
	}
	return ws, nil
}

func (p *port) next(ws *websocket.Conn) string {
	_, message, err := ws.Read(patiently(p.t))
	require.NoError(p.t, err)
	return strings.TrimSpace(string(message))
}

func (p *port) await(condition func(ingest.Stats) bool) {
	require.Eventually(p.t, func() bool { return condition(p.ingest.Stats()) }, natstest.Patience, time.Millisecond)
}
