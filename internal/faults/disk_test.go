//go:build unix

package faults

import (
	"os"
	"path/filepath"
	"syscall"
)

// A disk is the state of the place where a writer keeps its spool.
type disk string

const (
	soundDisk   disk = ""
	fullDisk    disk = "full"    // a real file system of 256 KiB
	quotaDisk   disk = "quota"   // no file may grow past 64 KiB
	blockedDisk disk = "blocked" // no directory can be made, even by root
)

// prepare is called by the writer before it makes its handler.
func (d disk) prepare() {
	dir := os.Getenv("SHOUT_DIR")
	switch d {
	case fullDisk:
		check(os.MkdirAll(dir, 0o700))
		check(mountSmall(dir))
	case quotaDisk:
		check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 64 << 10, Max: 64 << 10}))
	case blockedDisk:
		check(os.WriteFile(dir+".file", nil, 0o600))
		check(os.Setenv("SHOUT_DIR", filepath.Join(dir+".file", "below")))
	}
}
