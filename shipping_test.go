package shout_test

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

func filesIn(t *testing.T, dir string) (files []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func TestABurstArrivesWholeAndInOrder(t *testing.T) {
	for name, size := range map[string]int64{"default spool": 256 << 20, "tiny spool": 1} {
		t.Run(name, func(t *testing.T) {
			s, dir := natstest.Run(t), t.TempDir()
			got := listen(t, natstest.Connect(t, s.URL()))
			h, log := open(t, shout.WithURL(s.URL()), shout.WithDir(dir), shout.WithSpoolSize(size))
			flood(log, 0, 30000)
			require.NoError(t, h.Flush(patient(t)))
			require.NoError(t, h.Close())
			requireCounted(t, got.await(t, 30000), 30000)
			assert.Equal(t, shout.Stats{Logged: 30000, Delivered: 30000}, h.Stats())
			assert.Empty(t, filesIn(t, dir), "a clean Close leaves no spool")
		})
	}
}

func TestManyProcessesShareACluster(t *testing.T) {
	cluster := natstest.RunCluster(t, 3)
	got := listen(t, natstest.Connect(t, cluster[0].URL()))
	eventually(t, func() bool {
		return cluster[1].GlobalAccount().SubscriptionInterest("shout.error.a.b") && cluster[2].GlobalAccount().SubscriptionInterest("shout.error.a.b")
	})
	var wg sync.WaitGroup
	for _, url := range []string{cluster[1].URL(), cluster[2].URL(), cluster.URL()} {
		wg.Go(func() { assert.NoError(t, program(t, "flood", "SHOUT_URL="+url, "SHOUT_CONSOLE=off").Run()) })
	}
	wg.Wait()
	runs := map[string][]event.Event{}
	for _, e := range got.await(t, 15000) {
		runs[e.Run] = append(runs[e.Run], e)
	}
	require.Len(t, runs, 3)
	for _, events := range runs {
		requireCounted(t, events, 5000)
	}
}

func init() {
	programs["flood"] = func() {
		defer shout.Install().Close()
		flood(slog.Default(), 0, 5000)
	}
}

func TestItStartsWithoutABrokerAndOutlastsOutages(t *testing.T) {
	s := natstest.New(t)
	var told reports
	h, log := open(t, shout.WithURL(s.URL()), told.option(), shout.WithNATSOptions(nats.ReconnectWait(time.Millisecond), nats.ReconnectJitter(0, 0)))
	got := new(tape)
	_, err := h.Subscribe(got, event.Filter{})
	require.NoError(t, err)

	flood(log, 0, 1000)
	eventually(t, func() bool { return h.Stats().Errors > 100 }, "well past the client's default of 60 attempts")
	assert.Equal(t, 1, strings.Count(told.String(), "no connection to"), told.String())
	s.Start()
	require.NoError(t, h.Flush(patient(t)))
	told.await(t, "recovered: connected to")

	s.Stop()
	flood(log, 1000, 1000)
	s.Start()
	require.NoError(t, h.Flush(patient(t)))
	requireCounted(t, got.all(), 2000)
}

func TestCloseWithADeadBrokerKeepsEventsForTheNextStart(t *testing.T) {
	s, other, dir := natstest.New(t), natstest.Run(t), t.TempDir()
	h, log := open(t, shout.WithURL(s.URL()), shout.WithDir(dir))
	flood(log, 0, 10000)
	require.ErrorContains(t, h.Close(), "10000 events are not sent")

	for _, stranger := range [][]shout.Option{
		{shout.WithURL(other.URL())},
		{shout.WithURL(s.URL()), shout.WithService("another")},
		{shout.WithURL(s.URL()), shout.WithPrefix("another")},
	} {
		if s.Server == nil {
			s.Start()
		}
		h, _ := open(t, append(stranger, shout.WithDir(dir))...)
		require.NoError(t, h.Close())
		assert.Zero(t, h.Stats().Recovered)
	}

	got := listen(t, natstest.Connect(t, s.URL()))
	h, _ = open(t, shout.WithURL(s.URL()), shout.WithDir(dir))
	require.NoError(t, h.Flush(patient(t)))
	require.NoError(t, h.Close())
	requireCounted(t, got.await(t, 10000), 10000)
	assert.EqualValues(t, 10000, h.Stats().Recovered)
	assert.Empty(t, filesIn(t, dir))
}

func TestCloseIsSafeAtAnyTime(t *testing.T) {
	s := natstest.Run(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for _, url := range []string{s.URL(), natstest.New(t).URL()} {
		unused, _ := open(t, shout.WithURL(url))
		require.NoError(t, unused.Close())
		require.NoError(t, unused.Close())
		_, err := unused.Subscribe(new(tape), event.Filter{})
		require.ErrorIs(t, err, shout.ErrClosed)

		h, log := open(t, shout.WithURL(url))
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() { flood(log, 0, 2000) })
			wg.Go(func() { _ = h.Flush(context.Background()) })
			wg.Go(func() { _ = h.Close() })
		}
		wg.Wait()
		stats := h.Stats()
		assert.EqualValues(t, 8000, stats.Logged)
		assert.LessOrEqual(t, stats.Delivered+stats.Dropped, stats.Logged)
	}
}

