package collect

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/natefinch/atomic"

	"github.com/shout/shout/internal/local"
)

const (
	marksVersion = 1
	saveEvery    = time.Second
	// forgetAfter is ample for a live program to be linked again.
	forgetAfter = time.Minute
)

// marks remember how far each run is stored, so that a hub that comes back to a
// program takes only the rest of its history. They are only a saving: readers
// drop what is stored twice.
type marks struct {
	path    string
	log     *slog.Logger
	stop    chan struct{}
	stopped sync.WaitGroup

	mu      sync.Mutex
	runs    map[string]mark
	changed bool
}

type mark struct {
	PID     int    `json:"pid"`
	Seq     uint64 `json:"seq"`
	holders int
	left    time.Time
}

type marksFile struct {
	Version int             `json:"version"`
	Runs    map[string]mark `json:"runs"`
}

func openMarks(path string, log *slog.Logger) *marks {
	m := &marks{path: path, log: log, stop: make(chan struct{}), runs: make(map[string]mark)}
	var saved marksFile
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &saved) == nil && saved.Version == marksVersion {
		for run, mark := range saved.Runs {
			mark.left = time.Now()
			m.runs[run] = mark
		}
	}
	m.stopped.Go(m.keepSaved)
	return m
}

func (m *marks) update(run string, change func(*mark)) mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	mark := m.runs[run]
	before := mark.Seq
	change(&mark)
	m.runs[run], m.changed = mark, m.changed || mark.Seq != before
	return mark
}

// hold returns a run's mark, and keeps it until release.
func (m *marks) hold(run string, pid int) uint64 {
	return m.update(run, func(mark *mark) { mark.PID, mark.holders = pid, mark.holders+1 }).Seq
}

func (m *marks) release(run string) {
	m.update(run, func(mark *mark) { mark.left, mark.holders = time.Now(), mark.holders-1 })
}

func (m *marks) advance(run string, seq uint64) {
	m.update(run, func(mark *mark) { mark.Seq = max(mark.Seq, seq) })
}

func (m *marks) keepSaved() {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for stopping, failing := false, false; !stopping; {
		select {
		case <-ticker.C:
		case <-m.stop:
			stopping = true
		}
		if text := m.snapshot(); text != nil {
			err := atomic.WriteFile(m.path, bytes.NewReader(text))
			if err != nil && !failing {
				m.log.Warn("cannot note how far local programs are collected", "error", err)
			}
			failing = err != nil
		}
	}
}

// snapshot returns the file's text, or nil if nothing has changed.
func (m *marks) snapshot() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.changed {
		return nil
	}
	m.changed = false
	maps.DeleteFunc(m.runs, func(_ string, mark mark) bool {
		return mark.holders == 0 && time.Since(mark.left) > forgetAfter && !local.Suspended(mark.PID)
	})
	text, _ := json.Marshal(marksFile{marksVersion, m.runs}) // numbers and strings cannot fail
	return text
}

func (m *marks) close() {
	close(m.stop)
	m.stopped.Wait()
}
