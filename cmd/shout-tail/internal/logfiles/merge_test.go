package logfiles_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/cmd/shout-tail/internal/logfiles"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

func at(second int) time.Time { return time.Date(2027, 1, 2, 0, 0, second, 0, time.UTC) }

func line(second int, message string) string {
	e := event.Event{Time: at(second), Service: "shop", Message: message}
	return string(e.AppendJSON(nil)) + "\n"
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "app.log")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	w.Close()
	return out.String()
}

func everything(*event.Event) bool { return true }

func read(t *testing.T, options logfiles.Options, names ...string) (messages []string, err error) {
	if options.Match == nil {
		options.Match = everything
	}
	err = logfiles.Read(t.Context(), names, options, sink.Func(func(_ context.Context, events []event.Event) error {
		for _, e := range events {
			messages = append(messages, e.Message)
		}
		return nil
	}))
	return messages, err
}

func TestMergesByTime(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	contents, want := make([]strings.Builder, 6), []string(nil)
	for second := range 20_000 {
		file := &contents[second/5000+random.IntN(3)] // files start, overlap and end
		want = append(want, fmt.Sprint(second))
		file.WriteString(line(second, fmt.Sprint(second)))
		if random.IntN(3) == 0 {
			want = append(want, "a line with no time")
			file.WriteString("a line with no time\n")
		}
	}
	packer, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	names := []string{
		write(t, contents[5].String()), write(t, gzipped(contents[0].String())), write(t, ""), write(t, contents[2].String()),
		write(t, string(packer.EncodeAll([]byte(contents[1].String()), nil))), write(t, contents[4].String()),
		write(t, gzipped(contents[3].String()[:999])+gzipped(contents[3].String()[999:])),
	}
	got, err := read(t, logfiles.Options{}, names...)
	require.NoError(t, err)
	require.True(t, slices.Equal(want, got))

	got, err = read(t, logfiles.Options{Since: at(7000), Until: at(12_999)}, names...)
	require.NoError(t, err)
	require.True(t, slices.Equal(want[slices.Index(want, "7000"):slices.Index(want, "13000")], got))

	for _, n := range []int{0, 3, 1000, len(want) + 1} {
		got, err = read(t, logfiles.Options{Last: &n}, names...)
		require.NoError(t, err)
		require.True(t, slices.Equal(want[max(len(want)-n, 0):], got), "the last %d", n)
	}
}

func TestAFileKeepsItsOwnOrder(t *testing.T) {
	got, err := read(t, logfiles.Options{}, write(t, line(5, "a")+line(1, "b")+line(9, "c")), write(t, line(3, "x")+line(7, "y")))
	require.NoError(t, err)
	assert.Equal(t, []string{"x", "a", "b", "y", "c"}, got)
}

func TestStrayLinesAreReported(t *testing.T) {
	var strays []string
	got, err := read(t, logfiles.Options{
		Match: func(e *event.Event) bool { return e.Message == "b" },
		Stray: func(_, line string) { strays = append(strays, line) },
	}, write(t, line(1, "a")+`{"torn`+"\n"+line(2, "b")))
	require.NoError(t, err)
	assert.Equal(t, []string{"b"}, got)
	assert.Equal(t, []string{`{"torn`}, strays)
}

func TestBadFiles(t *testing.T) {
	packed := gzipped(line(1, "before the cut"))
	cut := write(t, packed[:len(packed)-4])
	got, err := read(t, logfiles.Options{}, cut, write(t, line(2, "other")))
	assert.EqualError(t, err, cut+": unexpected EOF")
	assert.Equal(t, []string{"before the cut", "other"}, got)

	_, err = read(t, logfiles.Options{}, cut+".gone")
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = read(t, logfiles.Options{}, t.TempDir())
	assert.ErrorContains(t, err, "is a directory")
	_, err = read(t, logfiles.Options{}, write(t, "\xfd7zXZ\x00"))
	assert.ErrorContains(t, err, "pipe it in")
}

func TestRotatedFilesAreReadOneAtATime(t *testing.T) {
	var names []string
	for i := range 100 {
		names = append(names, write(t, strings.Repeat(line(i, "m"), 200)))
	}
	before, most := runtime.NumGoroutine(), 0
	require.NoError(t, logfiles.Read(t.Context(), names, logfiles.Options{Match: everything}, sink.Func(func(context.Context, []event.Event) error {
		most = max(most, runtime.NumGoroutine())
		return nil
	})))
	assert.Less(t, most-before, 50)
}

func TestFollowsThroughRotationAndTruncation(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be renamed")
	}
	path := write(t, line(2, "old")+line(3, "last")+line(4, "in two parts")[:30])
	ctx, cancel := context.WithTimeout(t.Context(), natstest.Patience)
	defer cancel()
	messages, done := make(chan string), make(chan error, 1)
	go func() {
		defer close(messages)
		options := logfiles.Options{Match: everything, Follow: true, Last: new(1)}
		done <- logfiles.Read(ctx, []string{path, write(t, gzipped(line(1, "older")))}, options, sink.Func(func(_ context.Context, events []event.Event) error {
			for _, e := range events {
				messages <- e.Message
			}
			return nil
		}))
	}()
	require.Equal(t, "last", <-messages)

	writer, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(t, err)
	defer writer.Close()
	fmt.Fprint(writer, line(4, "in two parts")[30:])
	require.Equal(t, "in two parts", <-messages)

	require.NoError(t, os.Rename(path, path+".1"))
	fmt.Fprint(writer, line(5, "after the rename"))
	require.NoError(t, os.WriteFile(path, []byte(line(6, "in the new file")), 0o600))
	require.Equal(t, "after the rename", <-messages)
	require.Equal(t, "in the new file", <-messages)

	require.NoError(t, os.WriteFile(path, []byte(line(7, "shrunk")), 0o600))
	require.Equal(t, "shrunk", <-messages)
	cancel()
	assert.ErrorIs(t, <-done, context.Canceled)
}
