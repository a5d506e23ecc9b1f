package natstest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
)

var portsGiven sync.Map

// FreePort returns a loopback port on which nothing listens. It lies below the
// range that systems give to outgoing connections, so that none of those takes
// it while a server is stopped.
func FreePort(t testing.TB) int {
	for range 100 {
		port := 10000 + rand.IntN(22000)
		if _, given := portsGiven.LoadOrStore(port, true); given {
			continue
		}
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			l.Close()
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}
