package web_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/job"
	"github.com/shout/shout/sink"
)

func startProgram(t *testing.T, url, service string, options ...shout.Option) *slog.Logger {
	h := shout.NewHandler(append(options, shout.WithURL(url), shout.WithService(service), shout.WithDir(t.TempDir()), shout.WithConsole(shout.ConsoleOff))...)
	t.Cleanup(func() { assert.NoError(t, h.Close()) })
	return slog.New(h)
}

func TestDebugLeaseNeedsTheProgramsConsent(t *testing.T) {
	s := newSite(t)
	willing, closed := startProgram(t, s.natsURL, "a", shout.WithRemoteLevels()), startProgram(t, s.natsURL, "b")
	var answer struct{ Programs []struct{ Run string } }
	require.Eventually(t, func() bool {
		s.get("/api/programs", &answer)
		return len(answer.Programs) == 2
	}, natstest.Patience, 10*time.Millisecond)
	set := func(method string, program int) int {
		return s.request(method, "/api/programs/"+answer.Programs[program].Run+"/debug").StatusCode
	}

	assert.Equal(t, http.StatusOK, set("PUT", 0))
	assert.Equal(t, http.StatusConflict, set("PUT", 1))
	assert.True(t, willing.Enabled(t.Context(), slog.LevelDebug))
	assert.False(t, closed.Enabled(t.Context(), slog.LevelDebug))
	assert.Equal(t, http.StatusOK, set("DELETE", 0))
	assert.False(t, willing.Enabled(t.Context(), slog.LevelDebug))
}

func TestPageShowsWhoIsThereAndSwitchesDebugOn(t *testing.T) {
	s := newSite(t)
	logger := startProgram(t, s.natsURL, "willing", shout.WithRemoteLevels())
	s.log(control.Presence{
		State: control.Alive, Time: time.Now(), Service: "stuck", Run: "stuck",
		Status: control.Status{Started: time.Now(), Heartbeat: 0.01, Dropped: 1234},
	}.Event())
	b := s.open("tab=programs")
	b.see("tr.gone", "Silent")
	b.see("tr.gone .bad", "1,234")
	b.see("nav", "1 silent")

	b.click(".debug-switch .switch", "")
	b.await(`.debug-switch [aria-checked="true"]`)
	logger.Debug("a secret")
	b.click("td a", "willing")
	b.seeRows("a secret")
}

func TestPageShowsJobs(t *testing.T) {
	s := newSite(t)
	logger := startProgram(t, s.natsURL, "worker")
	ctx, j := job.Start(job.WithLogger(t.Context(), logger), "import")
	j.Progress(25, 100, "reading")
	logger.InfoContext(ctx, "inside the job")
	logger.Info("outside it")

	b := s.open("tab=jobs")
	b.see("tbody", "25 of 100")
	b.see("tbody", "reading")
	expect(b, 0.25, `document.querySelector('td progress').value`)
	j.Fail(errors.New("disk full"))
	b.see("tbody .bad", "disk full")
	b.click("td a", "import")
	b.see(".row", "inside the job")
	assert.NotContains(t, evaluate[[]string](b, loadedRows), "outside it")
}

func TestPageShowsTheRoutesOfARealHub(t *testing.T) {
	b, dir := newTab(t), t.TempDir()
	file := filepath.Join(dir, "hub.yaml")
	require.NoError(t, os.WriteFile(file, []byte("routes:\n  - name: audit\n    sinks: [broken]\n"), 0o600))
	h, err := hub.Start(t.Context(), hub.WithDir(dir), hub.WithFile(file), hub.WithListen("127.0.0.1:0"), hub.WithNATS("127.0.0.1:0"),
		hub.WithLogger(slog.New(slog.DiscardHandler)), hub.WithSink("broken", func(struct{}) (sink.Sink, error) {
			return sink.Func(func(context.Context, []event.Event) error { return errors.New("out of paper") }), nil
		}))
	require.NoError(t, err)
	t.Cleanup(func() { _ = h.Close() })
	startProgram(t, h.NATSURL(), "shop").Info("hello")

	b.do(chromedp.Navigate(h.Link()))
	b.seeRows("hello")
	b.click("nav a", "Routes")
	b.see("tbody", "audit")
	b.see("tbody", "out of paper")
	b.see("nav", "1 failing")

	s := &site{t: t, url: h.URL()}
	assert.Equal(t, http.StatusForbidden, s.request("GET", "/hub/status", "Authorization", "Bearer "+h.Token(), "Host", "other.example").StatusCode)
}
