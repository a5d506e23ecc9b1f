//go:build unix

package file

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// openFlags make opening a named pipe that has no reader fail, and not hang.
const openFlags = unix.O_NONBLOCK

// tryLock reports false if another holder is in the way. On a file system that
// has no locks, none is.
func tryLock(file *os.File, kind lockKind) bool {
	how := unix.LOCK_SH
	if kind == exclusive {
		how = unix.LOCK_EX
	}
	return !errors.Is(unix.Flock(int(file.Fd()), how|unix.LOCK_NB), unix.EWOULDBLOCK)
}

func isDeleted(file *os.File) bool {
	info, err := file.Stat()
	return err != nil || info.Sys().(*syscall.Stat_t).Nlink == 0
}

// allowMove lets an open file be renamed or removed, and keeps its lock.
func allowMove(*os.File) {}