func TestAFullSpoolDropsLesserEventsFirstAndSaysSo(t *testing.T) {
	s := natstest.New(t)
	var told reports
	h, log := open(t, shout.WithURL(s.URL()), shout.WithSpoolSize(1<<20), told.option())
	got := new(tape)
	_, err := h.Subscribe(got, event.Filter{})
	require.NoError(t, err)
	told.await(t, "no connection")

	const infos, problems = 20000, 2500 // the problems alone fill over half of it
	for i := range infos {
		log.Info("filler", "n", i)
	}
	for i := range problems {
		log.Error("problem", "n", i)
	}
	told.await(t, "dropping debug and info")
	dropped := int(h.Stats().Dropped)
	s.Start()
	require.NoError(t, h.Flush(patient(t)))

	byMessage := map[string][]event.Event{}
	for _, e := range got.all() {
		byMessage[e.Message] = append(byMessage[e.Message], e)
	}
	requireCounted(t, byMessage["problem"], problems)
	assert.Equal(t, infos, len(byMessage["filler"])+dropped)
	last := got.all()[len(got.all())-1]
	assert.Equal(t, []any{event.Warn, dropped}, []any{last.Type, number(last, "dropped")})
	assert.Zero(t, h.Stats().Pending)
	told.await(t, "room again")
}

func TestWaitWhenFullDropsNothing(t *testing.T) {
	s := natstest.New(t)
	h, log := open(t, shout.WithURL(s.URL()), shout.WithSpoolSize(1), shout.WithWaitWhenFull())
	got := new(tape)
	_, err := h.Subscribe(got, event.Filter{})
	require.NoError(t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		flood(log, 0, 3000)
	}()
	eventually(t, func() bool { return h.Stats().Errors > 2 })
	assert.Less(t, h.Stats().Logged, uint64(3000))
	s.Start()
	<-done
	require.NoError(t, h.Flush(patient(t)))
	requireCounted(t, got.all(), 3000)
}

func withUsers(writer *server.Permissions) natstest.Option {
	return func(o *server.Options) {
		o.Users = []*server.User{{Username: "app", Password: "s3cret", Permissions: writer}, {Username: "admin", Password: "admin"}}
	}
}

func as(login, url string) string { return strings.Replace(url, "://", "://"+login+"@", 1) }

func TestAWrongPasswordIsToldButNotPrinted(t *testing.T) {
	s := natstest.Run(t, withUsers(nil))
	var told reports
	h, log := open(t, shout.WithURL(as("app:wr0ng", s.URL())), told.option())
	log.Info("m")
	told.await(t, "uthorization")
	err := h.Close()
	assert.NotContains(t, told.String()+err.Error(), "wr0ng")
	assert.Zero(t, h.Stats().Delivered)
}

func TestARefusedSubjectIsKeptAndHoldsUpNoOther(t *testing.T) {
	for _, borrowed := range []bool{false, true} {
		t.Run(fmt.Sprint("borrowed=", borrowed), func(t *testing.T) {
			t.Parallel()
			s := natstest.Run(t, withUsers(&server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"shout.*.*.db"}}}))
			got := listen(t, natstest.Connect(t, as("admin:admin", s.URL())))
			var told reports
			way := shout.WithURL(as("app:s3cret", s.URL()))
			if borrowed {
				way = shout.WithConn(natstest.Connect(t, as("app:s3cret", s.URL()), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
			}
			h, log := open(t, way, told.option())
			flood(log, 0, 9000)
			require.ErrorContains(t, h.Flush(patient(t)), "3000 events are not sent")
			told.await(t, "Permissions Violation")
			assert.Len(t, got.await(t, 6000), 6000)
			assert.EqualValues(t, 6000, h.Stats().Delivered)

			withUsers(nil)(s.Options)
			require.NoError(t, s.ReloadOptions(s.Options.Clone()))
			assert.Len(t, got.await(t, 9000), 9000)
			eventually(t, func() bool { return h.Stats().Delivered == 9000 })
			require.NoError(t, h.Close())
		})
	}
}

