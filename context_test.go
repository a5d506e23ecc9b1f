package shout_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/shout/shout"
)

func TestContextFieldsLieOutsideGroupsAndGiveWay(t *testing.T) {
	log, got := recording(t)
	parent := shout.With(t.Context(), "request", "r1", "user", "old")
	ctx, cancel := context.WithCancel(shout.With(parent, "user", "new", "token", "x"))
	cancel()
	log.WithGroup("db").InfoContext(ctx, "m", "rows", 1)
	log.With("user", "logger").InfoContext(parent, "m", "request", "call")
	assert.JSONEq(t, `{"request":"r1","user":"new","token":"[REDACTED]","db":{"rows":1}}`, string(got.all()[0].Fields))
	assert.JSONEq(t, `{"request":"call","user":"logger"}`, string(got.all()[1].Fields))
}

type ownContext struct{ context.Context }

func TestOpenTelemetryIDs(t *testing.T) {
	log, got := recording(t)
	ctx := trace.ContextWithSpanContext(t.Context(), trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: trace.TraceID{0xab, 15: 1}, SpanID: trace.SpanID{0xcd, 7: 2},
	}))
	ctx, cancel := context.WithTimeout(ownContext{context.WithoutCancel(shout.With(ctx))}, time.Hour)
	defer cancel()
	log.InfoContext(t.Context(), "no span")
	log.WithGroup("db").InfoContext(ctx, "m", "rows", 1)
	log.InfoContext(trace.ContextWithSpanContext(ctx, trace.SpanContext{}), "no valid span")

	e := got.all()
	assert.Equal(t, []string{"ab000000000000000000000000000001", "cd00000000000002"}, []string{e[1].TraceID, e[1].SpanID})
	assert.Empty(t, e[0].TraceID+e[2].TraceID)
}

func TestSecretsCanBeExtendedOrEmptied(t *testing.T) {
	log, got := recording(t, shout.WithSecrets(append(shout.DefaultSecrets(), "card_number")...))
	log.Info("m", "cardNumber", 4, "password", "x")
	assert.JSONEq(t, `{"cardNumber":"[REDACTED]","password":"[REDACTED]"}`, string(got.all()[0].Fields))

	log, got = recording(t, shout.WithSecrets())
	log.Info("m", "password", "x")
	assert.JSONEq(t, `{"password":"x"}`, string(got.all()[0].Fields))
}

func TestSecretsStayMaskedInGroupsAndUnderNewNames(t *testing.T) {
	log, got := recording(t)
	log.WithGroup("credentials").With("user", "u").Info("m", "pin", 1)
	assert.JSONEq(t, `{"credentials":{"user":"[REDACTED]","pin":"[REDACTED]"}}`, string(got.all()[0].Fields))

	log, got = recording(t, shout.WithReplaceAttr(func(_ []string, a slog.Attr) slog.Attr {
		a.Key = "app_" + a.Key
		return a
	}))
	log.Info("m", "password", "x")
	assert.JSONEq(t, `{"app_password":"[REDACTED]"}`, string(got.all()[0].Fields))
}

func TestHeldDebugEventsComeOnlyWithAnError(t *testing.T) {
	log, got := recording(t)
	fine, failing := shout.HoldDebug(t.Context()), shout.HoldDebug(t.Context())
	log.DebugContext(fine, "never")
	log.Debug("never")
	log.DebugContext(failing, "first")
	log.WarnContext(failing, "warning")
	log.DebugContext(shout.With(failing, "k", 1), "second")
	log.ErrorContext(failing, "error")
	log.ErrorContext(failing, "again")
	assert.Equal(t, []string{"warning", "first", "second", "error", "again"}, got.messages())

	log, got = recording(t)
	for i := range 1000 {
		log.DebugContext(failing, "step", "n", i)
	}
	log.ErrorContext(failing, "error")
	events := got.all()
	require.Len(t, events, 258)
	assert.Equal(t, []int{744, 744, 999}, []int{number(events[0], "not_kept"), number(events[1], "n"), number(events[256], "n")})
}

func TestStorms(t *testing.T) {
	for _, errorsToo := range []bool{false, true} {
		log, got := recording(t, shout.WithStormLimit(shout.StormLimit{Events: 3, Per: time.Hour, Errors: errorsToo}))
		for range 100 {
			log.Warn("storm")
			log.Error("error")
		}
		log.Warn("elsewhere")
		require.NoError(t, log.Handler().(*shout.Handler).Close())

		counts := map[string]int{}
		for _, e := range got.all() {
			counts[fmt.Sprint(e.Type, " ", e.Message)]++
		}
		want := map[string]int{"warn storm": 3, "warn held back 97 events like: storm": 1, "warn elsewhere": 1, "error error": 100}
		if errorsToo {
			want["error error"], want["error held back 97 events like: error"] = 3, 1
		}
		assert.Equal(t, want, counts)
	}
}

func TestAStormIsSummarisedWhenItsPeriodEnds(t *testing.T) {
	log, got := recording(t, shout.WithStormLimit(shout.StormLimit{Events: 1, Per: 20 * time.Millisecond}))
	for range 1000 {
		log.Log(t.Context(), slog.LevelInfo, "storm")
	}
	eventually(t, func() bool {
		total := 0
		for _, e := range got.all() {
			total += max(1, number(e, "held_back"))
		}
		return total == 1000
	})
}
