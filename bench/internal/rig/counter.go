package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const counterVariable = "BENCH_COUNTER"

// StartCounter starts a process that subscribes to all events. wait returns
// how many it has counted, once they are n or after a minute.
func StartCounter(url string, n int) (wait func() int) {
	cmd := exec.Command(Must(os.Executable()))
	cmd.Env = append(os.Environ(), fmt.Sprint(counterVariable, "=", url, " ", n))
	out := Must(cmd.StdoutPipe())
	Check(cmd.Start())
	read := func() (count int) {
		Must(fmt.Fscan(out, &count))
		return count
	}
	read()
	return func() int {
		defer func() { go cmd.Wait() }() //nolint:errcheck // it has said all that matters
		return read()
	}
}

func countIfCounter() {
	var (
		url   string
		n     int64
		count atomic.Int64
	)
	if _, err := fmt.Sscan(os.Getenv(counterVariable), &url, &n); err != nil {
		return
	}
	nc, done := Must(nats.Connect(url)), make(chan struct{})
	sub := Must(nc.Subscribe("shout.>", func(m *nats.Msg) {
		if !strings.HasPrefix(m.Subject, "shout.meta.") && count.Add(int64(bytes.Count(m.Data, []byte{'\n'}))) == n {
			close(done)
		}
	}))
	Check(sub.SetPendingLimits(-1, -1))
	Check(nc.Flush())
	fmt.Println(0)
	select {
	case <-done:
	case <-time.After(time.Minute):
	}
	fmt.Println(count.Load())
	os.Exit(0)
}
