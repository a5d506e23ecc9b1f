package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/shout/shout/hub/internal/broker"
	"github.com/shout/shout/hub/internal/history"
	"github.com/shout/shout/hub/internal/settings"
	"github.com/shout/shout/internal/conn"
)

// startBus connects to the cluster, or to a server that it starts, and makes
// sure of the stream.
func (h *Hub) startBus(ctx context.Context) (err error) {
	h.bus = h.config.bus
	if h.bus.URL != "" {
		if err := h.connect(); err != nil {
			return fmt.Errorf("%w (with no SHOUT_URL or -url, the hub runs a server of its own)", err)
		}
		if err := h.checkMayRead(); err != nil {
			return err
		}
		if err := h.openSocket(); err != nil {
			return err
		}
		h.stream, err = history.Shared(ctx, h.js, h.bus.Prefix, limitsOf(h.settings.Load()))
		return err
	}
	// The socket outlasts the port at both ends, so that a tail that reconnects
	// never takes the port for another's server.
	for _, stage := range []func() error{h.openSocket, h.startBroker, h.connect} {
		if err := stage(); err != nil {
			return err
		}
	}
	h.stream, err = history.Own(ctx, h.js, h.bus.Prefix, limitsOf(h.settings.Load()))
	return err
}

// checkMayRead refuses a writer's credentials, with which routes would only time out.
func (h *Hub) checkMayRead() error {
	probe, err := h.nc.SubscribeSync(h.bus.Prefix + ".meta.*.*")
	if err != nil {
		return err
	}
	if err := errors.Join(probe.Unsubscribe(), h.nc.Flush()); err != nil {
		return err
	}
	if denied := h.nc.LastError(); errors.Is(denied, nats.ErrPermissionViolation) {
		return fmt.Errorf("%s does not let the hub read events: %w", h.bus, denied)
	}
	return nil
}

func limitsOf(s *settings.Settings) history.Limits {
	return history.Limits{MaxAge: s.History.MaxAge, MaxBytes: int64(s.History.MaxSize), Replicas: s.History.Replicas}
}

func (h *Hub) startBroker() error {
	address, err := h.settings.Load().NATS.Resolve()
	if err != nil {
		return err
	}
	h.anonymous = h.anonymous && address.IP.IsLoopback()
	h.broker, err = broker.Start(broker.Config{
		Address: address, StoreDir: h.dir.Path(""), Prefix: h.bus.Prefix, TLS: h.tlsConfig(),
		ReadToken: h.readToken, WriteToken: h.writeToken, AnonymousWriters: h.anonymous, Log: h.log,
	})
	if err != nil {
		return fmt.Errorf("%w (choose another address with -nats, or use a running server with -url)", err)
	}
	h.atClose(func(context.Context) error {
		h.broker.Close()
		return nil
	})
	h.bus = conn.Settings{
		URL: h.urlOf(h.broker.Addr(), "nats", "nats"), Prefix: h.bus.Prefix, Dir: h.bus.Dir,
		Options: []nats.Option{nats.InProcessServer(h.broker)},
	}
	return nil
}

func (h *Hub) connect() (err error) {
	h.nc, err = h.bus.Connect(
		nats.Name("shout hub"),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				h.log.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) { h.log.Info("connected to NATS again", "server", nc.ConnectedAddr()) }),
		nats.ErrorHandler(h.logNATSError()),
	)
	if err != nil {
		return err
	}
	h.atClose(func(context.Context) error {
		if h.nc.IsConnected() {
			_ = h.nc.FlushTimeout(time.Second) // an ack that is lost only repeats a batch
		}
		h.nc.Close()
		return nil
	})
	h.js, err = jetstream.New(h.nc)
	return err
}

// logNATSError shows what would otherwise be a timeout: above all, a permission
// that the hub lacks on a shared cluster.
func (h *Hub) logNATSError() nats.ErrHandler {
	seldom := rate.Sometimes{First: 10, Interval: time.Minute}
	return func(_ *nats.Conn, _ *nats.Subscription, err error) {
		seldom.Do(func() { h.log.Warn("NATS reports an error", "error", err) })
	}
}
