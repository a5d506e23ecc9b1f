//go:build unix

package local

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

const errRefused = syscall.ECONNREFUSED

func isMine(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

func exists(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
