// Package crash has the runtime write a dying program's report to a file, and
// turns the reports of dead programs into events.
//
// A report is one event line, which says whose it is, followed by whatever the
// runtime wrote. Its process holds a lock on it for as long as it lives.
package crash

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/shout/shout/event"
)

const (
	suffix    = ".crash1"
	maxReport = 512 << 10 // that is read; the goroutine that failed comes first
)

var armed struct {
	sync.Mutex
	lock *flock.Flock
}

// Arm sends this process's crash output to a new report in dir. origin has the
// service, host, pid and run. Nothing disarms it but another Arm.
func Arm(dir string, origin event.Event) (err error) {
	armed.Lock()
	defer armed.Unlock()
	for range 3 { // until it is locked, a starting process may take it for a dead one's
		var lock *flock.Flock
		if lock, err = arm(dir, origin); err == nil {
			if armed.lock != nil {
				discard(armed.lock)
			}
			armed.lock = lock
			break
		}
	}
	return err
}

func arm(dir string, origin event.Event) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, origin.Run+suffix)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	lock := lockOf(path)
	if _, err = f.Write(append(origin.AppendJSON(nil), '\n')); err == nil {
		err = lock.Lock()
	}
	if err == nil {
		_, err = os.Stat(path)
	}
	if err == nil {
		err = debug.SetCrashOutput(f, debug.CrashOptions{})
	}
	if err != nil {
		discard(lock)
		return nil, err
	}
	return lock, nil
}

func lockOf(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

func discard(lock *flock.Flock) {
	err := os.Remove(lock.Path())
	if _ = lock.Close(); err != nil { // Windows removes no open file
		_ = os.Remove(lock.Path())
	}
}

// A Report is the crash of a dead process. No other process takes it until
// Done is called.
type Report struct {
	Event event.Event // a fatal event, with no run or seq
	lock  *flock.Flock
}

// Done removes the report if it was sent, and else leaves it for another time.
func (r Report) Done(sent bool) {
	if sent {
		discard(r.lock)
	} else {
		_ = r.lock.Close()
	}
}

// Collect returns the reports that dead processes left in dir, and removes
// those of processes that did not crash.
func Collect(dir string) (reports []Report) {
	entries, _ := os.ReadDir(dir) // with no directory there are none
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), suffix) {
			continue
		}
		lock := lockOf(filepath.Join(dir, entry.Name()))
		if locked, _ := lock.TryLock(); !locked {
			continue
		}
		text, died, err := read(lock.Path())
		if err != nil {
			_ = lock.Close()
			continue
		}
		if e, crashed := parse(text); crashed {
			e.Time = died
			reports = append(reports, Report{e, lock})
		} else {
			discard(lock)
		}
	}
	return reports
}

func read(path string) (text string, modified time.Time, err error) {
	f, err := os.Open(path)
	if err != nil {
		return "", modified, err
	}
	defer f.Close()
	// On Windows the lock keeps readers from the first byte, which is a brace.
	data, readErr := io.ReadAll(io.NewSectionReader(f, 1, maxReport))
	info, err := f.Stat()
	if err = errors.Join(readErr, err); err != nil {
		return "", modified, err
	}
	return "{" + string(data), info.ModTime(), nil
}

func parse(text string) (e event.Event, crashed bool) {
	first, output, _ := strings.Cut(text, "\n")
	origin, _ := event.Decode(first)
	if output = strings.TrimSpace(output); output == "" {
		return e, false
	}
	message, _, _ := strings.Cut("\n"+output, "\ngoroutine ")
	message, _, _ = strings.Cut(message, "\nruntime stack:")
	message, _, _ = strings.Cut(message, "\n[signal ")
	message, _, _ = strings.Cut(message, "\nPC=")
	if message = strings.TrimSpace(message); message == "" {
		// The runtime prints the cause of a fatal error on stderr alone.
		message = "fatal error in the Go runtime"
	}
	return event.Event{
		Type: event.Fatal, Level: event.LevelFatal, Version: event.Version,
		Service: origin.Service, Component: "crash", Host: origin.Host, PID: origin.PID,
		Message: strings.ReplaceAll(message, "\n\t", "\n"),
		Fields: event.Object(
			event.Member{Key: "crashed_run", Value: event.String(origin.Run)},
			event.Member{Key: "stack", Value: event.String(output)},
		),
	}, true
}
