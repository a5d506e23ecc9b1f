package file_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/file"
)

func TestAppendsAndCreatesDirectories(t *testing.T) {
	t.Chdir(t.TempDir())
	first := open(t, "var/log/app.log")
	path, err := filepath.Abs("var/log/app.log")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	writeEach(t, first, 1, 2)
	require.NoError(t, first.Close())
	assert.ErrorIs(t, first.Write(t.Context(), numbered(9, 9)), fs.ErrClosed)

	writeEach(t, open(t, path), 3, 4)
	assert.Equal(t, span(1, 4), numbersAt(t, path))
}

func TestText(t *testing.T) {
	path := tempPath(t)
	e := event.Event{Time: time.Unix(0, 0), Service: "shop", Message: "a\xffb", Fields: `{"n":1}`}
	require.NoError(t, open(t, path, file.WithText(), file.WithUTC()).Write(t.Context(), []event.Event{e}))
	assert.Equal(t, "1970-01-01 00:00:00 (shop) INFO : a\\xffb n=1\n", contents(t, path))
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, opts := range map[string][]file.Option{
		"negative":       {file.WithMaxAge(-1)},
		"the total size": {file.WithMaxSize(10), file.WithMaxTotalSize(9)},
		"such as 0640":   {file.WithMode(0o1200)},
	} {
		_, err := file.New(tempPath(t), opts...)
		assert.ErrorContains(t, err, want)
	}
	for _, path := range []string{"", "logs/", t.TempDir()} {
		_, err := file.New(path)
		assert.ErrorContains(t, err, path)
	}
}

func TestEndsALineLeftOpen(t *testing.T) {
	path := tempPath(t)
	require.NoError(t, os.WriteFile(path, []byte(`{"mess`), 0o600))
	writeEach(t, open(t, path), 1, 1)
	assert.Regexp(t, `^\{"mess\n\{"type".*\}\n$`, contents(t, path))
}

func TestRotationWithAFrozenClockKeepsEveryLine(t *testing.T) {
	path := tempPath(t)
	synctest.Test(t, func(t *testing.T) {
		s := open(t, path, file.WithMaxSize(1000))
		writeEach(t, s, 1, 9000)
		require.NoError(t, s.Close())
		writeEach(t, open(t, path, file.WithMaxSize(1000)), 9001, 10_000)
	})
	assert.Equal(t, span(1, 10_000), numbersIn(t, filepath.Dir(path)))
}

func TestBatchesFillFilesUpToTheLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, limit := range []int64{1, 5000, 300_000} {
		path, last := tempPath(t), uint64(min(50*limit, 8000))
		s, dir := open(t, path, file.WithMaxSize(limit)), filepath.Dir(path)
		for rest := numbered(1, last); len(rest) > 0; {
			n := min(len(rest), random.IntN(3000))
			require.NoError(t, s.Write(t.Context(), rest[:n]))
			rest = rest[n:]
		}
		assert.Equal(t, span(1, last), numbersIn(t, dir))
		for _, name := range filesIn(t, dir) {
			if limit == 1 {
				assert.Len(t, numbersAt(t, filepath.Join(dir, name)), 1)
			} else if name != "app.log" {
				assert.InDelta(t, limit-100, sizeOf(t, dir, name), 100)
			}
		}
	}
}

func TestRotatesAtLocalMidnight(t *testing.T) {
	needEasternZone(t)
	path := tempPath(t)
	synctest.Test(t, func(t *testing.T) { // which starts at 05:00 there
		s := open(t, path, file.WithRotateEvery(24*time.Hour))
		writeEach(t, s, 1, 1)
		time.Sleep(19*time.Hour - time.Second)
		writeEach(t, s, 2, 2)
		time.Sleep(72 * time.Hour)
		writeEach(t, s, 3, 3)
	})
	assert.Equal(t, []string{"app-2000-01-01T19-00-00.000000.log", "app.log"}, filesIn(t, filepath.Dir(path)))
	assert.Equal(t, span(3, 3), numbersAt(t, path))
}

