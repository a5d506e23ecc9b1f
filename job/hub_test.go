package job_test

import (
	"context"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/job"
)

func TestJobsOnAHub(t *testing.T) {
	t.Setenv("SHOUT_DIR", t.TempDir())
	t.Setenv("SHOUT_URL", "")
	_, err := job.Connect()
	require.ErrorContains(t, err, "SHOUT_URL is not set")

	h, err := hub.Start(patient(t), hub.WithNATS("127.0.0.1:0"), hub.WithListen("127.0.0.1:0"), hub.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	defer h.Close()
	withToken := func(token string) string { return strings.Replace(h.NATSURL(), "//", "//"+token+"@", 1) }

	runAJob := func(t *testing.T) {
		handler := shout.NewHandler(shout.WithConsole(shout.ConsoleOff))
		defer handler.Close()
		nc, err := job.Connect()
		require.NoError(t, err)
		defer nc.Close()
		f := &fixture{T: t, nc: nc, ctx: job.WithLogger(patient(t), slog.New(handler))}
		q := f.open()
		defer work(f, q, double)()
		id := f.enqueue(q, 21)
		assert.Equal(t, 42, f.wait(q, id))
		assert.Equal(t, []job.Kind{job.Started, job.Finished}, kinds(collect(t, q.Follow(f.ctx, id))))
	}
	t.Run("its user needs no token", func(t *testing.T) {
		t.Setenv("SHOUT_URL", h.NATSURL())
		runAJob(t)
	})
	t.Run("others give it", func(t *testing.T) {
		t.Setenv("SHOUT_DIR", t.TempDir())
		t.Setenv("SHOUT_URL", withToken(h.Token()))
		runAJob(t)
	})
	t.Run("a writer is told why not", func(t *testing.T) {
		nc := natstest.Connect(t, h.NATSURL(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		q, err := job.Open[int, int](ctx, nc, "work")
		if err == nil {
			_, err = q.Enqueue(ctx, 1)
		}
		assert.ErrorIs(t, err, nats.ErrPermissionViolation)
		assert.ErrorContains(t, err, "token")
	})
	assert.Eventually(t, func() bool {
		stacks := make([]byte, 8<<20)
		return !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "shout/job.")
	}, natstest.Patience, 50*time.Millisecond, "workers and listeners should leave no goroutine")
}
