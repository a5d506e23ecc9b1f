//go:build unix

package child

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// relayed are the signals that are for the child. SIGPIPE is only listed so that
// a closed output gives an error instead of ending this process.
var relayed = []os.Signal{
	unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH, unix.SIGPIPE,
}

// needsRelay reports whether the child has yet to get a signal that we got. A
// terminal sends its keys' signals to both, and many programs take a second
// interrupt as the order to skip their cleanup.
func needsRelay(signal os.Signal) bool {
	switch signal {
	case unix.SIGPIPE:
		return false
	case unix.SIGINT, unix.SIGQUIT, unix.SIGWINCH:
		for fd := range 3 {
			if foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && foreground == unix.Getpgrp() {
				return false
			}
		}
	}
	return true
}

func signalName(signal syscall.Signal) string { return unix.SignalName(signal) }
