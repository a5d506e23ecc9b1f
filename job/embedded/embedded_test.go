package embedded_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/job"
	"github.com/shout/shout/job/embedded"
)

func TestJobsOutliveTheServer(t *testing.T) {
	ctx, cancel := context.WithTimeout(job.WithLogger(t.Context(), slog.New(slog.DiscardHandler)), natstest.Patience)
	defer cancel()
	dir := t.TempDir()
	start := func() (*embedded.Server, *job.Queue[string, string]) {
		s, err := embedded.Start(dir)
		require.NoError(t, err)
		q, err := job.Open[string, string](ctx, s.Conn(), "greet")
		require.NoError(t, err)
		return s, q
	}
	s, q := start()
	id, err := q.Enqueue(ctx, "world")
	require.NoError(t, err)
	_, err = embedded.Start(dir)
	assert.ErrorContains(t, err, "another server is using")
	require.NoError(t, s.Close())

	s, q = start()
	defer s.Close()
	working, stop := context.WithCancel(ctx)
	require.NoError(t, q.Work(working, func(_ context.Context, _ *job.Job, name string) (string, error) {
		stop()
		return "hello " + name, nil
	}))
	result, err := q.Wait(ctx, id)
	require.NoError(t, err)
	assert.Equal(t, "hello world", result)
}

func TestAnUnusableStoreIsNamed(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "store"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "store", "jetstream"), nil, 0o600))
	for range 2 { // the first failure leaves no lock behind
		_, err := embedded.Start(dir)
		assert.ErrorContains(t, err, "not a directory")
	}
}

func TestTheDefaultMuxServesNoProfiles(t *testing.T) {
	_, pattern := http.DefaultServeMux.Handler(httptest.NewRequest("GET", "/debug/pprof/", nil))
	assert.Empty(t, pattern)
}
