package file

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Asking whether the path still leads to the open file costs as much as a
// write. So it is asked before each write only up to a rate; what is written
// in between is kept until the next check, in case the file was deleted.
const (
	checkSpacing = 500 * time.Microsecond
	checkBurst   = 200
	maxUnchecked = 64 << 10
	settleDelay  = 10 * time.Millisecond // from an unchecked write to a check, if no write follows
)

// An output is the file at one path, whichever file that is at the moment.
// It holds a shared lock on the file that it has open, so that no janitor
// compresses or deletes a file that is still being written.
type output struct {
	path    string
	opts    *options
	janitor *janitor
	owner   sync.Locker // guards all of the output

	file   *os.File    // nil if it could not be opened
	info   fs.FileInfo // of file, when it was opened
	size   int64       // at the last check, plus what was written since
	period int64       // of rotation, in which the file was written

	checksPaid time.Time // when the checks made so far will have been earned
	checked    bool      // just before the write in hand
	unchecked  []byte    // written since the last check
	orphans    []byte    // went to a deleted file, and must be written again
	settling   *time.Timer

	lastBackup time.Time // in the name of the last one
	rotateAt   time.Time // after a failure, when to try again
}

func newOutput(path string, o *options, j *janitor, owner sync.Locker) *output {
	return &output{path: path, opts: o, janitor: j, owner: owner}
}

// prepare gets a file ready for n bytes, and returns how many it has room for.
// That is less than n only if rotating cannot help.
func (o *output) prepare(now time.Time, n int) (room int64, err error) {
	o.checked = false
	if o.file == nil || o.orphans != nil || len(o.unchecked) > maxUnchecked ||
		o.checksPaid.Sub(now) < checkBurst*checkSpacing {
		if err := o.check(now); err != nil {
			return 0, err
		}
	}
	for range 3 { // another writer may fill the new file first
		if o.size == 0 || o.room(now) >= int64(n) {
			break
		}
		if err := o.rotate(now); err != nil {
			return 0, err
		}
	}
	return o.room(now), nil
}

func (o *output) room(now time.Time) int64 {
	if o.opts.maxSize == 0 || !o.canRotate(now) {
		return math.MaxInt64
	}
	return o.opts.maxSize - o.size
}

// write appends whole lines to the file that prepare got ready.
func (o *output) write(lines []byte) error {
	if n, err := o.file.Write(lines); err != nil {
		if n > 0 && o.info.Mode().IsRegular() {
			o.janitor.report(o.takeBack(lines[:n]))
		}
		return err
	}
	o.size += int64(len(lines))
	if !o.checked {
		o.unchecked = append(o.unchecked, lines...)
		o.settleSoon()
	}
	return nil
}

// check makes sure that the open file is the one at the path, that it has the
// lines which a deleted one swallowed, and that its period is not over.
func (o *output) check(now time.Time) error {
	if o.checksPaid.Before(now) {
		o.checksPaid = now
	}
	if o.checksPaid.Sub(now) < checkBurst*checkSpacing {
		o.checksPaid = o.checksPaid.Add(checkSpacing)
	}
	if err := o.follow(now); err != nil {
		return err
	}
	if period := o.opts.periodOf(now, o.opts.period); o.size == 0 {
		o.period = period
	} else if period > o.period && o.canRotate(now) {
		return o.rotate(now)
	}
	return nil
}

// follow moves on to the file at the path, if that is not the open one.
func (o *output) follow(now time.Time) error {
	if o.file != nil && !o.atPath() {
		if len(o.unchecked) > 0 && isDeleted(o.file) {
			o.orphans = append(o.orphans, o.unchecked...)
		}
		o.janitor.report(o.close())
		o.janitor.wake()
	}
	o.unchecked = o.unchecked[:0]
	if o.file == nil {
		if err := o.open(now); err != nil {
			return err
		}
	}
	o.checked = true
	if o.orphans != nil {
		if err := o.write(o.orphans); err != nil {
			return fmt.Errorf("the file was deleted, and its last lines cannot be written again: %w", err)
		}
		o.orphans = nil
	}
	return nil
}

// atPath reports whether the path leads to the open file, and updates the size.
func (o *output) atPath() bool {
	info, err := os.Stat(o.path)
	if err != nil || !os.SameFile(info, o.info) {
		return false
	}
	o.size = info.Size()
	return true
}

func (o *output) settleSoon() {
	if o.settling != nil {
		return
	}
	o.settling = time.AfterFunc(settleDelay, func() {
		o.owner.Lock()
		defer o.owner.Unlock()
		if o.settling != nil {
			o.janitor.report(o.settle())
		}
	})
}

// settle makes sure that all the lines written are in a file that has a name.
func (o *output) settle() error {
	if o.settling != nil {
		o.settling.Stop()
		o.settling = nil
	}
	if len(o.unchecked) == 0 && o.orphans == nil {
		return nil
	}
	return o.follow(time.Now())
}

func (o *output) open(now time.Time) error {
	const attempts = 100
	for range attempts {
		if err := os.MkdirAll(filepath.Dir(o.path), o.opts.dirMode()); err != nil {
			return err
		}
		file, err := os.OpenFile(o.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|openFlags, o.opts.mode)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err != nil {
			file.Close()
			return err
		}
		o.file, o.info = file, info
		if !info.Mode().IsRegular() {
			return nil
		}
		if o.adopt(now) {
			return nil
		}
		o.janitor.report(o.close())
	}
	return fmt.Errorf("open %s: the file keeps being replaced", o.path)
}

// adopt takes a regular file that has just been opened into use. It reports
// false if the file was rotated before it could be locked.
func (o *output) adopt(now time.Time) bool {
	o.path = followLink(o.path)
	if o.opts.hasMode && o.info.Mode().Perm() != o.opts.mode {
		o.janitor.report(o.file.Chmod(o.opts.mode))
	}
	o.endOpenLine()
	waitForLock(o.file, shared)
	o.period = min(o.opts.periodOf(now, o.opts.period), o.opts.periodOf(o.info.ModTime(), o.opts.period))
	return o.atPath()
}

// close closes the open file, if there is one. The next write opens it again.
func (o *output) close() error {
	file := o.file
	if o.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
