package main

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/internal/natstest"
)

// The test binary also plays shout-tail, and the programs that it follows.
const roleVariable = "TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "tail":
		main()
	case "brief":
		slog.New(shout.NewHandler()).Debug("first line")
	case "lasting":
		slog.New(shout.NewHandler()).Info("up")
		time.Sleep(2 * natstest.Patience)
	default:
		for _, variable := range os.Environ() {
			if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SHOUT_") {
				os.Unsetenv(name)
			}
		}
		dir, err := os.MkdirTemp("", "shout-command")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(dir)
		shoutBinary = filepath.Join(dir, "shout.exe")
		m.Run()
	}
}

var (
	shoutBinary string
	buildShout  = sync.OnceValues(func() ([]byte, error) {
		return exec.Command("go", "build", "-o", shoutBinary, "../shout").CombinedOutput()
	})
)

// A world is one user's machine, with or without a cluster.
type world struct {
	*testing.T
	dir, url string
}

func newWorld(t *testing.T, url string) world { return world{t, t.TempDir(), url} }

// logger starts a program in this process.
func (w world) logger(service string, options ...shout.Option) (*slog.Logger, *shout.Handler) {
	h := shout.NewHandler(append([]shout.Option{
		shout.WithDir(w.dir), shout.WithURL(w.url), shout.WithService(service), shout.WithHost("web-1"),
		shout.WithConsole(shout.ConsoleOff), shout.WithErrorHandler(func(error) {}),
	}, options...)...)
	w.Cleanup(func() { h.Close() })
	return slog.New(h), h
}

func (w world) flush(h *shout.Handler) {
	ctx, cancel := context.WithTimeout(w.Context(), natstest.Patience)
	defer cancel()
	require.NoError(w, h.Flush(ctx))
}

// A process is a command that is killed when the test ends, or takes too long.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr natstest.Output
}

func (w world) command(binary, role string, args ...string) *process {
	ctx, cancel := context.WithTimeout(w.Context(), 3*natstest.Patience)
	p := &process{Cmd: exec.CommandContext(ctx, binary, args...), t: w.T}
	p.Env = append(os.Environ(), roleVariable+"="+role, "SHOUT_SERVICE="+role, "SHOUT_DIR="+w.dir, "SHOUT_URL="+w.url, "TZ=Etc/GMT-2")
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	w.Cleanup(func() {
		cancel()
		_ = p.Wait()
	})
	return p
}

func (w world) tail(args ...string) *process { return w.command(os.Args[0], "tail", args...) }

func (w world) program(role string) *process { return w.command(os.Args[0], role) }

func (w world) shout(args ...string) *process {
	out, err := buildShout()
	require.NoError(w, err, "%s", out)
	return w.command(shoutBinary, "", args...)
}

// follow starts a tail, and returns when it says that it is following.
func (p *process) follow() *process {
	p.t.Helper()
	require.NoError(p.t, p.Start())
	p.await(&p.stderr, "following")
	return p
}

func (p *process) await(o *natstest.Output, text string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		assert.Contains(c, o.String(), text, "standard error: %s", &p.stderr)
	}, natstest.Patience, 5*time.Millisecond)
}

// exit runs the process to its end, and returns its status.
func (p *process) exit() int {
	p.t.Helper()
	if p.Process == nil {
		require.NoError(p.t, p.Start())
	}
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

// result returns the output of a process that ends by itself and succeeds.
func (p *process) result() string {
	p.t.Helper()
	require.Zero(p.t, p.exit(), "standard error: %s", &p.stderr)
	return p.stdout.String()
}

// failure returns the standard error of a process that ends with a status.
func (p *process) failure(status int) string {
	p.t.Helper()
	require.Equal(p.t, status, p.exit(), "standard error: %s", &p.stderr)
	return p.stderr.String()
}

const onlyMessage = "-format={{.Message}}"
