package shout_test

import (
	"context"
	"errors"
	"io"
	"log"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
)

func setDefault(t *testing.T, logger *slog.Logger) {
	before, writer, flags := slog.Default(), log.Writer(), log.Flags()
	t.Cleanup(func() {
		slog.SetDefault(before)
		log.SetOutput(writer)
		log.SetFlags(flags)
	})
	slog.SetDefault(logger)
}

var earlyLogger = shout.Component("db").With("pool", 1)

func TestShoutAndComponentFollowTheDefault(t *testing.T) {
	for _, wrapped := range []bool{false, true} {
		logger, got := recording(t, shout.WithSource())
		if wrapped {
			logger = slog.New(slog.NewMultiHandler(slog.NewTextHandler(io.Discard, nil), logger.Handler()))
		}
		setDefault(t, logger)
		shout.Shout("hello", "n", 1)
		earlyLogger.Warn("slow")

		e := got.all()
		require.Len(t, e, 2)
		assert.Equal(t, []string{"shout.info.shop.shout_test", "shout.warn.shop.db"}, []string{e[0].Subject("shout"), e[1].Subject("shout")})
		assert.Contains(t, e[0].Location(), "shout_test.go")
		assert.Equal(t, []event.Value{`{"n":1}`, `{"pool":1}`}, []event.Value{e[0].Fields, e[1].Fields})
	}
}

func init() {
	programs["no set-up"] = func() {
		shout.Shout("hello")
		slog.Info("slog's own")
		shout.Fatal("bye", "n", 1)
	}
}

func TestShoutingNeedsNoSetUp(t *testing.T) {
	got, _, env := stage(t)
	_, stderr, status := run(t, "no set-up", env...)
	assert.Equal(t, 1, status)
	assert.Equal(t, event.Fatal, got.await(t, 2)[1].Type)
	assert.Equal(t, []string{"hello", "bye"}, got.messages())
	assert.Contains(t, stderr, "slog's own")
}

func traced(ctx context.Context, body func() error) (err error) {
	defer shout.Trace(ctx, "id", 7)(&err)
	return body()
}

func TestTrace(t *testing.T) {
	var level slog.LevelVar
	logger, got := recording(t, shout.WithLevel(&level))
	setDefault(t, logger)
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(100, func() { defer shout.Trace(ctx, "id", 7)() }))
	assert.Empty(t, got.all())

	level.Set(slog.LevelDebug)
	require.Error(t, traced(ctx, func() error { return errors.New("failed") }))
	assert.PanicsWithValue(t, "broke", func() { _ = traced(ctx, func() error { panic("broke") }) })

	const name = "shout_test.traced"
	e := got.all()
	assert.Equal(t, []string{"begin " + name, "end " + name, "begin " + name, "end " + name}, got.messages())
	assert.JSONEq(t, `{"func":"`+name+`","id":7}`, string(e[0].Fields))
	assert.Regexp(t, `"id":7,"took":"[0-9.]+.?s","error":"failed"}`, e[1].Fields)
	assert.Contains(t, e[3].Fields, `"panic":"broke"`)
	assert.Equal(t, event.Debug, e[3].Type)
}
