// Package hub is the daemon behind "shout serve", as a library. It keeps events
// in a stream, takes logs in from anything, routes them to sinks, and serves the
// web page. See docs/hub.md and docs/routes.md.
//
// A hub with a sink or a step of your own is a short main:
//
//	func main() {
//		hub.Main(hub.WithSink("tally", openTally), hub.WithStep("region", newRegion))
//	}
package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/hub/internal/broker"
	"github.com/shout/shout/hub/internal/collect"
	"github.com/shout/shout/hub/internal/route"
	"github.com/shout/shout/hub/internal/settings"
	"github.com/shout/shout/hub/internal/web"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/hubdir"
	"github.com/shout/shout/internal/ingest"
)

// drainWait is how long each stage of Close may wait for events under way.
const drainWait = 5 * time.Second

// A Hub is a running hub. Its methods are safe for concurrent use.
type Hub struct {
	config  config
	log     *slog.Logger
	started time.Time
	ready   chan struct{} // closed when Start has succeeded

	// These are set by Start, in this order.
	dir                   *hubdir.Dir
	readToken, writeToken string
	listener              net.Listener
	anonymous             bool           // whether writers need no token
	broker                *broker.Broker // nil on a shared cluster
	bus                   conn.Settings
	nc                    *nats.Conn
	js                    jetstream.JetStream
	stream                string
	routes                *route.Table
	collector             *collect.Collector // nil if it is turned off
	publisher             *ingest.Publisher
	ingest                *ingest.Server
	monitor               *monitor

	settings    atomic.Pointer[settings.Settings]
	reloadError atomic.Pointer[error]
	storeError  atomic.Pointer[error] // of the publisher

	mu     sync.Mutex // held by Start, Reload and Close
	stops  []func(context.Context) error
	closed bool
	close  func() error
}

// Start starts a hub, and returns once it serves. ctx bounds only the start.
//
// With no options it is "shout serve" with no flags: it reads the SHOUT_*
// variables, and unless SHOUT_URL is set it runs a NATS server of its own.
func Start(ctx context.Context, opts ...Option) (*Hub, error) {
	c := newConfig(opts)
	s, err := c.load()
	if err != nil {
		return nil, err
	}
	h := &Hub{config: c, log: c.log, started: time.Now(), ready: make(chan struct{})}
	h.close = sync.OnceValue(h.stop)
	h.settings.Store(&s)
	if err := h.start(ctx); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	close(h.ready)
	return h, nil
}

func (h *Hub) start(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	// Routes come before all that brings events, and so stop after it.
	for _, stage := range []func(context.Context) error{
		h.openDir, h.listen, h.startBus, h.startRoutes, h.startCollector, h.startServers,
	} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// atClose adds to what Close does, which it does in the reverse order.
func (h *Hub) atClose(stop func(context.Context) error) { h.stops = append(h.stops, stop) }

// Close stops taking events in, stores those that it has taken, and lets the
// routes catch up for a few seconds. What a route has not written by then
// stays in the stream for the next start. It may be called again.
func (h *Hub) Close() error { return h.close() }

func (h *Hub) stop() error {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock() // so that a request to reload can end
	var errs []error
	for _, stop := range slices.Backward(h.stops) {
		ctx, cancel := context.WithTimeout(context.Background(), drainWait)
		errs = append(errs, stop(ctx))
		cancel()
	}
	return errors.Join(errs...)
}

func (h *Hub) openDir(context.Context) (err error) {
	if h.dir, err = hubdir.Open(h.config.bus.Dir); err != nil {
		return err
	}
	h.atClose(func(context.Context) error { return h.dir.Close() })
	if h.readToken, err = h.dir.Token(hubdir.ReadToken); err != nil {
		return err
	}
	if h.writeToken, err = h.dir.Token(hubdir.WriteToken); err == nil && h.writeToken == h.readToken {
		return fmt.Errorf("%s holds the token that reads: remove it to get a new one", h.dir.Path(hubdir.WriteToken))
	}
	return err
}

func (h *Hub) listen(context.Context) (err error) {
	s := h.settings.Load()
	if h.listener, err = net.Listen("tcp", string(s.Listen)); err != nil {
		return fmt.Errorf("%w (choose another address with -listen)", err)
	}
	h.atClose(func(context.Context) error {
		_ = h.listener.Close() // as a rule, the ingest server has
		return nil
	})
	h.anonymous = !s.RequireWriteToken && h.listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	return nil
}

func (h *Hub) startRoutes(context.Context) error {
	h.routes = route.NewTable(h.nc, h.bus.Prefix, h.log)
	h.atClose(func(ctx context.Context) error {
		h.routes.Close(ctx)
		return nil
	})
	return h.routes.Apply(h.settings.Load().Routes, h.started)
}

// tlsConfig returns nil if TLS is off. It follows the certificate through reloads.
func (h *Hub) tlsConfig() *tls.Config {
	if h.settings.Load().TLS == nil {
		return nil
	}
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &h.settings.Load().TLS.Certificate, nil },
	}
}

// Token returns the token that allows everything, reading included.
func (h *Hub) Token() string { return h.readToken }

// WriteToken returns the token that allows only writing events.
func (h *Hub) WriteToken() string { return h.writeToken }

// NATSURL returns the address of the hub's NATS server, or those of the shared
// cluster, with no credentials.
func (h *Hub) NATSURL() string { return h.bus.String() }

// URL returns the address of the page, the HTTP API and the intake of logs.
func (h *Hub) URL() string { return h.urlOf(h.listener.Addr(), "http", "https") }

// Link returns the address that opens the page. It holds the token.
func (h *Hub) Link() string { return web.Link(h.URL(), h.readToken) }

// urlOf returns the URL by which this machine's clients reach a listener.
func (h *Hub) urlOf(listening net.Addr, plain, secure string) string {
	s, address := h.settings.Load(), listening.(*net.TCPAddr)
	scheme, host := plain, address.IP.String()
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	if s.TLS != nil {
		scheme = secure
	}
	if len(s.Hosts) > 0 && !address.IP.IsLoopback() {
		host = s.Hosts[0]
	}
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
}
