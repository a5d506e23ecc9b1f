package job

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/hubdir"
)

// Connect connects to the server that SHOUT_URL and the other SHOUT_* variables
// name, and reconnects for ever. If that is this user's hub on this machine,
// it needs no token. The caller closes the connection.
func Connect(opts ...nats.Option) (*nats.Conn, error) {
	settings := conn.FromEnv()
	if settings.URL == "" {
		return nil, errors.New(`job: SHOUT_URL is not set: point it at "shout serve" or a server with JetStream, or use package job/embedded`)
	}
	settings.Options = append(slices.Clip(opts), hubdir.ViaSocket(settings.Dir))
	nc, err := settings.Connect()
	if err != nil {
		return nil, fmt.Errorf("job: %w", err)
	}
	return nc, nil
}
