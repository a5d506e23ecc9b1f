package jobboard

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/job"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/text"
)

// setUp returns a context whose jobs report to a new server, and a connection to that.
func setUp(t *testing.T, stream bool) (context.Context, *shout.Handler, *nats.Conn) {
	server := natstest.Run(t, natstest.JetStream)
	nc := natstest.Connect(t, server.URL())
	if stream {
		natstest.CreateStream(t, nc, 1)
	}
	h := shout.NewHandler(shout.WithURL(server.URL()), shout.WithDir(t.TempDir()), shout.WithConsole(shout.ConsoleOff))
	t.Cleanup(func() { h.Close() })
	ctx, cancel := context.WithTimeout(context.Background(), natstest.Patience)
	t.Cleanup(cancel)
	return job.WithLogger(ctx, slog.New(h)), h, nc
}

func TestAPipeGetsTheRowsAndThenEachChange(t *testing.T) {
	ctx, h, nc := setUp(t, true)
	_, j := job.Start(ctx, "import")
	j.Progress(1, 4, "rows")
	job.Start(ctx, "unwanted")
	require.NoError(t, h.Flush(ctx))

	r, w := io.Pipe()
	view := &View{Conn: nc, Prefix: "shout", Names: []string{"imp*"}, Since: time.Now().Add(-time.Hour), Out: w}
	go func() { w.CloseWithError(view.Show(ctx)) }()
	lines := bufio.NewScanner(r)
	expect := func(pattern string) {
		t.Helper()
		require.True(t, lines.Scan(), lines.Err())
		assert.Regexp(t, pattern, lines.Text())
	}
	expect(`import  ` + j.ID() + `  running   25%  1/4  .*rows$`)
	j.Fail(errors.New("no\nluck"))
	expect(`failed  after .*  no\\nluck$`)
	job.Start(ctx, "import")
	expect(`running`)
	require.NoError(t, h.Close())
	expect(`lost  .*stopped or fell silent$`)
}

func TestOnceAsJSON(t *testing.T) {
	ctx, h, nc := setUp(t, true)
	_, j := job.Start(ctx, "import\u009b2J")
	j.Finish(7)
	require.NoError(t, h.Flush(ctx))
	var out strings.Builder
	require.NoError(t, (&View{Conn: nc, Prefix: "shout", Since: time.Now().Add(-time.Hour), Once: true, JSON: true, Out: &out}).Show(ctx))
	var row Row
	require.NoError(t, json.Unmarshal([]byte(out.String()), &row))
	assert.Equal(t, []any{"import\u009b2J", j.ID(), Finished, "7"}, []any{row.Name, row.ID, row.State, row.Outcome})
	assert.NotContains(t, out.String(), "\u009b")
}

func TestOnceListsMoreJobsThanABoardHolds(t *testing.T) {
	ctx, h, nc := setUp(t, true)
	var want, got []string
	for range 3 * maxEnded {
		_, j := job.Start(ctx, "import")
		j.Finish(nil)
		want = append(want, j.ID())
	}
	require.NoError(t, h.Flush(ctx))
	var out strings.Builder
	require.NoError(t, (&View{Conn: nc, Prefix: "shout", Since: time.Now().Add(-time.Hour), Once: true, Out: &out}).Show(ctx))
	for line := range strings.Lines(out.String()) {
		got = append(got, strings.Fields(line)[3])
	}
	assert.ElementsMatch(t, want, got)
}

func TestOnceSaysWhenThereAreNoJobs(t *testing.T) {
	ctx, _, nc := setUp(t, true)
	var out, status strings.Builder
	require.NoError(t, (&View{Conn: nc, Prefix: "shout", Since: time.Now(), Once: true, Out: &out, Status: &status}).Show(ctx))
	assert.Empty(t, out.String())
	assert.Contains(t, status.String(), "No job has reported")
}

func TestOnceNeedsAStream(t *testing.T) {
	ctx, _, nc := setUp(t, false)
	assert.ErrorIs(t, (&View{Conn: nc, Prefix: "shout", Since: time.Now(), Once: true}).Show(ctx), sink.ErrNoStream)
}

func TestLookingAtAQueueCreatesNoStream(t *testing.T) {
	ctx, _, nc := setUp(t, false)
	for range 2 {
		_, err := OpenQueue(ctx, nc, "shout", "resize")
		require.ErrorIs(t, err, errNoQueues)
	}
	_, err := job.Open[int, int](ctx, nc, "resize")
	require.NoError(t, err)
	_, err = OpenQueue(ctx, nc, "shout", "resize")
	require.NoError(t, err)
}

func TestKeptJobsAreListedWithoutSecrets(t *testing.T) {
	ctx, _, nc := setUp(t, true)
	q, err := job.Open[json.RawMessage, json.RawMessage](ctx, nc, "login")
	require.NoError(t, err)
	id, err := q.Enqueue(ctx, json.RawMessage(`{"user":"ann","password":"hunter2"}`))
	require.NoError(t, err)
	working, stop := context.WithCancel(ctx)
	require.NoError(t, q.Work(working, func(context.Context, *job.Job, json.RawMessage) (json.RawMessage, error) {
		stop()
		return nil, job.Permanent(errors.New("refused"))
	}))

	var out strings.Builder
	n, err := WriteKept(ctx, text.New(&out), q, "login")
	require.NoError(t, err)
	assert.Equal(t, 1, n)
	assert.Regexp(t, id+`.*error=refused.*ann`, out.String())
	assert.NotContains(t, out.String(), "hunter2")
}
