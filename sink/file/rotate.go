package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	backupLayout  = "-2006-01-02T15-04-05.000000"
	backupPattern = `-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{6}`
	gzipExt       = ".gz"

	rotateRetry = 10 * time.Second
)

func (o *output) canRotate(now time.Time) bool {
	return o.info.Mode().IsRegular() && !now.Before(o.rotateAt)
}

// rotate moves the file aside, unless another writer has done so, and opens a
// new one. If it cannot be moved, writing goes on in the old file.
func (o *output) rotate(now time.Time) error {
	if err := o.moveAside(now); err != nil {
		o.rotateAt = now.Add(rotateRetry)
		o.janitor.report(fmt.Errorf("cannot rotate %s: %w", o.path, err))
	}
	o.janitor.wake()
	return o.follow(now)
}

// moveAside holds a lock on the directory, so that two writers neither pick
// one name nor rotate one after the other.
func (o *output) moveAside(now time.Time) error {
	dir, err := os.Open(filepath.Dir(o.path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	if !waitForLock(dir, exclusive) {
		return errors.New("another process holds a lock on its directory")
	}
	if size := o.size; !o.atPath() || o.size < size {
		return nil
	}
	at := now.Truncate(time.Microsecond)
	if !at.After(o.lastBackup) {
		at = o.lastBackup.Add(time.Microsecond)
	}
	backup, at := freeBackupName(o.path, at)
	o.lastBackup = at
	if err := o.close(); err != nil { // Windows cannot rename an open file
		return err
	}
	var failure *os.LinkError
	if err := os.Rename(o.path, backup); errors.As(err, &failure) && !errors.Is(err, fs.ErrNotExist) {
		return failure.Err
	}
	return nil
}

// freeBackupName returns the first name, from a time on, that no backup of
// path has, and the time in it.
func freeBackupName(path string, at time.Time) (string, time.Time) {
	stem, ext := splitName(path)
	for ; ; at = at.Add(time.Microsecond) {
		// In this order, since compression makes the second before it removes the first.
		if name := stem + at.UTC().Format(backupLayout) + ext; !exists(name) && !exists(name+gzipExt) {
			return name, at
		}
	}
}

// splitName cuts a path where a backup's name has the time.
func splitName(path string) (stem, ext string) {
	ext = filepath.Ext(path)
	return strings.TrimSuffix(path, ext), ext
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// followLink returns the file that path links to, which is the one to rotate.
func followLink(path string) string {
	if link, err := os.Lstat(path); err == nil && link.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
	}
	return path
}
