package pipe

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/embedded"
	"github.com/shout/shout/internal/wire"
)

const redialPause = 100 * time.Millisecond

// A bus is a connection to a cluster, or to a server of our own that local
// listeners come to, as they do to any program's.
type bus struct {
	nc      *nats.Conn
	heard   func() bool
	deliver func(context.Context) (reachedAny bool) // nil for a cluster
	close   func()
}

func openBus(ctx context.Context, o Options) (*bus, error) {
	if o.Settings.URL == "" {
		return openLocal(o)
	}
	for deadline := time.Now().Add(o.Patience); ; time.Sleep(redialPause) {
		// The publisher is the only buffer, so that it knows what was sent.
		nc, err := o.Settings.Connect(nats.Name("shout pipe"), nats.ReconnectBufSize(-1), nats.FlusherTimeout(o.Patience))
		if err == nil {
			return &bus{nc: nc, heard: func() bool { return true }, close: nc.Close}, nil
		}
		if !errors.Is(err, nats.ErrNoServers) || time.Now().After(deadline) || ctx.Err() != nil {
			return nil, err
		}
	}
}

func openLocal(o Options) (*bus, error) {
	server := embedded.New(embedded.Config{
		Run: wire.NewRun(), Dir: o.Settings.Dir, Trouble: o.Trouble, Booted: func(*nats.Conn) {}, Entered: func() {},
	})
	nc, err := server.Conn()
	if err != nil {
		return nil, err
	}
	server.Open()
	return &bus{nc: nc, heard: server.HasSubscribers, deliver: server.Deliver, close: server.Close}, nil
}
