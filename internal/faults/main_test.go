//go:build unix

package faults

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	long = flag.Bool("long", false, "make the long run")
	seed = flag.Uint64("seed", 1, "seed of the faults")
)

// patience is how long a test waits for recovery from a fault.
const patience = 90 * time.Second

// The test binary plays each process. These variables tell it which, and how.
const roleVariable, planVariable = "FAULTS_ROLE", "FAULTS_PLAN"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "broker":
		play(runBroker)
	case "writer":
		play(runWriter)
	case "archive":
		play(runArchive)
	case "exit":
		play(runExit)
	default:
		check(flag.Set("test.parallel", "4")) // these tests mostly wait; the flag still overrides it
		m.Run()
	}
}

func play[Plan any](role func(Plan)) {
	var plan Plan
	check(json.Unmarshal([]byte(os.Getenv(planVariable)), &plan))
	role(plan)
}

// check ends a child that cannot play its part.
func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(70)
	}
}

// say sends a child's test one line.
func say(value any) { check(json.NewEncoder(os.Stdout).Encode(value)) }

// orders yields the lines that a test sends its child. They end when the test
// closes the pipe or dies, so that no child outlives it.
func orders() <-chan string {
	lines := make(chan string)
	go func() {
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- input.Text()
		}
		close(lines)
		time.Sleep(2 * patience)
		os.Exit(71)
	}()
	return lines
}

// scaled picks a figure for the quick run or the long one.
func scaled[T any](quick, full T) T {
	if *long {
		return full
	}
	return quick
}

// A scene is the setting of one test: a directory, and the seeded dice.
type scene struct {
	*testing.T
	dir    string
	random *rand.Rand
	env    []string // for every child that is started from now on
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	dir, err := os.MkdirTemp("", "faults") // short enough for sockets
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return &scene{
		T: t, dir: dir, random: rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(t.Name()))))),
		env: []string{"SHOUT_DIR=" + filepath.Join(dir, "shout"), "SHOUT_SERVICE=shop"},
	}
}

func (s *scene) path(name string) string { return filepath.Join(s.dir, name) }

func (s *scene) write(name string, content []byte) string {
	require.NoError(s, os.WriteFile(s.path(name)+".new", content, 0o600))
	require.NoError(s, os.Rename(s.path(name)+".new", s.path(name)))
	return s.path(name)
}

// pause lets things run for a random time between least and most.
func (s *scene) pause(least, most time.Duration) {
	time.Sleep(least + time.Duration(s.random.Int64N(int64(most-least))))
}

func (s *scene) await(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		require.True(s, time.Now().Before(deadline), "still waiting for %s", what)
	}
}

// A process is a child. It is killed when the test ends.
type process struct {
	*scene
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	lines  *json.Decoder
	stderr string // a file
}

func (s *scene) command(role string, plan any, env ...string) *exec.Cmd {
	text, err := json.Marshal(plan)
	require.NoError(s, err)
	self, err := os.Executable()
	require.NoError(s, err)
	cmd := exec.Command(self)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SHOUT_") })
	cmd.Env = slices.Concat(inherited, s.env, env, []string{
		roleVariable + "=" + role, planVariable + "=" + string(text), "GORACE=atexit_sleep_ms=0",
	})
	return cmd
}

func (s *scene) start(cmd *exec.Cmd) *process {
	p, err := s.tryStart(cmd)
	require.NoError(s, err)
	return p
}

func (s *scene) tryStart(cmd *exec.Cmd) (*process, error) {
	stderr, err := os.CreateTemp(s.dir, "stderr")
	require.NoError(s, err)
	defer stderr.Close()
	stdout, childsEnd, err := os.Pipe()
	require.NoError(s, err)
	defer childsEnd.Close()
	p := &process{scene: s, cmd: cmd, stdout: stdout, lines: json.NewDecoder(stdout), stderr: stderr.Name()}
	p.stdin, err = cmd.StdinPipe()
	require.NoError(s, err)
	cmd.Stdout, cmd.Stderr = childsEnd, stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s.Cleanup(func() {
		p.kill()
		if said := p.said(); s.Failed() && said != "" {
			s.Logf("process %d said:\n%s", cmd.Process.Pid, said[max(0, len(said)-600):])
		}
	})
	return p, nil
}

// hear reads the next line that the child says.
func (p *process) hear(value any) {
	p.Helper()
	require.NoError(p, p.stdout.SetReadDeadline(time.Now().Add(2*patience)))
	require.NoError(p, p.lines.Decode(value))
}

// said returns what the child has written to stderr.
func (p *process) said() string {
	text, _ := os.ReadFile(p.stderr)
	return string(bytes.TrimSpace(text))
}

func (p *process) signal(signal syscall.Signal) { require.NoError(p, p.cmd.Process.Signal(signal)) }

// wait returns the exit code once the child has ended.
func (p *process) wait() int {
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait()
	p.stdout.Close()
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	p.wait()
}
