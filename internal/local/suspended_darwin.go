package local

import (
	"net"

	"golang.org/x/sys/unix"
)

// Suspended reports whether a process is stopped, by Ctrl-Z or a debugger.
func Suspended(pid int) bool {
	const stopped = 4 // SSTOP in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == stopped
}

// PeerPID returns the process at the other end of c, or 0 if that is not known.
func PeerPID(c *net.UnixConn) (pid int) {
	if raw, err := c.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			pid, _ = unix.GetsockoptInt(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERPID)
		})
	}
	return pid
}
