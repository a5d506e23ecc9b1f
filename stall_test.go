package shout_test

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
)

// A freezer dials connections on which, once it is frozen, a write blocks
// until the connection is closed.
type freezer struct{ frozen chan struct{} }

func newFreezer() freezer { return freezer{make(chan struct{})} }

func (f freezer) freeze() { close(f.frozen) }

func (f freezer) Dial(network, address string) (net.Conn, error) {
	c, err := net.Dial(network, address)
	closed := make(chan struct{})
	return &freezingConn{c, f, closed, sync.OnceFunc(func() { close(closed) })}, err
}

type freezingConn struct {
	net.Conn
	freezer
	closed chan struct{}
	close  func()
}

func (c *freezingConn) Write(p []byte) (int, error) {
	select {
	case <-c.frozen:
		<-c.closed
	default:
	}
	return c.Conn.Write(p)
}

func (c *freezingConn) Close() error {
	c.close()
	return c.Conn.Close()
}

func returns(t *testing.T, f func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
	case <-time.After(natstest.Patience):
		require.Fail(t, "it does not return")
	}
}

func TestAFullSpoolHoldsNoCallWhileTheShipperIsStuck(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"connecting", "writing"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			link := newFreezer()
			if when == "connecting" {
				link.freeze()
			}
			h, log := open(t, shout.WithURL(natstest.Run(t).URL()), shout.WithSpoolSize(1), shout.WithNATSOptions(nats.SetCustomDialer(link)))
			if when == "writing" {
				log.Info("first")
				require.NoError(t, h.Flush(patient(t)))
				link.freeze()
			}
			returns(t, func() { flood(log, 0, 2000) })
			assert.NotZero(t, h.Stats().Dropped)
		})
	}
}

func TestCloseCostsAWaitingCallOnlyItsOwnEvent(t *testing.T) {
	t.Parallel()
	h, log := open(t, shout.WithURL(natstest.New(t).URL()), shout.WithSpoolSize(1), shout.WithWaitWhenFull())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for h.Stats().Dropped == 0 {
			log.Info("kept")
			log.Error("kept, and too large for the room that is left", "text", make([]int, 3000))
		}
	}()
	eventually(t, func() bool { return h.Stats().Errors > 3 })
	kept := h.Stats().Pending
	require.Error(t, h.Close())
	<-done
	assert.GreaterOrEqual(t, h.Stats().Pending, kept)
	assert.LessOrEqual(t, h.Stats().Dropped, uint64(2))
}

func refusing(t *testing.T) shout.Option {
	s := natstest.Run(t, withUsers(&server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"shout.>"}}}))
	return shout.WithURL(as("app:s3cret", s.URL()))
}

func TestFlushFailsWhileRefusedEventsAreTriedAgain(t *testing.T) {
	t.Parallel()
	h, log := open(t, refusing(t))
	flood(log, 0, 10)
	require.Error(t, h.Flush(patient(t)))
	for refusals := h.Stats().Errors; h.Stats().Errors == refusals; time.Sleep(100 * time.Microsecond) {
		require.ErrorContains(t, h.Flush(patient(t)), "10 events are not sent")
	}
}

func TestSubscriptionsDoNotHoldCloseOnAFrozenBroker(t *testing.T) {
	t.Parallel()
	var told reports
	link, got := newFreezer(), new(tape)
	h, log := open(t, shout.WithURL(natstest.Run(t).URL()), shout.WithNATSOptions(nats.SetCustomDialer(link)), told.option())
	sub, err := h.Subscribe(got, event.Filter{})
	require.NoError(t, err)
	log.Info("first")
	require.NoError(t, h.Flush(patient(t)))
	link.freeze()
	log.Info("second")

	err = h.Close()
	require.ErrorContains(t, err, "1 events are not sent")
	assert.NotContains(t, err.Error()+told.String(), "subscri")
	<-sub.Done()
	assert.Equal(t, []string{"first"}, got.messages())
}

