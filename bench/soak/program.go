//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shout/shout"
	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/internal/ctxtime"
)

const (
	programVariable = "SOAK_PROGRAM"
	// elsewhere names the program of the hub that gets killed.
	elsewhere = "other-hub-url"
	// tick is the pause between a sender's bursts.
	tick = 100 * time.Millisecond
)

func burst() int { return max(1, *rate/int(time.Second/tick)) }

// A program is a child that logs through shout.
type program struct {
	*process
	goroutines atomic.Int64
}

func (h *hub) startProgram(name string, withURL bool, sent *ledger) *program {
	p := &program{process: &process{
		name: name, dir: h.dir,
		args: []string{rig.Must(os.Executable()), "-rate", fmt.Sprint(*rate)},
		env:  []string{programVariable + "=" + name, "SHOUT_SERVICE=" + name, "SHOUT_CONSOLE=off"},
	}}
	if withURL {
		p.env = append(p.env, "SHOUT_URL=nats://"+h.nats)
	}
	p.read = func(stdout io.Reader) {
		for reports := bufio.NewReader(stdout); ; {
			var sender string
			var logged, goroutines int
			if _, err := fmt.Fscanln(reports, &sender, &logged, &goroutines); err != nil {
				return
			}
			sent.markBelow(sender, logged)
			p.goroutines.Store(int64(goroutines))
		}
	}
	p.start()
	return p
}

// runProgram logs until SIGTERM. After each burst it prints how many calls have returned.
func runProgram(name string) {
	defer shout.Install().Close()
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer cancel()
	sender := fmt.Sprintf("%s/%d", name, os.Getpid())
	components := []string{"api", "db", "cache"}
	for n := 0; ctxtime.Sleep(ctx, tick); {
		for range burst() {
			level := slog.LevelInfo
			if n%17 == 0 {
				level = slog.LevelWarn
			}
			slog.Log(ctx, level, "request served", "component", components[n%len(components)],
				"path", fmt.Sprint("/orders/", n*7919), "took", time.Duration(n%9000)*time.Microsecond, "sender", sender, "n", n)
			n++
		}
		fmt.Println(sender, n, runtime.NumGoroutine())
	}
}
