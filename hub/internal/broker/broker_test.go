package broker

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/natstest"
)

const readToken, writeToken = "made-up-read-token", "made-up-write-token"

type fixture struct {
	*Broker
	t      *testing.T
	reader *nats.Conn
	stream jetstream.Stream
}

func start(t *testing.T, anonymous bool) *fixture {
	b, err := Start(Config{
		Address: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, StoreDir: t.TempDir(), Prefix: "shout",
		ReadToken: readToken, WriteToken: writeToken, AnonymousWriters: anonymous, Log: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	f := &fixture{Broker: b, t: t}
	f.reader = natstest.Connect(t, f.url(), nats.Token(readToken))
	f.stream = natstest.CreateStream(t, f.reader, 1)
	return f
}

func (f *fixture) url() string { return "nats://" + f.Addr().String() }

// writer returns a writer's connection, and the errors that the server sends it.
func (f *fixture) writer(options ...nats.Option) (*nats.Conn, chan error) {
	refusals := make(chan error, 100)
	options = append(options, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	return natstest.Connect(f.t, f.url(), options...), refusals
}

func listen(t *testing.T, nc *nats.Conn, subject string) *nats.Subscription {
	sub, err := nc.SubscribeSync(subject)
	require.NoError(t, err)
	require.NoError(t, nc.Flush())
	return sub
}

func next(t *testing.T, sub *nats.Subscription) *nats.Msg {
	m, err := sub.NextMsg(natstest.Patience)
	require.NoError(t, err)
	return m
}

func requireRefused(t *testing.T, refusals chan error, subject string) {
	select {
	case err := <-refusals:
		require.ErrorIs(t, err, nats.ErrPermissionViolation, subject)
	case <-time.After(natstest.Patience):
		t.Fatalf("%s was allowed", subject)
	}
}

func TestWhoGetsIn(t *testing.T) {
	for _, anonymous := range []bool{true, false} {
		f := start(t, anonymous)
		for token, want := range map[string]bool{"": anonymous, "wrong": false, readToken: true, writeToken: true} {
			nc, err := nats.Connect(f.url(), nats.Token(token))
			assert.Equal(t, want, err == nil, "token %q, anonymous %v: %v", token, anonymous, err)
			nc.Close()
		}
	}
}

func TestWriterFindsTheStreamAndGetsAcks(t *testing.T) {
	f := start(t, false)
	live := listen(t, f.reader, "shout.>")
	nc, refusals := f.writer(nats.Token(writeToken))
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), natstest.Patience)
	defer cancel()

	name, err := js.StreamNameBySubject(ctx, "shout.info.*.*")
	require.NoError(t, err)
	_, err = js.Stream(ctx, name)
	require.NoError(t, err)
	for _, duplicate := range []bool{false, true} {
		ack, err := js.Publish(ctx, "shout.info.a.b", []byte("line\n"), jetstream.WithMsgID("one"))
		require.NoError(t, err)
		assert.Equal(t, jetstream.PubAck{Stream: "SHOUT", Sequence: 1, Duplicate: duplicate}, *ack)
	}
	m := next(t, live)
	assert.Equal(t, "shout.info.a.b line\n one", m.Subject+" "+string(m.Data)+" "+m.Header.Get(nats.MsgIdHdr))
	assert.Empty(t, refusals)
}

func TestEveryWriterCanAnswerARequest(t *testing.T) {
	f := start(t, true)
	for _, subject := range []string{"shoutctl.ps", "shoutctl.level"} {
		for range 3 {
			nc, _ := f.writer()
			_, err := nc.Subscribe(subject, func(m *nats.Msg) { _ = m.Respond(m.Data) })
			require.NoError(t, err)
			require.NoError(t, nc.Flush())
		}
		answers := listen(t, f.reader, nats.NewInbox())
		require.NoError(t, f.reader.PublishRequest(subject, answers.Subject, []byte("here?")))
		for range 3 {
			assert.Equal(t, "here?", string(next(t, answers).Data))
		}
	}
}

func TestWriterIsRefusedAllElse(t *testing.T) {
	nc, refusals := start(t, true).writer()
	for _, subject := range []string{">", "*.>", "*.*", "shout.>", "shout.info.a.b", "shoutctl.>", "_R_.>", "$JS.>", "$SYS.>", "shoutjob.>"} {
		listen(t, nc, subject)
		requireRefused(t, refusals, subject)
	}
	for _, subject := range []string{
		"shoutctl.level", "shoutctl.ps", "shoutjob.x", "_INBOX.x", "_R_.x", "$JS.API.INFO", "$SYS.REQ.SERVER.PING",
		"$JS.API.CONSUMER.CREATE.SHOUT.x", "$JS.API.CONSUMER.MSG.NEXT.SHOUT.x", "$JS.API.DIRECT.GET.SHOUT",
		"$JS.API.STREAM.MSG.GET.SHOUT", "$JS.API.STREAM.PURGE.SHOUT", "$JS.API.STREAM.UPDATE.SHOUT", "$JS.ACK.SHOUT.x.1.1.1.1.1",
	} {
		require.NoError(t, nc.PublishRequest(subject, nats.NewInbox(), []byte("{}")))
		requireRefused(t, refusals, subject)
	}
}

func TestWriterSeesNothingOfReadersInboxes(t *testing.T) {
	f := start(t, true)
	nc, _ := f.writer()
	inboxes := listen(t, nc, "_INBOX.>")
	require.NoError(t, nc.Publish("shout.info.a.b", []byte("private\n")))

	consumer, err := f.stream.OrderedConsumer(t.Context(), jetstream.OrderedConsumerConfig{})
	require.NoError(t, err)
	m, err := consumer.Next(jetstream.FetchMaxWait(natstest.Patience))
	require.NoError(t, err)
	require.Equal(t, "private\n", string(m.Data()))

	require.NoError(t, nc.PublishRequest("shout.info.a.b", "_INBOX.mine", []byte("last\n")))
	assert.Equal(t, "_INBOX.mine", next(t, inboxes).Subject, "its own ack is the first that it sees")
}

func TestWritersReplySubjectsMeanNothingToReaders(t *testing.T) {
	f := start(t, true)
	nc, _ := f.writer()
	var watched []*nats.Subscription
	for _, subject := range []string{"shoutctl.level", "shoutjob.x", "_INBOX.reader"} {
		watched = append(watched, listen(t, f.reader, subject))
		require.NoError(t, nc.PublishRequest("shout.info.a.b", subject, []byte("x\n")))
	}
	ack, err := nc.Request("shout.info.a.b", []byte("x\n"), natstest.Patience)
	require.NoError(t, err)
	assert.Contains(t, string(ack.Data), `"seq":4`)
	require.NoError(t, f.reader.Flush())
	for _, sub := range watched {
		n, _, _ := sub.Pending()
		assert.Zero(t, n, sub.Subject)
	}

	// The server itself refuses a reply subject in its API.
	nc, _ = f.writer(nats.NoReconnect())
	require.NoError(t, nc.PublishRequest("shout.info.a.b", "$JS.API.STREAM.PURGE.SHOUT", []byte("x\n")))
	_ = nc.Flush()
	info, err := f.stream.Info(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 4, info.State.Msgs)
}

func TestConnForKnowsItsOwnAddress(t *testing.T) {
	f := start(t, true)
	port := f.Addr().Port
	for address, want := range map[string]bool{
		fmt.Sprint("127.0.0.1:", port): true, fmt.Sprint("127.0.0.1:", port+1): false,
		fmt.Sprint("127.0.0.2:", port): false, fmt.Sprint("name:", port): false, "": false,
	} {
		c, err := f.ConnFor(address)
		if assert.Equal(t, want, err == nil, address); err == nil {
			c.Close()
		}
	}
}

func TestTakenPortIsNamed(t *testing.T) {
	_, err := Start(Config{Address: start(t, true).Addr(), StoreDir: t.TempDir(), Prefix: "shout", Log: slog.New(slog.DiscardHandler)})
	require.ErrorContains(t, err, "listening on port")
}
