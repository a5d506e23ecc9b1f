package tail

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// KeepRunningOnBrokenPipe does nothing: Windows has no SIGPIPE.
func KeepRunningOnBrokenPipe() {}

func readerLeft(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

// watchReader does nothing: a closed pipe shows at the next write.
func watchReader(context.Context, *os.File, func()) {}
