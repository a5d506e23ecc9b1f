//go:build unix

package command_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/command"
)

// script returns a sink that runs a shell script, in which $0 is the returned path.
func script(t *testing.T, text string, opts ...command.Option) (*command.Sink, string) {
	path := filepath.Join(t.TempDir(), "out")
	s, err := command.New([]string{"sh", "-c", text, path}, opts...)
	require.NoError(t, err)
	return s, path
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

var one = []event.Event{{Service: "shop", Message: "$(hello)"}}

func TestContract(t *testing.T) {
	shouttest.TestSink(t, func(t *testing.T) shouttest.Fixture {
		s, path := script(t, `cat >>"$0"`)
		return shouttest.Fixture{Sink: s, Stored: func() string { return read(path) }, Concurrent: true, Break: func() func() {
			require.NoError(t, os.Mkdir(path, 0o700))
			return func() { require.NoError(t, os.Remove(path)) }
		}}
	})
}

func TestText(t *testing.T) {
	s, path := script(t, `cat >"$0"`, command.WithText())
	require.NoError(t, s.Write(t.Context(), one))
	assert.Equal(t, "(shop) INFO : $(hello)\n", read(path))
}

func TestInputMayGoUnread(t *testing.T) {
	s, _ := script(t, "true")
	assert.NoError(t, s.Write(t.Context(), []event.Event{{Message: strings.Repeat("x", 1<<20)}}))
}

func TestFailureQuotesTheEndOfStderr(t *testing.T) {
	s, _ := script(t, `seq 100000 >&2; printf 'no \033display\n' >&2; exit 3`)
	err := s.Write(t.Context(), one)
	assert.Regexp(t, `^command sink: sh: exit status 3: ".*100000\\nno \\x1bdisplay"$`, err)
	assert.Less(t, len(err.Error()), 1000)
}

func TestExitStatusDecides(t *testing.T) {
	for status, want := range map[string][2]bool{"65": {true, true}, "75": {false, false}, "1": {false, true}} {
		synctest.Test(t, func(t *testing.T) {
			s, _ := script(t, "exit "+status)
			for _, rejects := range want {
				err := s.Write(t.Context(), one)
				require.ErrorContains(t, err, "exit status "+status)
				assert.Equal(t, rejects, errors.As(err, new(*sink.RejectedError)), status)
				time.Sleep(time.Hour)
			}
		})
	}
}

func TestCancellingKillsChildrenToo(t *testing.T) {
	s, path := script(t, `sleep 600 >"$0" & wait`)
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() { result <- s.Write(ctx, one) }()

	fromChild, err := os.Open(path)
	require.NoError(t, err)
	defer fromChild.Close()
	cancel()
	assert.ErrorIs(t, <-result, context.Canceled)
	_, err = io.ReadAll(fromChild) // ends when the child does
	assert.NoError(t, err)
}

func TestTimeout(t *testing.T) {
	s, _ := script(t, "sleep 600", command.WithTimeout(500*time.Millisecond))
	assert.ErrorContains(t, s.Write(t.Context(), one), "not done after 500ms")
}

func TestBadProgram(t *testing.T) {
	_, err := command.New([]string{"no-such-program --flag"})
	assert.ErrorIs(t, err, exec.ErrNotFound)
	_, err = command.New(nil)
	assert.ErrorContains(t, err, "no program")
}
