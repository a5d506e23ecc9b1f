package main

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/internal/natstest"
)

func TestCommandsOfTheHub(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SHOUT_DIR", dir)
	t.Setenv("SHOUT_TOKEN", "")
	printed := func(run cli.Run, args ...string) (string, error) {
		out, err := os.Create(filepath.Join(dir, "stdout"))
		require.NoError(t, err)
		defer out.Close()
		defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
		os.Stdout = out
		runErr := run(t.Context(), args)
		text, err := os.ReadFile(out.Name())
		require.NoError(t, err)
		return string(text), runErr
	}
	ok := func(run cli.Run, args ...string) string {
		text, err := printed(run, args...)
		require.NoError(t, err)
		return text
	}
	fails := func(want string, run cli.Run, args ...string) {
		_, err := printed(run, args...)
		assert.ErrorContains(t, err, want)
	}

	file := filepath.Join(dir, "hub.yaml")
	require.NoError(t, os.WriteFile(file, []byte("routes: [{name: users, steps: [require: user], sinks: [memory: recent]}]"), 0o600))
	assert.Contains(t, ok(runCheck, file), "users: common > require > memory")
	assert.Contains(t, ok(runServe, "-check", "-config", file), "users: ")
	fails("choose one", runServe, "-nats", "127.0.0.1:0", "-url", "nats://127.0.0.1:1")
	fails("found no running hub", runStatus)

	h, err := hub.Start(t.Context(), hub.WithFile(file), hub.WithNATS("127.0.0.1:0"), hub.WithListen("127.0.0.1:0"),
		hub.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	defer h.Close()
	response, err := http.Post(h.URL()+"/ingest", "", strings.NewReader(`{"msg":"no \u001b[2J user"}`+"\n"+`{"msg":"signed in","user":"ann"}`))
	require.NoError(t, err)
	response.Body.Close()
	var status admin.Status
	for deadline := time.Now().Add(natstest.Patience); status.Routes == nil || status.Routes[0].Sinks[0].Written == 0; {
		require.True(t, time.Now().Before(deadline))
		require.NoError(t, json.Unmarshal([]byte(ok(runStatus, "-format", "json")), &status))
	}
	assert.Regexp(t, `(?m)^users +memory +\d +1 +[\d.]+/s +1 +0 +ok$`, ok(runStatus))
	assert.Equal(t, h.Link()+"\n", ok(runStatus, "-link"))

	assert.Equal(t, "recent\nrejected\n", ok(runPool))
	assert.Contains(t, ok(runPool, "rejected"), `no \x1b[2J user rejected.route=users`)
	assert.Contains(t, ok(runPool, "recent", "-take", "-format", "json"), `"message":"signed in"`)
	assert.Empty(t, ok(runPool, "recent"))
	fails("the hub has recent, rejected", runPool, "other")

	assert.Contains(t, ok(runReload), "reloaded")
	require.NoError(t, os.WriteFile(file, []byte("routs:"), 0o600))
	fails(`line 1: unknown key "routs"`, runCheck, file)
	fails(`line 1: unknown key "routs"`, runReload)
	assert.Contains(t, ok(runStatus), "NOT RELOADED")

	fails("SHOUT_TOKEN", runStatus, "-hub", h.URL())
	t.Setenv("SHOUT_TOKEN", h.Token())
	assert.Contains(t, ok(runStatus, "-hub", h.URL()), h.NATSURL())
}
