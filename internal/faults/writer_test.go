//go:build unix

package faults

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/edsrzf/mmap-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
)

// A writerPlan is the work of a program that logs numbered events.
type writerPlan struct {
	Name      string // the message of each event
	Ledger    string // a file that shows, also after a kill, how many calls have returned
	Burst     int    // the most events between pauses of a millisecond; 0 is a flood
	Limit     uint64 // of events; 0 is none
	SpoolSize int64
	Disk      disk
}

// A writerReport is a writer's answer to each order.
type writerReport struct {
	Stats          shout.Stats
	Err            string        // of Close
	First, Slowest time.Duration // log calls: the first, and the slowest of the others
	Hiccup         time.Duration // the longest that the machine kept a goroutine from running
	Resident       int           // the peak in bytes, or 0 if the system does not tell
}

// levelOf makes one event in ten a warning, and one in fifty an error.
func levelOf(n uint64) slog.Level {
	switch {
	case n%50 == 0:
		return slog.LevelError
	case n%10 == 5:
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

// A longest is the maximum of the durations that one goroutine shows it.
type longest struct{ atomic.Int64 }

func (l *longest) note(d time.Duration) { l.Store(max(l.Load(), int64(d))) }
func (l *longest) get() time.Duration   { return time.Duration(l.Load()) }

// runWriter logs until an order other than "report" comes: "log to N", "flush"
// or "close". It answers each with a report.
func runWriter(plan writerPlan) {
	plan.Disk.prepare()
	options := []shout.Option{shout.WithConsole(shout.ConsoleOff)}
	if plan.SpoolSize > 0 {
		options = append(options, shout.WithSpoolSize(plan.SpoolSize))
	}
	var first, slowest, hiccup longest
	go func() {
		for {
			start := time.Now()
			time.Sleep(5 * time.Millisecond)
			hiccup.note(time.Since(start) - 5*time.Millisecond)
		}
	}()
	h := shout.NewHandler(options...)
	logging, stop := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		logNumbers(logging, slog.New(h), plan, &first, &slowest)
	}()

	for order := range orders() {
		var err error
		if order != "report" {
			stop()
			<-stopped
		}
		if _, notMore := fmt.Sscanf(order, "log to %d", &plan.Limit); notMore == nil {
			logNumbers(context.Background(), slog.New(h), plan, &first, &slowest)
		} else if order == "flush" {
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			err = h.Flush(ctx)
			cancel()
		} else if order == "close" {
			err = h.Close()
		}
		report := writerReport{Stats: h.Stats(), First: first.get(), Slowest: slowest.get(), Hiccup: hiccup.get(), Resident: peakResident()}
		if report.Stats.LastError = nil; err != nil {
			report.Err = err.Error()
		}
		say(report)
	}
	stop()
}

func logNumbers(ctx context.Context, logger *slog.Logger, plan writerPlan, first, slowest *longest) {
	returned := mapLedger(plan.Ledger)
	var loggers []*slog.Logger
	for _, component := range []string{"api", "cart", "db", "mail", "ui"} {
		loggers = append(loggers, logger.With("component", component))
	}
	random, padding := rand.New(rand.NewPCG(1, 1)), strings.Repeat("x", 200)
	for n := returned.Load() + 1; ctx.Err() == nil && (plan.Limit == 0 || n <= plan.Limit); n++ {
		start := time.Now()
		loggers[random.IntN(len(loggers))].LogAttrs(ctx, levelOf(n), plan.Name, slog.Uint64("n", n), slog.String("padding", padding[random.IntN(200):]))
		if returned.Store(n); n == 1 {
			first.note(time.Since(start))
		} else {
			slowest.note(time.Since(start))
		}
		if plan.Burst > 0 && random.IntN(plan.Burst) == 0 {
			time.Sleep(time.Millisecond)
		}
	}
}

// mapLedger returns the counter in a file. It stays mapped until the process ends.
func mapLedger(path string) *atomic.Uint64 {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	check(err)
	defer f.Close()
	data, err := mmap.Map(f, mmap.RDWR, 0)
	check(err)
	return (*atomic.Uint64)(unsafe.Pointer(&data[0]))
}

func peakResident() (bytes int) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &bytes)
	return bytes << 10
}

// A writer is a process that runs a writerPlan.
type writer struct {
	*process
	name     string
	returned *atomic.Uint64 // the number of the latest call that has returned
}

// steady is the Burst of a load that leaves the machine time for the other processes.
const steady = 10

func (s *scene) writer(plan writerPlan, env ...string) *writer {
	plan.Ledger = s.write(plan.Name+".ledger", make([]byte, 8))
	cmd := s.command("writer", plan, env...)
	cmd.SysProcAttr = plan.Disk.attributes()
	p, err := s.tryStart(cmd)
	if err != nil && cmd.SysProcAttr != nil {
		s.Skipf("this system gives a process no file system of its own: %v", err)
	}
	require.NoError(s, err)
	return &writer{p, plan.Name, mapLedger(plan.Ledger)}
}

// awaitCalls returns once the writer has made n more calls, whatever the broker does.
func (w *writer) awaitCalls(n uint64) {
	w.Helper()
	w.awaitCall(w.returned.Load() + n)
}

func (w *writer) awaitCall(n uint64) {
	w.Helper()
	w.await("log calls to return", func() bool { return w.returned.Load() >= n })
}

// order returns the writer's answer, after checking what must always hold.
func (w *writer) order(order string) (r writerReport) {
	w.Helper()
	before := w.returned.Load()
	fmt.Fprintln(w.stdin, order)
	w.hear(&r)
	stats := r.Stats
	assert.GreaterOrEqual(w, stats.Logged, before)
	assert.LessOrEqual(w, stats.Delivered+stats.Dropped, stats.Logged)
	assert.Equal(w, stats.Logged, stats.Delivered+stats.Pending+stats.Dropped)
	// The quick run shares the machine with other tests. Its slack is still
	// less than any timeout that a call could be caught in.
	slack := 2*r.Hiccup + scaled(400*time.Millisecond, 25*time.Millisecond)
	assert.LessOrEqual(w, r.First, 500*time.Millisecond+slack, "the first call")
	assert.LessOrEqual(w, r.Slowest, 100*time.Millisecond+slack, "the slowest call")
	return r
}

// logMore has the writer make n more calls, and flush.
func (w *writer) logMore(n uint64) {
	w.Helper()
	w.order(fmt.Sprint("log to ", w.returned.Load()+n))
	assert.Empty(w, w.order("flush").Err)
}

// end flushes and closes a writer, with no error.
func (w *writer) end() writerReport {
	w.Helper()
	assert.Empty(w, w.order("flush").Err)
	r := w.order("close")
	assert.Empty(w, r.Err)
	return r
}

// finish ends a writer that must have delivered its calls' events, and no others.
func (w *writer) finish() writerReport {
	w.Helper()
	r := w.end()
	calls := w.returned.Load()
	assert.Equal(w, [2]uint64{calls, calls}, [2]uint64{r.Stats.Logged, r.Stats.Delivered}, "logged and delivered")
	w.Logf("%s: %d calls, the first %v, the slowest %v (the machine's worst hiccup: %v)", w.name, calls, r.First, r.Slowest, r.Hiccup)
	return r
}
