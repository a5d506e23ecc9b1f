package hub_test

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/natstest"
)

const roleVariable = "HUB_TEST_ROLE"

// TestMain lets the test binary be a hub, or a program that logs.
func TestMain(m *testing.M) {
	switch role := os.Getenv(roleVariable); role {
	case "":
		m.Run()
	case "hub":
		hub.Main()
	default:
		shout.Install(shout.WithConsole(shout.ConsoleOff))
		slog.Info("hello")
		if role == "crash" {
			panic("made-up failure")
		}
		os.Exit(0)
	}
}

func (s *site) child(role string, args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role, "SHOUT_DIR="+s.dir, "SHOUT_URL=", "GORACE=atexit_sleep_ms=0")
	return cmd
}

// serve runs a hub as a process, and returns once it is ready.
func (s *site) serve(args ...string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		s.t.Skip("it needs signals")
	}
	address := fmt.Sprint("127.0.0.1:", natstest.FreePort(s.t))
	cmd := s.child("hub", append(args, "-config", s.path("hub.yaml"), "-listen", address)...)
	output, err := os.Create(s.path("output"))
	require.NoError(s.t, err)
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	require.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		s.t.Log(s.output())
	})
	s.awaitOutput("The hub is ready")
	token, err := os.ReadFile(s.path("hub/token"))
	require.NoError(s.t, err)
	s.url, s.token = "http://"+address, strings.TrimSpace(string(token))
	return cmd
}

func (s *site) output() string {
	text, _ := os.ReadFile(s.path("output"))
	return string(text)
}

func (s *site) awaitOutput(text string) {
	await(s.t, text, func() bool { return strings.Contains(s.output(), text) })
}

func TestSignals(t *testing.T) {
	s := newSite(t, "")
	process := s.serve("-nats", "127.0.0.1:0")
	c, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	require.NoError(t, err)
	defer c.Close()

	s.configure("routes: [{name: a, filter: {types: all}, sinks: [{file: DIR/a.log}]}]")
	require.NoError(t, process.Process.Signal(syscall.SIGHUP))
	s.awaitOutput("reloaded")
	s.configure("routes: {")
	require.NoError(t, process.Process.Signal(syscall.SIGHUP))
	s.awaitOutput("keeping the old settings")

	_, err = fmt.Fprintln(c, strings.Join(numbered(0, 20000), "\n"))
	require.NoError(t, err)
	require.NoError(t, process.Process.Signal(syscall.SIGTERM))
	require.NoError(t, process.Wait())
	assert.Equal(t, numbered(0, 20000), messages(s.file("a.log")), "all that was sent, and none of the hub's own log")
	assert.NotContains(t, s.output(), s.token)
}

// distinct returns the messages of all sites' files, each once.
func distinct(file string, sites ...*site) []string {
	var all []event.Event
	for _, s := range sites {
		all = append(all, s.file(file)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(messages(all))))
}

func TestKilledHubLosesNothingThatItConfirmed(t *testing.T) {
	s := newSite(t, "routes: [{name: a, sinks: [{file: DIR/a.log}]}]")
	const rounds, each = 4, 5000
	for n := range rounds {
		process := s.serve("-nats", "127.0.0.1:0")
		s.send(numbered(n*each, (n+1)*each)...)
		require.NoError(t, process.Process.Kill())
		require.Error(t, process.Wait())
	}
	s.serve("-nats", "127.0.0.1:0")
	await(t, "every line", func() bool {
		text, _ := os.ReadFile(s.path("a.log")) // a kill can tear a line, which is then written again
		seen := make(map[string]bool)
		for line := range strings.Lines(string(text)) {
			if e, err := event.Decode(strings.TrimSpace(line)); err == nil {
				seen[e.Message] = true
			}
		}
		return len(seen) == rounds*each
	})
}

func TestHubsTakeOverFromEachOther(t *testing.T) {
	t.Parallel()
	const settings = "history: {max_size: 16MiB}\nroutes: [{name: a, sinks: [{file: DIR/a.log}]}]"
	cluster := natstest.RunCluster(t, 3, natstest.JetStream)
	sites := []*site{newSite(t, settings), newSite(t, settings)}
	processes := []*exec.Cmd{sites[0].serve("-url", cluster.URL()), sites[1].serve("-url", cluster.URL())}
	awaitAll := func(n int) {
		await(t, fmt.Sprint(n, " lines"), func() bool { return len(distinct("a.log", sites...)) == n })
	}
	sites[0].send(numbered(0, 50)...)
	sites[1].send(numbered(50, 100)...)
	awaitAll(100)
	assert.Equal(t, 100, len(sites[0].file("a.log"))+len(sites[1].file("a.log")), "each is written by one hub")

	active := 0
	if len(sites[0].file("a.log")) == 0 {
		active = 1
	}
	sites[active].send(numbered(100, 200)...)
	require.NoError(t, processes[active].Process.Kill())
	sites[1-active].send(numbered(200, 300)...)
	awaitAll(300)

	sites[active].serve("-url", cluster.URL())
	require.NoError(t, processes[1-active].Process.Signal(syscall.SIGTERM))
	require.NoError(t, processes[1-active].Wait())
	cluster[0].Stop()
	sites[active].send(numbered(300, 400)...)
	awaitAll(400)
}

func TestWhatDeadProgramsLeftForTheHubIsSent(t *testing.T) {
	s := newSite(t, toPool)
	port, otherPort := natstest.FreePort(t), natstest.FreePort(t)
	for role, port := range map[string]int{"crash": port, "hello": otherPort} {
		program := s.child(role)
		program.Env = append(program.Env, fmt.Sprint("SHOUT_URL=nats://localhost:", port), "SHOUT_SERVICE="+role)
		require.Equal(t, role == "crash", program.Run() != nil)
	}
	s.start(hub.WithNATS(fmt.Sprint("127.0.0.1:", port)))
	await(t, "the spool and the report", func() bool { return len(s.pool("all")) >= 2 })
	var got []string
	for _, e := range s.pool("all") {
		got = append(got, e.Service+" "+e.Type.String())
	}
	assert.Equal(t, []string{"crash info", "crash fatal"}, got)
}