func stored(t *testing.T, nc *nats.Conn, n int) []event.Event {
	return listen(t, nc, sink.WithSince(time.Unix(1, 0))).await(t, n)
}

func TestAStreamIsNoticedAsItComesAndGoes(t *testing.T) {
	s := natstest.Run(t, natstest.JetStream)
	nc := natstest.Connect(t, s.URL())
	listen(t, nc) // with a subscriber, a missing stream gives no "no responders"
	h, log := open(t, shout.WithURL(s.URL()))
	isStored := func() bool {
		log.Info("m")
		require.NoError(t, h.Flush(patient(t)))
		return h.Stats().Stored
	}
	assert.False(t, isStored())
	natstest.CreateStream(t, nc, 1)
	eventually(t, isStored)
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	require.NoError(t, js.DeleteStream(patient(t), "SHOUT"))
	assert.False(t, isStored())
	assert.Zero(t, h.Stats().Pending)
}

func TestPublishOnlyCredentials(t *testing.T) {
	only := &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{"shout.>"}},
		Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}},
	}
	t.Run("with no stream", func(t *testing.T) {
		s := natstest.Run(t, withUsers(only))
		h, log := open(t, shout.WithURL(as("app:s3cret", s.URL())))
		flood(log, 0, 100)
		require.NoError(t, h.Flush(patient(t)))
		assert.Equal(t, shout.Stats{Logged: 100, Delivered: 100, Connected: true}, h.Stats())
	})
	t.Run("with a stream, which then stops answering", func(t *testing.T) {
		s := natstest.Run(t, natstest.JetStream, withUsers(only))
		admin := natstest.Connect(t, as("admin:admin", s.URL()))
		natstest.CreateStream(t, admin, 1)
		var told reports
		h, log := open(t, shout.WithURL(as("app:s3cret", s.URL())), told.option())
		flood(log, 0, 100)
		eventually(t, func() bool { return h.Stats().Stored && h.Stats().Pending == 0 })

		s.Stop()
		s.Options.JetStream = false
		s.Start()
		flood(log, 100, 100)
		log.Info("on a subject that has had no acknowledgement", "n", 200)
		told.await(t, "does not acknowledge")
		assert.EqualValues(t, 101, h.Stats().Pending)

		s.Stop()
		s.Options.JetStream = true
		s.Start()
		require.NoError(t, h.Flush(patient(t)))
		eventually(t, admin.IsConnected)
		assert.Len(t, stored(t, admin, 201), 201)
	})
}

func TestAStreamMayCoverOnlySomeSubjectsAndSizes(t *testing.T) {
	s := natstest.Run(t, natstest.JetStream)
	nc := natstest.Connect(t, s.URL())
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	stream, err := js.CreateStream(patient(t), jetstream.StreamConfig{Name: "ERRORS", Subjects: []string{"shout.error.>"}, MaxMsgSize: 4096})
	require.NoError(t, err)
	h, log := open(t, shout.WithURL(s.URL()))
	flood(log, 0, 5000)
	log.Error(strings.Repeat("x", 10000))
	require.NoError(t, h.Flush(patient(t)))
	assert.EqualValues(t, 5001, h.Stats().Delivered)

	info, err := stream.Info(patient(t))
	require.NoError(t, err)
	lines := 0
	for seq := uint64(1); seq <= info.State.LastSeq; seq++ {
		m, err := stream.GetMsg(patient(t), seq)
		require.NoError(t, err)
		lines += strings.Count(string(m.Data), "\n")
	}
	assert.Equal(t, 1001, lines)
}

func TestABorrowedConnectionIsLeftAsItWas(t *testing.T) {
	nc := natstest.Connect(t, natstest.Run(t).URL())
	got := listen(t, nc)
	before := nc.NumSubscriptions()
	h, log := open(t, shout.WithConn(nc))
	flood(log, 0, 3000)
	require.NoError(t, h.Flush(patient(t)))
	require.NoError(t, h.Close())
	requireCounted(t, got.await(t, 3000), 3000)
	assert.True(t, nc.IsConnected())
	assert.LessOrEqual(t, nc.NumSubscriptions(), before+1, "all but the client's own for replies")
}

func TestASubscriptionThatIsDeniedLaterIsReported(t *testing.T) {
	s := natstest.New(t, withUsers(&server.Permissions{Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}}}))
	var told reports
	h, _ := open(t, shout.WithURL(as("app:s3cret", s.URL())), told.option())
	_, err := h.Subscribe(new(tape), event.Filter{})
	require.NoError(t, err)
	s.Start()
	told.await(t, "a subscribed sink gets nothing")
}
