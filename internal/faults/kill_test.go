//go:build unix

package faults

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/salvage"
)

// spoolFiles returns the files in the spools of the scene's programs.
func (s *scene) spoolFiles() (files []string) {
	_ = filepath.WalkDir(filepath.Join(s.path("shout"), dirs.Spools), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return nil
	})
	return files
}

// salvage does what "shout recover" does.
func (s *scene) salvage(url string) salvage.Result {
	result, err := salvage.Send(s.Context(), salvage.Options{Settings: conn.Settings{URL: url, Prefix: "shout", Dir: dirs.Root(s.path("shout"))}})
	require.NoError(s, err)
	return result
}

// Two processes of one service run at a time. Each is killed while it starts,
// sends what the dead left, or logs; now and then with the broker frozen.
func TestProgramsKilledAtRandomMoments(t *testing.T) {
	s := newScene(t)
	b, a := s.brokerWithStream(), s.archive(true)
	var writers []*writer
	for len(writers) < scaled(24, 200) {
		var pair [2]*writer
		for i := range pair {
			pair[i] = s.writer(writerPlan{Name: fmt.Sprint("w", len(writers)), Burst: []int{1, steady, 100, 0}[s.random.IntN(4)], Limit: 20_000})
			writers = append(writers, pair[i])
		}
		if s.random.IntN(4) > 0 {
			for pair[0].returned.Load() == 0 {
				time.Sleep(time.Millisecond)
			}
		}
		frozen := s.random.IntN(4) == 0
		if frozen {
			b.signal(syscall.SIGSTOP)
		}
		for _, w := range pair {
			s.pause(0, 30*time.Millisecond)
			w.kill()
		}
		if frozen {
			b.signal(syscall.SIGCONT)
		}
	}
	last := s.writer(writerPlan{Name: "last", Limit: 1})
	last.awaitCall(1)
	stats := last.end().Stats // beside its call's event, it may tell of a torn record
	assert.Equal(t, stats.Logged, stats.Delivered)
	o := a.requireCalls(append(writers, last)...)
	assert.LessOrEqual(t, o.dropped, uint64(len(writers)), "a kill tears at most the record of a call that has not returned")
	// The lock of a program that died before its first record stays for a minute.
	isLock := func(file string) bool { return filepath.Ext(file) == ".lock" }
	assert.Empty(t, slices.DeleteFunc(s.spoolFiles(), isLock), "after the next start and a clean Close")
}

func TestSinkKilledUnderLoad(t *testing.T) {
	s := newScene(t)
	s.brokerWithStream()
	a := s.archive(true)
	one, two := s.writer(writerPlan{Name: "one", Burst: steady}), s.writer(writerPlan{Name: "two", Burst: 1})
	for range scaled(1, 10) {
		a.awaitGrowth()
		s.pause(0, 300*time.Millisecond)
		a.kill()
		a.up()
	}
	one.finish()
	two.finish()
	assert.Empty(t, a.requireAll(one, two).gaps)
}
