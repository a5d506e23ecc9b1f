//go:build unix && !shout_noembed

package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/internal/roster"
	"github.com/shout/shout/sink/text"
)

func TestFollowsProgramsAsTheyCome(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	early, _ := w.logger("my app.v2")
	early.Error("before the tail")
	p := w.tail("-types", "problems", "-service", "my app.v2,late", "-format", "{{.Service}}: {{.Message}}").follow()
	early.Info("no problem")
	early.Warn("one")
	p.await(&p.stdout, "one")
	for _, service := range []string{"my_app_v2", "late"} {
		log, _ := w.logger(service)
		log.Error("two")
	}
	p.await(&p.stdout, "late: two")
	require.NoError(t, p.Process.Signal(os.Interrupt))
	assert.Equal(t, "my app.v2: one\nlate: two\n", p.result())
}

func TestLocalHistoryJoinsLive(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	shop, shopHandler := w.logger("shop")
	cart, cartHandler := w.logger("cart")
	for i := 0; i < 100; i += 20 {
		logNumbers(shop, i, i+10)
		time.Sleep(time.Millisecond)
		logNumbers(cart, i+10, i+20)
		time.Sleep(time.Millisecond)
	}
	w.flush(shopHandler)
	w.flush(cartHandler)
	assert.Equal(t, numbers(75, 100), w.tail("-n", "25", "-follow=false", onlyMessage).result())

	p := w.tail("-since", "1h", "-count", "2000", onlyMessage)
	require.NoError(t, p.Start())
	for i := 100; i < 2000; i += 5 {
		logNumbers(shop, i, i+5)
		time.Sleep(time.Millisecond)
	}
	assert.Equal(t, numbers(0, 2000), p.result())
}

func TestASuspendedTailReportsItsGapAndGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	log, h := w.logger("shop")
	p := w.tail(onlyMessage).follow()
	require.NoError(t, p.Process.Signal(syscall.SIGSTOP))
	padding := strings.Repeat("x", 4000)
	for range 10_000 {
		log.Info("flood", "padding", padding)
	}
	w.flush(h)
	require.NoError(t, p.Process.Signal(syscall.SIGCONT))
	p.await(&p.stderr, "gap:")
	log.Info("afterwards")
	p.await(&p.stdout, "afterwards")
}

func TestDebugOnDemand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	var console natstest.Output
	shop, _ := w.logger("shop", shout.WithSink(text.New(&console)))
	cart, _ := w.logger("cart")
	db := shop.With("component", "db")
	isOff := func() bool { return !db.Enabled(t.Context(), slog.LevelDebug) }

	w.tail("-types", "all", "-lease=false").follow()
	require.True(t, isOff())

	everything := w.tail("-types", "all", "-lease=false", onlyMessage).follow()
	p := w.tail("-types", "all", "-service", "shop", "-component", "db", onlyMessage).follow()
	assert.False(t, cart.Enabled(t.Context(), slog.LevelDebug))
	shop.Debug("unwanted", "component", "http")
	db.Debug("wanted")
	everything.await(&everything.stdout, "wanted")
	assert.Equal(t, "wanted\n", everything.stdout.String())
	assert.Empty(t, console.String())
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, "wanted\n", p.result())
	assert.NotContains(t, w.shout("ps").result(), "leased")
}

func TestALeaseLapsesWhenItsTailDies(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	kept, _ := w.logger("kept")
	lapsed, _ := w.logger("lapsed")
	w.tail("-types", "debug", "-service", "kept").follow()
	p := w.tail("-types", "debug", "-service", "lapsed").follow()
	require.True(t, lapsed.Enabled(t.Context(), slog.LevelDebug))
	require.NoError(t, p.Process.Kill())
	require.Eventually(t, func() bool { return !lapsed.Enabled(t.Context(), slog.LevelDebug) }, natstest.Patience, 50*time.Millisecond)
	assert.True(t, kept.Enabled(t.Context(), slog.LevelDebug), "the older lease is renewed")
}

func TestTheFirstDebugLineOfABriefProgramArrives(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	p := w.tail("-types", "all", "-count", "5", onlyMessage).follow()
	for range 5 {
		w.program("brief").result()
	}
	assert.Equal(t, strings.Repeat("first line\n", 5), p.result())
}

func TestMetaShowsWhoComesAndGoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	_, early := w.logger("early")
	p := w.tail("-types", "meta", "-format", "{{.Service}} {{.Message}}").follow()
	p.await(&p.stdout, "early alive")
	require.NoError(t, early.Close())
	p.await(&p.stdout, "early stopped")

	lasting := w.program("lasting")
	require.NoError(t, lasting.Start())
	p.await(&p.stdout, "lasting started")
	lasting.await(&lasting.stderr, "up")
	require.NoError(t, lasting.Process.Kill())
	p.await(&p.stdout, "silent")
	assert.Equal(t, "early alive\nearly stopped\nlasting started\nlasting silent\n", p.stdout.String())
}

func TestLiveStats(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	log, _ := w.logger("shop")
	p := w.tail("-stats", "-format", "json").follow()
	for range 50 {
		log.Warn("again")
	}
	p.await(&p.stdout, `"message":"again","count":50`)
}

func TestPSAndLevel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	assert.Empty(t, w.shout("ps", "-format", "json").result())
	shop, _ := w.logger("shop", shout.WithLevels("warn"))
	w.logger("ca\x1brt")
	db := shop.With("component", "db")

	assert.Regexp(t, fmt.Sprintf(`^SERVICE +HOST +PID +UPTIME +LEVEL +RATE +PENDING +DROPPED
ca\\x1brt +web-1 +%[1]d +\d+s +info +0.0/s +0 +0
shop +web-1 +%[1]d +\d+s +warn +0.0/s +0 +0
$`, os.Getpid()), w.shout("ps").result())

	assert.Regexp(t, `^shop \(pid \d+ on web-1\): sends debug and above until \S+\n$`, w.shout("level", "shop/db", "debug", "-for", "10m").result())
	assert.True(t, db.Enabled(t.Context(), slog.LevelDebug))
	var listed roster.Program
	require.NoError(t, json.Unmarshal([]byte(strings.Split(w.shout("ps", "-format", "json").result(), "\n")[1]), &listed))
	assert.Equal(t, "db=debug", listed.Leased)

	w.shout("level", "shop/db", "reset").result()
	assert.False(t, db.Enabled(t.Context(), slog.LevelDebug))
	assert.Contains(t, w.shout("level", "nobody", "debug").failure(1), "no running program matches")
	assert.Contains(t, w.shout("level", "shop").failure(2), "shout level shop/db debug")
}

func TestLocalHistoryPointsToTheHub(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	hub := w.shout("serve", "-nats", "127.0.0.1:0", "-listen", "127.0.0.1:0")
	require.NoError(t, hub.Start())
	hub.await(&hub.stderr, "The hub is ready")
	p := w.tail("-since", "1h").follow()
	p.await(&p.stderr, "for the hub's, add -url nats://127.0.0.1:")
}
