//go:build !linux && !darwin

package local

import "net"

// Suspended reports false: here a stopped process shows only by not answering.
func Suspended(int) bool { return false }

// PeerPID returns 0, for not known.
func PeerPID(*net.UnixConn) int { return 0 }
