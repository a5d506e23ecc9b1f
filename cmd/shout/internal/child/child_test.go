//go:build unix && !shout_noembed

package child_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/cmd/shout/internal/child"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/internal/salvage"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/text"
)

const flood = 20_000

// TestMain is also the shouting program that the tests run.
func TestMain(m *testing.M) {
	switch os.Getenv("CHILD_ROLE") {
	case "mixed":
		h := shout.Install(shout.WithConsole(shout.ConsoleText), shout.WithSink(text.New(os.Stdout, text.WithJSON())))
		fmt.Fprint(os.Stderr, "begun ")
		slog.Info("two\nlines")
		fmt.Fprintln(os.Stderr, "and ended")
		_ = h.Close()
		slog.Info("late")
	case "panic":
		shout.Install()
		slog.Warn("about to")
		panic("boom")
	case "killed":
		shout.Install(shout.WithConsole(shout.ConsoleOff))
		for i := range flood {
			slog.Info(strconv.Itoa(i))
		}
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	default:
		os.Exit(m.Run())
	}
}

// A rig is a bus with a listener, for one run.
type rig struct {
	child.Options
	t              *testing.T
	sub            *sink.Subscription
	stdout, stderr bytes.Buffer

	mu     sync.Mutex
	events []event.Event
}

func newRig(t *testing.T, url string) *rig {
	t.Setenv("SHOUT_DIR", t.TempDir())
	t.Setenv("SHOUT_URL", url)
	r := &rig{t: t, Options: child.Options{Service: "job", Secrets: encode.DefaultSecrets, Settings: conn.FromEnv()}}
	r.Stdout, r.Stderr = &r.stdout, &r.stderr
	return r
}

func (r *rig) listen() *rig {
	keep := sink.Func(func(_ context.Context, events []event.Event) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, events...)
		return nil
	})
	var err error
	if all := (event.Filter{Types: event.All}); r.Settings.URL == "" {
		r.sub, err = sink.SubscribeLocal(keep, all)
	} else {
		r.sub, err = sink.Subscribe(natstest.Connect(r.t, r.Settings.URL), keep, all)
	}
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = r.sub.Close() })
	require.NoError(r.t, r.sub.Flush(r.t.Context()))
	return r
}

func onEachBus(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("local", func(t *testing.T) { test(t, newRig(t, "").listen()) })
	t.Run("URL", func(t *testing.T) { test(t, newRig(t, natstest.Run(t).URL()).listen()) })
}

func (r *rig) run(command ...string) int {
	r.Command = command
	status, err := child.Run(r.Options)
	require.NoError(r.t, err)
	return status
}

func (r *rig) runSelf(role string) int {
	r.Env = []string{"CHILD_ROLE=" + role, "SHOUT_SERVICE=inner"}
	return r.run(os.Args[0])
}

// heard returns the events so far, once there are at least n.
func (r *rig) heard(n int) (events []event.Event) {
	require.Eventually(r.t, func() bool {
		_ = r.sub.Flush(r.t.Context())
		r.mu.Lock()
		defer r.mu.Unlock()
		events = slices.Clone(r.events)
		return len(events) >= n
	}, natstest.Patience, 5*time.Millisecond)
	return events
}

func (r *rig) summary(n int) (lines []string) {
	for _, e := range r.heard(n) {
		lines = append(lines, fmt.Sprintf("%s %s/%s %s", e.Type, e.Service, e.Component, e.Message))
	}
	return lines
}

func TestOutputIsPassedOnAndPublished(t *testing.T) {
	onEachBus(t, func(t *testing.T, r *rig) {
		const line = `{"level":"debug","msg":"a","service":"other","token":"t"}`
		status := r.run("sh", "-c", `echo '`+line+`'; printf '\377b\r\n\n' >&2; printf c; exit 3`)
		assert.Equal(t, 3, status)
		assert.Equal(t, line+"\nc", r.stdout.String())
		assert.Equal(t, "\xffb\r\n\n", r.stderr.String())
		assert.ElementsMatch(t, []string{
			"debug job/stdout a", "info job/stderr \ufffdb", "info job/stdout c", "fatal job/exit sh exited with status 3",
		}, r.summary(4))
		events := r.heard(4)
		assert.Contains(t, events[3].Fields, `"status":3`)
		assert.True(t, slices.ContainsFunc(events, func(e event.Event) bool { return e.Fields == `{"service":"other","token":"[REDACTED]"}` }))
		assert.NotEqual(t, os.Getpid(), events[0].PID)
	})
}

