package file_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/file"
)

// TestMain moves local time five hours east, so that it differs from UTC.
func TestMain(m *testing.M) {
	os.Setenv("TZ", "Etc/GMT-5")
	os.Exit(m.Run())
}

func needEasternZone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("TZ has no effect")
	}
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "app.log") }

// open returns a sink that closes with the test, and fails it on any trouble.
func open(t testing.TB, path string, opts ...file.Option) *file.Sink {
	t.Helper()
	s, err := file.New(path, append([]file.Option{failOnTrouble(t)}, opts...)...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func failOnTrouble(t testing.TB) file.Option {
	return file.WithErrorHandler(func(err error) { t.Error(err) })
}

// span returns the numbers from first to last.
func span(first, last uint64) (numbers []uint64) {
	for n := first; n <= last; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

func numbered(first, last uint64) (events []event.Event) {
	for _, n := range span(first, last) {
		events = append(events, event.Event{Service: "shop", Seq: n, Message: strings.Repeat("x", int(n%50))})
	}
	return events
}

// writeEach writes numbered events one at a time, as an attached sink gets them.
func writeEach(t testing.TB, s sink.Sink, first, last uint64) {
	t.Helper()
	for batch := range slices.Chunk(numbered(first, last), 1) {
		if err := s.Write(t.Context(), batch); err != nil {
			require.NoError(t, err)
		}
	}
}

// filesIn returns the paths of all files below dir, relative to it and sorted.
func filesIn(t testing.TB, dir string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	if strings.HasSuffix(path, ".gz") {
		unpacked, err := gzip.NewReader(bytes.NewReader(data))
		require.NoError(t, err)
		data, err = io.ReadAll(unpacked)
		require.NoError(t, err)
	}
	return string(data)
}

// numbersAt returns the numbers of a file's events. Each line must be whole.
func numbersAt(t testing.TB, path string) (numbers []uint64) {
	t.Helper()
	for line := range strings.Lines(contents(t, path)) {
		e, err := event.Decode(line)
		if err != nil || !strings.HasSuffix(line, "\n") {
			t.Fatalf("%s has the broken line %q", path, line)
		}
		numbers = append(numbers, e.Seq)
	}
	return numbers
}

// numbersIn returns the numbers in all files below dir, in order of their names.
func numbersIn(t testing.TB, dir string) (numbers []uint64) {
	t.Helper()
	for _, name := range filesIn(t, dir) {
		numbers = append(numbers, numbersAt(t, filepath.Join(dir, name))...)
	}
	return numbers
}

func sizeOf(t testing.TB, path ...string) int64 {
	t.Helper()
	info, err := os.Stat(filepath.Join(path...))
	require.NoError(t, err)
	return info.Size()
}