func backdate(t *testing.T, path string, age time.Duration) {
	t.Helper()
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

func TestRotatesAFileLeftFromAnEarlierPeriod(t *testing.T) {
	path := tempPath(t)
	require.NoError(t, os.WriteFile(path, []byte(`{"message":"","seq":1}`+"\n"), 0o600))
	backdate(t, path, 48*time.Hour)
	writeEach(t, open(t, path, file.WithRotateEvery(24*time.Hour)), 2, 2)
	assert.Equal(t, span(2, 2), numbersAt(t, path))
	assert.Equal(t, span(1, 2), numbersIn(t, filepath.Dir(path)))
}

func TestCompression(t *testing.T) {
	path := tempPath(t)
	s, dir := open(t, path, file.WithMaxSize(20_000), file.WithCompression()), filepath.Dir(path)
	writeEach(t, s, 1, 1000)
	require.NoError(t, s.Close())
	assert.Equal(t, span(1, 1000), numbersIn(t, dir))
	assert.Regexp(t, `^(app-\S+\.log\.gz ){5,}app\.log$`, strings.Join(filesIn(t, dir), " "))
}

func TestCompressionResumesAfterACrash(t *testing.T) {
	path := tempPath(t)
	dir, backup := filepath.Dir(path), "app-2026-01-02T03-04-05.000000.log"
	for name, text := range map[string]string{backup: "lines\n", "." + backup + ".tmp": "half"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	require.NoError(t, open(t, path, file.WithCompression()).Close())
	assert.Equal(t, []string{backup + ".gz", "app.log"}, filesIn(t, dir))
	assert.Equal(t, "lines\n", contents(t, filepath.Join(dir, backup+".gz")))
}

func TestMaxAgeDeletesOnlyOwnOldBackups(t *testing.T) {
	path := tempPath(t)
	dir := filepath.Dir(path)
	const young = "app-2026-03-01T00-00-00.000000.log"
	kept := []string{young, "app-notes.log", "app.log", "app.log.1", "app.log.gz", "app2-2026-01-01T00-00-00.000000.log"}
	for _, name := range append(kept, "app-2026-01-01T00-00-00.000000.log.gz", "app-2026-02-01T00-00-00.000000.log") {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		backdate(t, filepath.Join(dir, name), 3*time.Hour)
	}
	backdate(t, filepath.Join(dir, young), time.Hour)

	require.NoError(t, open(t, path).Close())
	assert.Len(t, filesIn(t, dir), len(kept)+2)
	require.NoError(t, open(t, path, file.WithMaxAge(2*time.Hour)).Close())
	assert.Equal(t, kept, filesIn(t, dir))
}

func TestMaxTotalSizeKeepsTheNewest(t *testing.T) {
	path := tempPath(t)
	s, dir := open(t, path, file.WithMaxTotalSize(20_000)), filepath.Dir(path)
	writeEach(t, s, 1, 2000)
	require.NoError(t, s.Close())
	var total int64
	for _, name := range filesIn(t, dir) {
		total += sizeOf(t, dir, name)
	}
	assert.InDelta(t, 17_000, total, 3000)
	numbers := numbersIn(t, dir)
	assert.Equal(t, span(numbers[0], 2000), numbers)
}

func TestProcessesShareAndRotateOneFile(t *testing.T) {
	const writers, each = 3, 4000
	if path := os.Getenv("FILE_TEST_PATH"); path != "" {
		writer, err := strconv.ParseUint(os.Getenv("FILE_TEST_WRITER"), 10, 64)
		require.NoError(t, err)
		s := open(t, path, file.WithMaxSize(20_000), file.WithCompression(), file.WithErrorHandler(func(err error) { t.Log(err) }))
		writeEach(t, s, writer*each+1, writer*each+each/2)
		for batch := range slices.Chunk(numbered(writer*each+each/2+1, writer*each+each), 70) {
			require.NoError(t, s.Write(t.Context(), batch))
		}
		return
	}
	path := tempPath(t)
	failures := make(chan error)
	for writer := range writers {
		go func() {
			cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "FILE_TEST_PATH="+path, fmt.Sprint("FILE_TEST_WRITER=", writer))
			out, err := cmd.CombinedOutput()
			if err != nil {
				err = fmt.Errorf("%w: %s", err, out)
			}
			failures <- err
		}()
	}
	for range writers {
		assert.NoError(t, <-failures)
	}
	assert.Equal(t, span(1, writers*each), slices.Sorted(slices.Values(numbersIn(t, filepath.Dir(path)))))
}

var ordinary = event.Event{
	Time: time.Now(), Service: "shop", Component: "http", Host: "web-1", PID: 4711, Run: "k3j4h5g6f7d8", Seq: 12,
	Message: "request handled",
	Fields:  `{"method":"GET","path":"/api/v1/orders/42","status":200,"took":"1.5ms","agent":"curl 8.4"}`,
}

func TestAFloodDoesNotAllocate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, batch := open(t, tempPath(t)), []event.Event{ordinary}
		assert.Zero(t, testing.AllocsPerRun(5000, func() { _ = s.Write(t.Context(), batch) }))
	})
}

func BenchmarkWrite(b *testing.B) {
	opts := []file.Option{file.WithMaxTotalSize(400e6)}
	b.Run("bare system call", func(b *testing.B) {
		f, err := os.OpenFile(tempPath(b), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		require.NoError(b, err)
		defer f.Close()
		line := append(ordinary.AppendJSON(nil), '\n')
		for b.Loop() {
			_, _ = f.Write(line)
		}
	})
	for _, size := range []int{1, 1000} {
		batch := slices.Repeat([]event.Event{ordinary}, size)
		for i := range batch {
			batch[i].Service = fmt.Sprint("shop", i%10)
		}
		b.Run(fmt.Sprint("sink/batch=", size), func(b *testing.B) { benchmarkSink(b, open(b, tempPath(b), opts...), batch) })
		b.Run(fmt.Sprint("tree/batch=", size), func(b *testing.B) {
			benchmarkSink(b, openTree(b, b.TempDir()+"/{service}/{date}.log", opts...), batch)
		})
	}
}

func benchmarkSink(b *testing.B, s sink.Sink, batch []event.Event) {
	ctx := b.Context()
	b.ReportAllocs()
	for b.Loop() {
		if err := s.Write(ctx, batch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(batch)), "ns/event")
}
