//go:build !shout_noembed && unix

package shout_test

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
)

func listenLocally(t *testing.T, dir string, options ...sink.Option) *tape {
	got := new(tape)
	sub, err := sink.SubscribeLocal(got, event.Filter{Types: event.All}, append(options, sink.WithDir(dir))...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = sub.Close() })
	return got
}

func subscribe(t *testing.T, h *shout.Handler, s sink.Sink) {
	_, err := h.Subscribe(s, event.Filter{})
	require.NoError(t, err)
}

func TestASubscribedSinkHasEverythingByClose(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	dir, got := t.TempDir(), new(tape)
	h, logger := open(t, shout.WithDir(dir))
	logger.Info("nobody listens yet")
	subscribe(t, h, sink.Func(func(ctx context.Context, events []event.Event) error {
		time.Sleep(5 * time.Millisecond)
		return got.Write(ctx, events)
	}))
	subscribe(t, h, sink.Func(func(context.Context, []event.Event) error { panic("broken") }))
	logger = logger.With("padding", strings.Repeat("x", 2000)) // 100 MB in all, more than any queue holds
	flood(logger, 0, 50000)
	require.NoError(t, h.Flush(patient(t)))
	require.NoError(t, h.Close())
	requireCounted(t, got.all(), 50000)
	assert.EqualValues(t, 50001, h.Stats().Delivered)
	assert.Empty(t, filesIn(t, dir))
}

func TestWithNoListenerNothingIsLostOrPending(t *testing.T) {
	h, logger := open(t)
	flood(logger, 0, 100000)
	assert.Equal(t, shout.Stats{Logged: 100000, Delivered: 100000}, h.Stats())
}

func TestAListenerGetsRecentHistoryAndThenTheRest(t *testing.T) {
	dir := t.TempDir()
	_, logger := open(t, shout.WithDir(dir))
	flood(logger, 0, 5000)
	got := listenLocally(t, dir, sink.WithSince(time.Unix(1, 0)))
	flood(logger, 5000, 5000)
	requireCounted(t, got.await(t, 10000), 10000)
}

func TestAWaitingListenerMissesNothingOfAShortProgram(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	unusable := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(unusable, nil, 0o600))
	for _, dir := range []string{t.TempDir(), long, unusable} {
		got := listenLocally(t, dir)
		for range 5 {
			run(t, "plain", "SHOUT_DIR="+dir)
		}
		assert.Len(t, got.await(t, 5), 5)
		h, _ := open(t, shout.WithDir(dir)) // clears the sockets that they left
		require.NoError(t, h.Close())
	}
}

func TestStaleSocketsAreCleared(t *testing.T) {
	dir := shortDir(t)
	run(t, "plain", "SHOUT_DIR="+dir)
	require.Len(t, filesIn(t, dir), 1)
	info, err := os.Stat(filepath.Join(dir, "sockets"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())

	h, _ := open(t, shout.WithDir(dir))
	require.NoError(t, h.Close())
	assert.Empty(t, filesIn(t, dir))
}

// shortDir returns a directory that a socket's path has room for.
func shortDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "s")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func TestAListenerThatStopsReadingHoldsLittle(t *testing.T) {
	dir := shortDir(t)
	h, logger := open(t, shout.WithDir(dir))
	c, err := net.Dial("unix", filesIn(t, dir)[0])
	require.NoError(t, err)
	defer c.Close()
	fmt.Fprint(c, "CONNECT {\"verbose\":false,\"headers\":true}\r\nSUB shout.> 1\r\nPING\r\n")
	for lines := bufio.NewScanner(c); lines.Scan() && lines.Text() != "PONG"; {
	}
	var count atomic.Int64
	subscribe(t, h, sink.Func(func(_ context.Context, events []event.Event) error {
		count.Add(int64(len(events)))
		return nil
	}))

	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	flood(logger.With("padding", strings.Repeat("x", 2000)), 0, 30000)
	require.NoError(t, h.Flush(patient(t)))
	assert.Less(t, heap()-before, 16<<20, "of 60 MB logged")
	assert.EqualValues(t, 30000, count.Load())
	require.NoError(t, h.Close())
}

