//go:build shout_noembed

package shouttest

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/shout/shout"
)

// standIn runs a server in place of the embedded one, without which a handler
// would complain, and turn its console on.
func standIn(t testing.TB) (_ []shout.Option, stop func()) {
	s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true})
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	nc, err := nats.Connect("", nats.InProcessServer(s), nats.Timeout(defaultPatience))
	if err != nil {
		s.Shutdown()
		t.Fatal(err)
	}
	return []shout.Option{shout.WithConn(nc)}, func() {
		nc.Close()
		s.Shutdown()
		s.WaitForShutdown()
	}
}
