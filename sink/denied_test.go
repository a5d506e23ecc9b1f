package sink_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

func TestForbiddenHistoryEndsTheSubscription(t *testing.T) {
	t.Parallel()
	broker := natstest.Run(t, natstest.JetStream, func(o *server.Options) {
		o.Users = []*server.User{{Username: "writer", Password: "w", Permissions: &server.Permissions{
			Publish: &server.SubjectPermission{Deny: []string{"$JS.API.CONSUMER.>"}},
		}}}
	})
	writer := natstest.Connect(t, broker.URL(), nats.UserInfo("writer", "w"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	natstest.CreateStream(t, writer, 1)
	store(t, writer, newProgram("a").send(1)...)

	sub, err := sink.Subscribe(writer, new(recorder), event.Filter{}, sink.WithSince(time.Now().Add(-time.Hour)))
	require.NoError(t, err)
	defer sub.Close()
	select {
	case <-sub.Done():
	case <-time.After(natstest.Patience):
		t.Fatal("the subscription goes on")
	}
	assert.ErrorIs(t, sub.Err(), nats.ErrPermissionViolation)
}