func init() {
	programs["host"] = func() {
		signals := make(chan os.Signal, 2)
		signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
		runtime.SetBlockProfileRate(1)
		h := shout.Install()
		_, _ = h.Subscribe(new(tape), event.Filter{}) // boots the server
		fmt.Println("ready")
		awaitSignals(signals)
		_ = pprof.Lookup("block").WriteTo(os.Stdout, 1)
		h.Close()
		os.Exit(7)
	}
	programs["sinks that log"] = func() {
		h := shout.Install(shout.WithErrorHandler(func(err error) { log.Print("callback: ", err) }))
		var calls atomic.Int64
		_, _ = h.Subscribe(sink.Func(func(context.Context, []event.Event) error {
			calls.Add(1)
			slog.Info("sink slog")
			log.Print("sink log")
			return os.ErrPermission
		}), event.Filter{})
		slog.Info("start")
		for range 5 {
			_ = h.Flush(context.Background())
		}
		h.Close()
		fmt.Print(calls.Load(), h.Stats().Logged)
	}
	programs["mux"] = func() {
		if os.Getenv("KEEP") != "" {
			shout.KeepDebugRoutes()
		} else if os.Getenv("SHOUT_DEBUG_ROUTES") == "" {
			http.HandleFunc("/{owner}/{repo}/issues", func(http.ResponseWriter, *http.Request) {})
		}
		for _, path := range []string{"/debug/pprof/", "/debug/pprof/cmdline", "/debug/vars"} {
			w := httptest.NewRecorder()
			http.DefaultServeMux.ServeHTTP(w, httptest.NewRequest("GET", path, nil))
			fmt.Print(w.Code, " ")
		}
	}
}

//go:noinline
func awaitSignals(signals chan os.Signal) {
	<-signals
	<-signals
	<-time.After(300 * time.Millisecond) // a server that took the signals would exit in this time
}

func TestTheServerLeavesTheProgramAlone(t *testing.T) {
	cmd := program(t, "host", "SHOUT_DIR="+t.TempDir())
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	out := bufio.NewReader(pipe)
	_, err = out.ReadString('\n')
	require.NoError(t, err)

	if runtime.GOOS == "linux" {
		unix, err := os.ReadFile("/proc/net/unix")
		require.NoError(t, err)
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", cmd.Process.Pid))
		sockets := 0
		for _, link := range links {
			target, _ := os.Readlink(link)
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				sockets++
				assert.Contains(t, string(unix), " "+strings.TrimSuffix(inode, "]")+" ", "a socket that is no Unix socket")
			}
		}
		assert.Equal(t, 1, sockets)
	}

	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	profile, _ := out.ReadString(0)
	_ = cmd.Wait()
	assert.Equal(t, 7, cmd.ProcessState.ExitCode())
	assert.Contains(t, profile, "awaitSignals", "block profiling stays on")
}

func TestSinksThatLogDoNotFeedThemselves(t *testing.T) {
	stdout, stderr, status := run(t, "sinks that log", "SHOUT_DIR="+t.TempDir())
	assert.Zero(t, status)
	assert.Regexp(t, `^[1-3] 1$`, stdout)
	for _, want := range []string{"sink slog", "sink log", "callback: subscribed sink"} {
		assert.Contains(t, stderr, want)
	}
}

func TestDebugRoutesAreOffUnlessKept(t *testing.T) {
	for env, want := range map[string]string{
		"A=1": "404 404 404 ", "GODEBUG=httpmuxgo121=1": "404 404 404 ", "KEEP=1": "200 200 200 ", "SHOUT_DEBUG_ROUTES=1": "200 200 200 ",
	} {
		stdout, stderr, _ := run(t, "mux", env)
		assert.Equal(t, want, stdout, env+stderr)
	}
}

func TestLargeEventsThatNobodyHearsMakeRoomForEachOther(t *testing.T) {
	h, log := open(t)
	large := strings.Repeat("x", 2900<<10)
	returns(t, func() {
		for range 5 {
			log.Info(large)
		}
	})
	assert.Equal(t, shout.Stats{Logged: 5, Delivered: 5}, h.Stats())
}
