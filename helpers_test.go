package shout_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

var raceEnabled bool

// programs are what the test binary can be run as, in place of the tests.
var programs = map[string]func(){}

func TestMain(m *testing.M) {
	if name := os.Getenv("TEST_PROGRAM"); name != "" {
		programs[name]()
		return
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SHOUT_") {
			os.Unsetenv(name)
		}
	}
	dir, err := os.MkdirTemp("", "shout")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv("SHOUT_DIR", dir)
	m.Run()
}

func program(t *testing.T, name string, env ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*natstest.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Args[0])
	cmd.Env = slices.Concat(os.Environ(), []string{"TEST_PROGRAM=" + name, "GORACE=atexit_sleep_ms=0", "SHOUT_SERVICE=child"}, env)
	return cmd
}

// run runs a program to its end, and returns its output and status.
func run(t *testing.T, name string, env ...string) (stdout, stderr string, status int) {
	t.Helper()
	cmd := program(t, name, env...)
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// A tape is a sink that keeps its events.
type tape struct {
	mu     sync.Mutex
	events []event.Event
}

func (r *tape) Write(_ context.Context, events []event.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, events...)
	return nil
}

func (r *tape) all() []event.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.events)
}

func (r *tape) messages() (messages []string) {
	for _, e := range r.all() {
		messages = append(messages, e.Message)
	}
	return messages
}

// await returns the events once there are n.
func (r *tape) await(t *testing.T, n int) []event.Event {
	t.Helper()
	for deadline := time.Now().Add(natstest.Patience); len(r.all()) < n; time.Sleep(2 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "%d of %d events came", len(r.all()), n)
	}
	return r.all()
}

// reports keeps what an error handler is told.
type reports struct {
	mu   sync.Mutex
	errs []error
}

func (r *reports) option() shout.Option {
	return shout.WithErrorHandler(func(err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.errs = append(r.errs, err)
	})
}

func (r *reports) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprint(errors.Join(r.errs...))
}

func (r *reports) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, func() bool { return strings.Contains(r.String(), text) }, "no report of %q in: %s", text, r)
}

func eventually(t *testing.T, condition func() bool, message ...any) {
	t.Helper()
	require.Eventually(t, condition, natstest.Patience, 2*time.Millisecond, message...)
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), natstest.Patience)
	t.Cleanup(cancel)
	return ctx
}

// open returns a silent handler with a directory of its own.
func open(t *testing.T, options ...shout.Option) (*shout.Handler, *slog.Logger) {
	h := shout.NewHandler(append([]shout.Option{
		shout.WithDir(t.TempDir()), shout.WithService("shop"), shout.WithConsole(shout.ConsoleOff),
		shout.WithErrorHandler(func(error) {}),
	}, options...)...)
	t.Cleanup(func() { _ = h.Close() })
	return h, slog.New(h)
}

// recording returns a logger, and what its attached sink gets.
func recording(t *testing.T, options ...shout.Option) (*slog.Logger, *tape) {
	got := new(tape)
	_, log := open(t, append(options, shout.WithURL(natstest.Run(t).URL()), shout.WithSink(got))...)
	return log, got
}

// listen subscribes to every type but meta.
func listen(t *testing.T, nc *nats.Conn, options ...sink.Option) *tape {
	got := new(tape)
	sub, err := sink.Subscribe(nc, got, event.Filter{Types: event.All}, append([]sink.Option{sink.WithErrorHandler(func(error) {})}, options...)...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = sub.Close() })
	return got
}

// flood logs n events of mixed types and components, numbered by "n" from from.
func flood(log *slog.Logger, from, n int) {
	levels := []slog.Level{slog.LevelInfo, slog.LevelInfo, slog.LevelWarn, slog.LevelInfo, slog.LevelError}
	components := []string{"api", "db", "cache"}
	for i := from; i < from+n; i++ {
		log.Log(context.Background(), levels[i%len(levels)], "flood", "component", components[i%len(components)], "n", i)
	}
}

func number(e event.Event, key string) int {
	value, _ := e.Fields.Get(key)
	n, _ := value.Int()
	return int(n)
}

// requireCounted checks that events are numbered 0 to n-1 by "n", in order.
func requireCounted(t *testing.T, events []event.Event, n int) {
	t.Helper()
	for i, e := range events {
		if number(e, "n") != i {
			require.Failf(t, "out of order", "event %d is %s", i, e.AppendJSON(nil))
		}
	}
	require.Equal(t, n, len(events))
}
