//go:build !shout_noembed

package shout

import (
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/debugroutes"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/embedded"
)

// KeepDebugRoutes puts /debug/pprof/ and /debug/vars back on
// [net/http.DefaultServeMux].
//
// The embedded server imports net/http/pprof and expvar, which would publish
// the command line and heap of any program that serves that mux, so shout takes
// their routes off. It cannot tell whether the program imports them too; one
// that wants them calls this, or sets SHOUT_DEBUG_ROUTES=1.
func KeepDebugRoutes() { debugroutes.Restore() }

// embed gives the bus a server of its own, and lets in the waiting listeners.
func (b *bus) embed(dir dirs.Root) error {
	server := embedded.New(embedded.Config{
		Run: b.origin.Run, Dir: dir, Trouble: b.trouble,
		Booted: func(nc *nats.Conn) {
			b.beacon.Attach(nc)
			b.beacon.Settle(time.Minute) // its subscriptions are in place before a listener asks
			b.shipper.Serve(nc, b.audience)
		},
		Entered: func() { b.shipper.SetHeard(true) },
	})
	b.server, b.audience.Server, b.beacon.Deliver = server, server, server.Deliver
	b.shipper.SetHeard(false)
	if server.Open(); server.HasListeners() {
		b.beacon.Announce(control.Started)
	}
	return nil
}
