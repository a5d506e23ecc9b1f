package shouttest_test

import (
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/shouttest"
)

// A spy is a test whose log and failures can be looked at.
type spy struct {
	testing.TB
	log, failure string
}

func (s *spy) Log(args ...any)                   { s.log += fmt.Sprintln(args...) }
func (s *spy) Errorf(format string, args ...any) { s.failure += fmt.Sprintf(format, args...) }

func (s *spy) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

// failureOf returns how check fails, with a recorder that holds the events.
func failureOf(t *testing.T, events []event.Event, check func(*shouttest.Recorder)) string {
	s := &spy{TB: t}
	r := shouttest.NewRecorder(s)
	require.NoError(t, r.Write(t.Context(), events))
	var test sync.WaitGroup
	test.Go(func() { check(r) })
	test.Wait()
	return s.failure
}

func TestMatches(t *testing.T) {
	rec, declined := shouttest.NewRecorder(t), errors.New("declined")
	logger := rec.Logger(shout.WithService("shop"))
	logger.Debug("cart opened", "component", "cart", "status", "500", "tags", map[string]any{"b": 1, "a": "<"})
	logger.WithGroup("req").Error("payment failed", "status", 500, "took", time.Second, "err", declined)

	for want, matches := range map[string][]shouttest.Match{
		"cart opened|payment failed": {shouttest.Service("shop"), shouttest.Type(event.Debug, event.Error)},
		"cart opened": {shouttest.Component("cart"), shouttest.Field("status", "500"), shouttest.Field("tags", struct {
			B int    `json:"b"`
			A string `json:"a"`
		}{1, "<"})},
		"payment failed": {shouttest.Message("pay"), shouttest.Field("req.status", 500), shouttest.Field("req.took", time.Second), shouttest.Field("req.err", declined)},
	} {
		assert.Equal(t, want, strings.Join(rec.Messages(matches...), "|"))
	}
	for _, m := range []shouttest.Match{shouttest.Service("sho"), shouttest.Component("db"), shouttest.Type(event.Info), shouttest.Message("x"), shouttest.Field("status", 500), shouttest.Field("none", nil)} {
		assert.Empty(t, rec.Events(m))
	}
}

func TestFailuresListTheEvents(t *testing.T) {
	events := []event.Event{{Time: time.Now(), Service: "shop", Message: "paid", Fields: `{"order":8}`}, {Service: "shop", Message: "sent"}}
	assert.Equal(t, `no event with "paid" in the message and order=7; recorded:
(shop) INFO : paid order=8
(shop) INFO : sent`, failureOf(t, events, func(r *shouttest.Recorder) { r.Expect(shouttest.Message("paid"), shouttest.Field("order", 7)) }))

	assert.Equal(t, "want no event with order=8; recorded:\n(shop) INFO : paid order=8",
		failureOf(t, events, func(r *shouttest.Recorder) { r.ExpectNone(shouttest.Field("order", 8)) }))
	assert.Contains(t, failureOf(t, make([]event.Event, 60), func(r *shouttest.Recorder) { r.ExpectNone() }), "(10 earlier events)")
	assert.Empty(t, failureOf(t, events, func(r *shouttest.Recorder) {
		assert.Equal(t, events[1], r.Expect(shouttest.Message("sent")))
		r.ExpectNone(shouttest.Type(event.Error))
	}))
	synctest.Test(t, func(t *testing.T) {
		assert.Equal(t, "waited 10s for an event with type warn, and got 0 of 1; nothing was recorded",
			failureOf(t, nil, func(r *shouttest.Recorder) { r.Wait(shouttest.Type(event.Warn)) }))
	})
}

func TestWaitSeesEarlierAndLaterEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := shouttest.NewRecorder(t, shouttest.WithPatience(time.Hour))
		logger := rec.Logger()
		logger.Info("tick 1")
		go func() {
			time.Sleep(time.Minute)
			logger.Info("other")
			logger.Info("tick 2")
		}()
		assert.Equal(t, "tick 1", rec.Wait(shouttest.Message("tick")).Message)
		assert.Equal(t, "tick 2", rec.WaitFor(2, shouttest.Message("tick"))[1].Message)
	})
}

func TestPrintsUntilTheTestEnds(t *testing.T) {
	var (
		s      spy
		logger *slog.Logger
	)
	t.Run("inner", func(t *testing.T) {
		s.TB = t
		logger = shouttest.NewRecorder(&s).Logger()
		logger.Info("shown")
		shouttest.NewRecorder(&s, shouttest.Quiet()).Logger().Info("quiet")
	})
	logger.Info("late")
	assert.Regexp(t, `^\S+ \S+ \(test/\w+\) INFO : shown\n$`, s.log)
}

func TestSetDefaultIsUndone(t *testing.T) {
	logger, writer, flags := slog.Default(), log.Writer(), log.Flags()
	t.Run("inner", func(t *testing.T) {
		rec := shouttest.NewRecorder(t)
		rec.SetDefault()
		slog.Debug("one")
		log.Print("two")
		shout.Shout("three")
		assert.Equal(t, []string{"one", "two", "three"}, rec.Messages())
	})
	assert.True(t, logger == slog.Default() && writer == log.Writer() && flags == log.Flags())
}

func TestLoggerIgnoresTheEnvironment(t *testing.T) {
	dir, bus := t.TempDir(), shouttest.NewBus(t)
	outside := bus.Record()
	t.Setenv("SHOUT_DIR", dir)
	t.Setenv("SHOUT_URL", bus.URL())
	t.Setenv("SHOUT_LEVEL", "error")
	t.Setenv("SHOUT_SERVICE", "production")
	rec := shouttest.NewRecorder(t)
	logger := rec.Logger()
	logger.Debug("private")
	bus.Flush()

	rec.Expect(shouttest.Service("test"), shouttest.Message("private"))
	outside.ExpectNone()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestRecorderKeepsTheContract(t *testing.T) {
	shouttest.TestSink(t, func(t *testing.T) shouttest.Fixture {
		rec := shouttest.NewRecorder(t, shouttest.Quiet())
		return shouttest.Fixture{Sink: rec, Concurrent: true, Stored: func() string { return fmt.Sprintf("%q", rec.Messages()) }}
	})
}

func TestLoggerKeepsTheHandlersRules(t *testing.T) {
	rec := shouttest.NewRecorder(t)
	logger := rec.Logger(shout.WithLevels("warn"), shout.WithErrorHandler(func(err error) { assert.NoError(t, err) }))
	logger.Info("too low")
	logger.Log(t.Context(), shout.LevelFatal, "login", "password", "hunter2")
	assert.Equal(t, []string{"login"}, rec.Messages())
	rec.Expect(shouttest.Type(event.Fatal), shouttest.Field("password", "[REDACTED]"))
}

func TestLoggerLeavesStderrAlone(t *testing.T) {
	captured, err := os.Create(t.TempDir() + "/stderr")
	require.NoError(t, err)
	defer captured.Close()
	defer func(original *os.File) { os.Stderr = original }(os.Stderr)
	os.Stderr = captured

	for range 50 {
		shouttest.NewRecorder(t, shouttest.Quiet()).Logger().Info("only recorded")
	}
	written, err := os.ReadFile(captured.Name())
	require.NoError(t, err)
	assert.Empty(t, string(written))
}
