package shout_test

import (
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/internal/salvage"
)

func init() {
	programs["log.Fatal"] = func() {
		if os.Getenv("FLAGS") != "" {
			log.SetFlags(log.Lshortfile)
		}
		switch os.Getenv("SETUP") {
		case "Install":
			shout.Install(shout.WithLevel(slog.LevelWarn))
		case "plain":
			slog.SetDefault(slog.New(shout.NewHandler()))
		case "wrapped":
			slog.SetDefault(slog.New(slog.NewMultiHandler(shout.NewHandler())))
		}
		for i := range 20000 {
			slog.Warn("flood", "n", i)
		}
		log.Print("print")
		log.Fatal("boom")
	}
	programs["log.Panic"] = func() {
		shout.Install(shout.WithLevel(shout.LevelFatal + 1))
		log.Panicf("boom %d", 1)
	}
	programs["panic"] = func() {
		defer shout.Install().Close()
		panic("it broke\nbadly")
	}
	programs["fault"] = func() {
		shout.Install()
		go func() { *(*int)(nil) = 1 }()
		select {}
	}
	programs["clean"] = func() { shout.Install().Close() }
}

// stage returns a subscriber, and the environment of programs that log to it.
func stage(t *testing.T) (got *tape, dir string, env []string) {
	s, dir := natstest.Run(t), t.TempDir()
	return listen(t, natstest.Connect(t, s.URL())), dir, []string{"SHOUT_URL=" + s.URL(), "SHOUT_DIR=" + dir, "SHOUT_CONSOLE=off"}
}

func TestLogFatalFlushes(t *testing.T) {
	for _, flags := range []string{"", "Lshortfile"} {
		for setup, want := range map[string]event.Type{"Install": event.Fatal, "plain": event.Info, "wrapped": event.Info} {
			got, _, env := stage(t)
			_, _, status := run(t, "log.Fatal", append(env, "SETUP="+setup, "FLAGS="+flags)...)
			assert.Equal(t, 1, status)
			count := 20002
			if setup == "Install" {
				count-- // the level hides the print
			}
			last := got.await(t, count)[count-1]
			assert.Equal(t, []any{"boom", want, "shout_test"}, []any{last.Message, last.Type, last.Component}, setup+flags)
		}
	}
}

func TestLogPanicIsFatalWhateverTheLevel(t *testing.T) {
	got, _, env := stage(t)
	run(t, "log.Panic", env...)
	e := got.await(t, 1)[0]
	assert.Equal(t, []any{"boom 1", event.Fatal}, []any{e.Message, e.Type})
}

func TestTheNextStartReportsACrashOnce(t *testing.T) {
	for name, want := range map[string]string{
		"panic": "panic: it broke\nbadly",
		"fault": "panic: runtime error: invalid memory address or nil pointer dereference",
	} {
		got, dir, env := stage(t)
		_, stderr, _ := run(t, name, env...)
		assert.Contains(t, stderr, "goroutine ", "stderr has the report as usual")
		for range 3 {
			run(t, "clean", env...)
		}
		run(t, "plain", env...)

		events := got.await(t, 2)
		stack, _ := events[0].Fields.Get("stack")
		assert.Equal(t, []string{want, "hello"}, got.messages())
		assert.Equal(t, event.Fatal, events[0].Type)
		assert.Contains(t, stack.Text(), "install_test.go")
		assert.Empty(t, filesIn(t, filepath.Join(dir, dirs.Crashes)), "empty reports go too")
	}
}

func TestRecoverSendsSpoolsAndCrashes(t *testing.T) {
	s, dir := natstest.New(t), t.TempDir()
	for _, name := range []string{"flood", "panic"} {
		run(t, name, "SHOUT_URL="+s.URL(), "SHOUT_DIR="+dir, "SHOUT_CONSOLE=off", "SHOUT_SERVICE=my "+name)
	}
	options := salvage.Options{Settings: conn.Settings{URL: s.URL(), Prefix: "shout", Dir: dirs.Root(dir)}}
	_, err := salvage.Send(patient(t), options)
	require.Error(t, err)

	s.Start()
	got := listen(t, natstest.Connect(t, s.URL()))
	result, err := salvage.Send(patient(t), options)
	require.NoError(t, err)
	assert.EqualValues(t, 5001, int(result.Events)+result.Crashes)
	events := got.await(t, 5001)
	requireCounted(t, events[:5000], 5000)
	assert.Equal(t, "my panic", events[5000].Service)
	assert.True(t, strings.HasPrefix(events[5000].Message, "panic: it broke"))
	assert.Empty(t, filesIn(t, dir))
}
