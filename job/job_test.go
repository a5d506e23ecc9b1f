package job_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/job"
)

func TestAJobReportsItsLife(t *testing.T) {
	f := newFixture(t)
	ctx, j := job.Start(f.ctx, "import", "file", "a.csv", "job_id", "forged")
	j.Progress(1, 3, "rows")
	f.log.WithGroup("db").InfoContext(ctx, "a line", "n", 1)
	f.log.InfoContext(f.ctx, "not the job's")
	j.Event("finished", "n", 2)
	j.Progress(3, 3, "rows")
	j.Finish(map[string]int{"rows": 3})
	j.Fail(errors.New("too late"))
	j.Progress(4, 4, "")
	j.Event("too late")

	got := f.events.all()
	require.Equal(t, []job.Kind{job.Started, job.Progress, job.Logged, job.Named, job.Progress, job.Finished}, kinds(got))
	for _, u := range got {
		assert.Equal(t, "import", u.Name)
		assert.Equal(t, j.ID(), u.ID)
	}
	assert.Contains(t, got[0].Event.Fields, `"file":"a.csv"`)
	assert.Equal(t, "event finished", got[3].Event.Message)
	assert.Equal(t, []any{int64(3), int64(3), "rows"}, []any{got[4].Done, got[4].Total, got[4].Note})
	assert.Equal(t, event.Value(`{"rows":3}`), got[5].Result)
	assert.Positive(t, got[5].Took)
	assert.True(t, got[5].Final())
}

func TestEventsIgnoreLevelsAndStormLimits(t *testing.T) {
	for name, option := range map[string]shout.Option{
		"level":  shout.WithLevel(shout.LevelFatal),
		"levels": shout.WithLevels("error,db=debug"),
		"storms": shout.WithStormLimit(shout.StormLimit{Events: 1, Per: time.Hour}),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, option)
			ctx, j := job.Start(f.ctx, "import")
			f.log.DebugContext(ctx, "below the level")
			j.Progress(1, 2, "")
			j.Fail(errors.New("no space"))

			got := f.events.all()
			require.Equal(t, []job.Kind{job.Started, job.Progress, job.Failed}, kinds(got))
			assert.Equal(t, event.Error, got[2].Event.Type)
			assert.Equal(t, "no space", got[2].Error)
			assert.Contains(t, got[2].Stack, "TestEventsIgnoreLevels")
		})
	}
}

func TestAnInnerJobTakesTheLines(t *testing.T) {
	f := newFixture(t)
	ctx, _ := job.Start(f.ctx, "outer")
	ctx, inner := job.Start(ctx, "inner")
	f.log.InfoContext(ctx, "a line")
	for _, u := range f.events.all()[1:] {
		assert.Equal(t, inner.ID(), u.ID)
	}
}

type tracedError struct{}

func (tracedError) Error() string { return "traced" }
func (e tracedError) Format(s fmt.State, _ rune) {
	if fmt.Fprint(s, e.Error()); s.Flag('+') {
		fmt.Fprint(s, "\norigin.go:7")
	}
}

func TestRunEndsTheJob(t *testing.T) {
	f := newFixture(t)
	run := func(do func() (int, error)) job.Update {
		_, _ = job.Run(f.ctx, "task", func(context.Context, *job.Job) (int, error) { return do() })
		got := f.events.all()
		return got[len(got)-1]
	}
	assert.Equal(t, event.Value("7"), run(func() (int, error) { return 7, nil }).Result)
	assert.Contains(t, run(func() (int, error) { return 0, errors.New("plain") }).Stack, "job_test.go")
	assert.Contains(t, run(func() (int, error) { return 0, fmt.Errorf("outer: %w", tracedError{}) }).Stack, "origin.go:7")

	assert.PanicsWithValue(t, "boom", func() { run(func() (int, error) { panic("boom") }) })
	got := f.events.all()
	assert.Equal(t, "panic: boom", got[len(got)-1].Error)
}

// progressLog is a handler that keeps the value of each "done".
type progressLog struct {
	slog.Handler
	done chan int64
}

func (p progressLog) Handle(_ context.Context, r slog.Record) error {
	for a := range r.Attrs {
		if a.Key == "done" {
			p.done <- a.Value.Int64()
		}
	}
	return nil
}

func TestProgressIsThinnedButTheLatestIsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := progressLog{slog.DiscardHandler, make(chan int64, 3000)}
		_, j := job.Start(job.WithLogger(t.Context(), slog.New(log)), "count")
		for i := range int64(3000) {
			j.Progress(i+1, 0, "")
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Minute)
		assert.InDelta(t, 13, len(log.done), 1)
		var last int64
		for len(log.done) > 0 {
			last = <-log.done
		}
		assert.EqualValues(t, 3000, last, "a job that stalls still shows where")
	})
}

func BenchmarkProgress(b *testing.B) {
	_, j := job.Start(job.WithLogger(b.Context(), slog.New(slog.DiscardHandler)), "count")
	defer j.Finish(nil)
	for b.Loop() {
		j.Progress(1, 2, "rows")
	}
}
