//go:build linux || darwin

package file_test

import (
	"io"
	"io/fs"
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
	"go.uber.org/goleak"

	"github.com/shout/shout/sink/file"
)

func TestFollowsThePath(t *testing.T) {
	for name, disturb := range map[string]func(path string) error{
		"copytruncate": func(path string) error { return os.Truncate(path, 0) },
		"rename":       func(path string) error { return os.Rename(path, path+".1") },
		"rename and create": func(path string) error {
			require.NoError(t, os.Rename(path, path+".1"))
			return os.WriteFile(path, nil, 0o600)
		},
		"delete":           os.Remove,
		"delete directory": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			s := open(t, path, file.WithMaxSize(1000))
			writeEach(t, s, 1, 6)
			require.NoError(t, disturb(path))
			writeEach(t, s, 7, 12)
			assert.Equal(t, span(7, 12), numbersAt(t, path))
		})
	}
}

// With the clock frozen, a thousand events are a flood in which the path is not checked.
func TestDeletionInAFloodCostsNoLaterLine(t *testing.T) {
	for name, finish := range map[string]func(*file.Sink){
		"close":   func(s *file.Sink) { s.Close() },
		"silence": func(*file.Sink) { time.Sleep(time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := tempPath(t)
				s := open(t, path)
				writeEach(t, s, 1, 1000)
				require.NoError(t, os.Remove(path))
				writeEach(t, s, 1001, 1010)
				require.NoFileExists(t, path, "the sink checks too often for this test")
				finish(s)
				numbers := numbersAt(t, path)
				assert.Equal(t, span(min(numbers[0], 1001), 1010), numbers)
			})
		})
	}
}

func TestRenameInAFloodRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempPath(t)
		s := open(t, path)
		writeEach(t, s, 1, 1000)
		require.NoError(t, os.Rename(path, path+".1"))
		writeEach(t, s, 1001, 3000)
		require.NoError(t, s.Close())
		assert.Equal(t, span(1, 3000), append(numbersAt(t, path+".1"), numbersAt(t, path)...))
	})
}

func TestBackupThatAnotherSinkHasOpenIsLeftAlone(t *testing.T) {
	path := tempPath(t)
	synctest.Test(t, func(t *testing.T) {
		slow, rotating := open(t, path), open(t, path, file.WithMaxSize(1000), file.WithCompression())
		writeEach(t, slow, 1, 300)
		writeEach(t, rotating, 301, 301)
		synctest.Wait()
		writeEach(t, slow, 302, 310)
		require.Equal(t, span(301, 301), numbersAt(t, path))
		assert.NotContains(t, filesIn(t, filepath.Dir(path))[0], ".gz")
		time.Sleep(2 * time.Minute)
	})
	assert.Contains(t, filesIn(t, filepath.Dir(path))[0], ".gz")
	assert.ElementsMatch(t, span(1, 310), numbersIn(t, filepath.Dir(path)))
}

// limitFileSize makes writes past a size fall short, as on a full disk, until
// the returned function is called.
func limitFileSize(t *testing.T, size int64) (lift func()) {
	var was syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &was))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(size), Max: was.Max}))
	return func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &was)) }
}

// inChild runs the test in a process of its own, and reports whether this is it.
func inChild(t *testing.T) bool {
	if os.Getenv("FILE_TEST_CHILD") != "" {
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "FILE_TEST_CHILD=1")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return false
}

func TestFullDiskTearsAndRepeatsNothing(t *testing.T) {
	if !inChild(t) {
		return
	}
	path := tempPath(t)
	s, batch := open(t, path), numbered(1, 3000)
	lift := limitFileSize(t, 200_000)
	for range 3 {
		require.ErrorIs(t, s.Write(t.Context(), batch), syscall.EFBIG)
		require.NotEmpty(t, numbersAt(t, path))
	}
	lift()
	require.NoError(t, s.Write(t.Context(), batch))
	assert.Equal(t, span(1, 3000), numbersAt(t, path))
}

func TestFullDiskSpoilsNoLineOfASecondWriter(t *testing.T) {
	if !inChild(t) {
		return
	}
	path := tempPath(t)
	first, second := open(t, path), open(t, path)
	writeEach(t, first, 1, 1)
	lift := limitFileSize(t, sizeOf(t, path)+20)
	require.Error(t, first.Write(t.Context(), numbered(9, 9)))
	lift()
	writeEach(t, second, 2, 2)
	writeEach(t, first, 3, 3)
	assert.Equal(t, span(1, 3), numbersAt(t, path))
}

func TestFailedRotationIsReportedAndCostsNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 250)) // no room for the time
	var troubles []error
	s := open(t, path, file.WithMaxSize(500), file.WithErrorHandler(func(err error) { troubles = append(troubles, err) }))
	writeEach(t, s, 1, 100)
	require.NoError(t, s.Close())
	assert.Equal(t, span(1, 100), numbersAt(t, path))
	require.Len(t, troubles, 1)
	assert.ErrorIs(t, troubles[0], syscall.ENAMETOOLONG)
}

func TestModeHoldsOnEveryFile(t *testing.T) {
	check := func(umask int, want fs.FileMode, opts ...file.Option) {
		defer syscall.Umask(syscall.Umask(umask))
		path := tempPath(t)
		s := open(t, path, append(opts, file.WithMaxSize(1000), file.WithCompression())...)
		writeEach(t, s, 1, 20)
		require.NoError(t, s.Close())
		for _, name := range filesIn(t, filepath.Dir(path)) {
			info, err := os.Stat(filepath.Join(filepath.Dir(path), name))
			require.NoError(t, err)
			assert.Equal(t, want, info.Mode(), name)
		}
	}
	check(0, 0o600)
	check(0o077, 0o640, file.WithMode(0o640))
}

func TestLinkIsKeptAndItsTargetRotated(t *testing.T) {
	link, target := tempPath(t), tempPath(t)
	require.NoError(t, os.Symlink(target, link))
	writeEach(t, open(t, link, file.WithMaxSize(1000)), 1, 50)
	assert.Equal(t, span(1, 50), numbersIn(t, filepath.Dir(target)))
	assert.Equal(t, contents(t, target), contents(t, link))
}

func TestPipeIsNeverRotated(t *testing.T) {
	path := tempPath(t)
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	_, err := file.New(path)
	require.ErrorIs(t, err, syscall.ENXIO, "with no reader")

	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer reader.Close()
	s := open(t, path, file.WithMaxSize(1))
	writeEach(t, s, 1, 10)
	require.NoError(t, s.Close())
	lines, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, 10, strings.Count(string(lines), "\n"))
	assert.Equal(t, []string{"app.log"}, filesIn(t, filepath.Dir(path)))
}

// openDescriptors counts those on the file system of temporary files.
func openDescriptors(t *testing.T) (count int) {
	var temp, open syscall.Stat_t
	require.NoError(t, syscall.Stat(os.TempDir(), &temp))
	for fd := range 1024 {
		if syscall.Fstat(fd, &open) == nil && open.Dev == temp.Dev {
			count++
		}
	}
	return count
}

func TestCloseLeavesNothing(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	path, before := tempPath(t), openDescriptors(t)
	for range 100 {
		s := open(t, path, file.WithMaxSize(5000), file.WithCompression(), file.WithMaxAge(time.Hour))
		writeEach(t, s, 1, 3)
		require.NoError(t, s.Close())
	}
	assert.Equal(t, before, openDescriptors(t))
}

func TestTreeBoundsOpenFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, before := t.TempDir(), openDescriptors(t)
		tree, events := openTree(t, dir+"/{host}.log", file.WithMaxOpen(5)), numbered(1, 200)
		for i := range events {
			events[i].Host = strings.Repeat("h", 1+i%50)
		}
		require.NoError(t, tree.Write(t.Context(), events[:100]))
		require.NoError(t, tree.Write(t.Context(), events[100:]))
		assert.Equal(t, before+5, openDescriptors(t))
		time.Sleep(3 * time.Minute)
		assert.Equal(t, before, openDescriptors(t), "idle files are closed")
		assert.Equal(t, []uint64{1, 51, 101, 151}, numbersAt(t, dir+"/h.log"))
		assert.ElementsMatch(t, span(1, 200), numbersIn(t, dir))
	})
}

func TestTreeRepeatsNothingWhileOneFileFails(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink("bank.log", dir+"/bank.log")) // a loop
	tree, events := openTree(t, dir+"/{service}.log"), numbered(1, 3)
	events[1].Service = "bank"
	for range 3 {
		require.ErrorIs(t, tree.Write(t.Context(), events), syscall.ELOOP)
	}
	require.NoError(t, os.Remove(dir+"/bank.log"))
	require.NoError(t, tree.Write(t.Context(), events))
	assert.Equal(t, []uint64{2, 1, 3}, numbersIn(t, dir))
}
