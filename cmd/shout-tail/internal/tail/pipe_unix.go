//go:build unix

package tail

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shout/shout/internal/ctxtime"
)

// KeepRunningOnBrokenPipe makes a write to a closed pipe fail instead of
// ending the process, so that [Run] can give up its leases and its socket.
func KeepRunningOnBrokenPipe() { signal.Ignore(syscall.SIGPIPE) }

func readerLeft(err error) bool { return errors.Is(err, syscall.EPIPE) }

// watchReader calls left if out is a pipe and its reader closes it. Without
// this, "shout-tail | head -1" would wait for a second event.
func watchReader(ctx context.Context, out *os.File, left func()) {
	info, err := out.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	raw, err := out.SyscallConn()
	for err == nil {
		if !ctxtime.Sleep(ctx, 200*time.Millisecond) {
			return
		}
		err = raw.Control(func(fd uintptr) {
			state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
			if _, err := unix.Poll(state, 0); err == nil && state[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
				left()
			}
		})
	}
}