func TestLinesThatTheProgramShipsAreNotPublishedAgain(t *testing.T) {
	onEachBus(t, func(t *testing.T, r *rig) {
		assert.Zero(t, r.runSelf("mixed"))
		assert.Regexp(t, `^begun [-\d]+ [:\d]+ \(inner/child_test\) INFO : two\n.*lines\nand ended\n[-\d]+ .* late\n$`, r.stderr.String())
		var messages []string
		for _, e := range r.heard(4) {
			messages = append(messages, e.Service+": "+e.Message)
		}
		// After Close nothing is shipped, so the last line comes by both of its sinks.
		assert.ElementsMatch(t, []string{"inner: two\nlines", "job: begun and ended", "job: late", "job: late"}, messages)
	})
}

func TestACrashReportIsSentAtOnce(t *testing.T) {
	onEachBus(t, func(t *testing.T, r *rig) {
		assert.Equal(t, 2, r.runSelf("panic"))
		assert.Contains(t, r.stderr.String(), "panic: boom")
		require.Eventually(t, func() bool {
			return slices.ContainsFunc(r.heard(1), func(e event.Event) bool {
				return e.Type == event.Fatal && e.Message == "panic: boom" && strings.Contains(string(e.Fields), "TestMain")
			})
		}, natstest.Patience, 5*time.Millisecond)
		assert.Contains(t, r.summary(1), "fatal job/exit "+os.Args[0]+" exited with status 2")
	})
}

func TestWhatAKilledProgramHadSpooledIsSentAtOnce(t *testing.T) {
	r := newRig(t, natstest.Run(t).URL()).listen()
	assert.Equal(t, 137, r.runSelf("killed"))
	lines := r.summary(flood + 1)
	assert.Len(t, lines, flood+1)
	assert.Contains(t, lines, "fatal job/exit "+os.Args[0]+" was ended by SIGKILL")
}

func TestAnOutageHoldsNothingUpAndLosesNothing(t *testing.T) {
	server := natstest.New(t)
	r := newRig(t, server.URL())
	assert.Equal(t, 1, r.run("sh", "-c", "seq 1000; false"))
	server.Start()
	r.listen()
	_, err := salvage.Send(t.Context(), salvage.Options{Settings: r.Settings})
	require.NoError(t, err)
	assert.Equal(t, "fatal job/exit sh exited with status 1", r.summary(1001)[1000])
}

// writerFunc makes a writer of a function that hears of each write.
type writerFunc func() error

func (f writerFunc) Write(b []byte) (int, error) { return len(b), f() }

func TestSignalsReachTheProgram(t *testing.T) {
	for script, want := range map[string]string{
		`trap 'exit 7' TERM; echo; while :; do sleep 0.05; done`: "7 fatal job/exit sh exited with status 7",
		`echo; exec sleep 60`: "143 warn job/exit sh was ended by SIGTERM",
	} {
		r := newRig(t, "").listen()
		r.Stdout = writerFunc(func() error { return syscall.Kill(os.Getpid(), syscall.SIGTERM) })
		status := r.run("sh", "-c", script)
		assert.Equal(t, want, fmt.Sprint(status, " ", r.summary(1)[0]))
	}
}

func TestAClosedOutputEndsTheProgram(t *testing.T) {
	r := newRig(t, "")
	r.Stdout = writerFunc(func() error { return io.ErrClosedPipe })
	assert.Equal(t, 128+int(syscall.SIGPIPE), r.run("yes"))
}

func TestAProcessLeftBehindIsNotWaitedFor(t *testing.T) {
	r := newRig(t, "")
	assert.Zero(t, r.run("sh", "-c", "sleep 60 & echo $!"))
	pid, err := strconv.Atoi(strings.TrimSpace(r.stdout.String()))
	require.NoError(t, err)
	assert.NoError(t, syscall.Kill(pid, syscall.SIGKILL), "it is still there")
}

func TestAProgramThatDoesNotStart(t *testing.T) {
	r := newRig(t, "").listen()
	for program, want := range map[string]int{"no-such-program": 127, os.DevNull: 126} {
		r.Command = []string{program}
		status, err := child.Run(r.Options)
		assert.ErrorContains(t, err, program)
		assert.Equal(t, want, status)
	}
	assert.Contains(t, r.summary(2), "fatal job/exit no-such-program did not start")
}
