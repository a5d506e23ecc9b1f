package local

import (
	"bytes"
	"net"
	"os"
	"strconv"
	"syscall"
)

// Suspended reports whether a process is stopped, by Ctrl-Z or a debugger.
func Suspended(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	state := stat[bytes.LastIndexByte(stat, ')')+1:]
	return bytes.HasPrefix(state, []byte(" T")) || bytes.HasPrefix(state, []byte(" t"))
}

// PeerPID returns the process at the other end of c, or 0 if that is not known.
func PeerPID(c *net.UnixConn) (pid int) {
	if raw, err := c.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if cred, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
				pid = int(cred.Pid)
			}
		})
	}
	return pid
}