func TestEventsAreKeptWhileJetStreamCannotSayWhetherItStoresThem(t *testing.T) {
	t.Parallel()
	s := natstest.Run(t)
	nc := natstest.Connect(t, s.URL())
	var answer atomic.Value
	answer.Store(`{"error":{"code":503,"err_code":10008}}`) // as a cluster with no quorum does
	_, err := nc.Subscribe("$JS.API.STREAM.NAMES", func(m *nats.Msg) { _ = m.Respond([]byte(answer.Load().(string))) })
	require.NoError(t, err)
	require.NoError(t, nc.Flush())

	var told reports
	h, log := open(t, shout.WithURL(s.URL()), told.option())
	flood(log, 0, 10)
	told.await(t, "JetStream is unavailable")
	eventually(t, func() bool { return h.Stats().Errors > 2 })
	assert.EqualValues(t, 10, h.Stats().Pending)

	answer.Store(`{"streams":null}`)
	require.NoError(t, h.Flush(patient(t)))
	told.await(t, "available again")
}

func TestAStartOnAFullSpoolSaysThatItIsInMemory(t *testing.T) {
	t.Parallel()
	options := []shout.Option{shout.WithURL(natstest.New(t).URL()), shout.WithDir(t.TempDir()), shout.WithSpoolSize(1)}
	h, log := open(t, options...)
	for h.Stats().Dropped == 0 {
		log.Error("filler")
	}
	require.Error(t, h.Close())

	var told reports
	_, log = open(t, append(options, told.option())...)
	log.Error("m")
	told.await(t, "spooling in memory")
}

func TestCloseDoesNotBlameSinksForAFrozenBroker(t *testing.T) {
	t.Parallel()
	link := newFreezer()
	h, _ := open(t, shout.WithURL(natstest.Run(t).URL()), shout.WithNATSOptions(nats.SetCustomDialer(link)))
	_, err := h.Subscribe(new(tape), event.Filter{})
	require.NoError(t, err)
	eventually(t, func() bool { return h.Stats().Connected })
	link.freeze()
	require.NoError(t, h.Close())
}

// A holder dials one connection, whose reads wait while the holder is locked.
type holder struct {
	net.Conn
	sync.Mutex
	written atomic.Int64
}

func (h *holder) Write(p []byte) (int, error) {
	h.written.Add(int64(len(p)))
	return h.Conn.Write(p)
}

func (h *holder) Dial(network, address string) (_ net.Conn, err error) {
	h.Conn, err = net.Dial(network, address)
	return h, err
}

func (h *holder) Read(p []byte) (int, error) {
	n, err := h.Conn.Read(p)
	h.Lock()
	defer h.Unlock()
	return n, err
}

func TestABorrowedConnectionRecoversOnlyWhenItAnswers(t *testing.T) {
	t.Parallel()
	var told reports
	link, s := new(holder), natstest.Run(t)
	got := listen(t, natstest.Connect(t, s.URL()))
	h, log := open(t, shout.WithConn(natstest.Connect(t, s.URL(), nats.SetCustomDialer(link))), told.option())
	log.Info("first")
	require.NoError(t, h.Flush(patient(t)))

	link.Lock()
	log.Info("second")
	told.await(t, "does not answer")
	eventually(t, func() bool { return h.Stats().Connected })
	assert.Error(t, h.Flush(t.Context()))
	assert.NotContains(t, told.String(), shout.ErrRecovered.Error())

	link.Unlock()
	told.await(t, "answers again")
	assert.Len(t, got.await(t, 2), 2)
}

func TestATrickleDoesNotWidenTheWindow(t *testing.T) {
	t.Parallel()
	link, s := new(holder), natstest.Run(t, natstest.JetStream)
	natstest.CreateStream(t, natstest.Connect(t, s.URL()), 1)
	h, log := open(t, shout.WithURL(s.URL()), shout.WithNATSOptions(nats.SetCustomDialer(link)))
	text := strings.Repeat("x", 10_000)
	for range 150 {
		log.Info(text)
		eventually(t, func() bool { return h.Stats().Pending == 0 })
	}

	link.Lock()
	defer link.Unlock()
	link.written.Store(0)
	for range 400 {
		log.Info(text)
	}
	require.Error(t, h.Flush(t.Context()))
	assert.Less(t, link.written.Load(), int64(1<<20), "a slow link would not carry it in time")
}

func TestAJetStreamThatAnswersNoLookUpIsReported(t *testing.T) {
	t.Parallel()
	s := natstest.Run(t, natstest.JetStream)
	require.NoError(t, s.GlobalAccount().AddMapping("$JS.API.STREAM.NAMES", "nowhere"))
	var told reports
	h, log := open(t, shout.WithURL(s.URL()), told.option())
	log.Info("m")
	told.await(t, "sending without acknowledgements")
	assert.NoError(t, h.Flush(patient(t)))
}
