package child

import (
	"os"
	"syscall"
)

var relayed = []os.Signal{os.Interrupt, syscall.SIGTERM}

// needsRelay is false, since a console sends its events to the child too.
func needsRelay(os.Signal) bool { return false }

func signalName(signal syscall.Signal) string { return signal.String() }
