//go:build linux

// Parts times each sink, route step, command and page query on one event, on
// the usual number and on ten times as many, and fails if an event is missing.
// It needs Linux, jq, grep and gzip.
//
//	go run ./parts
//	go run ./parts -only 'page|tail' -events 500000
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/shout/shout/bench/internal/rig"
)

var (
	usual    = flag.Int("events", 50_000, "the usual number of events")
	only     = flag.String("only", "", "time only the rows that match this `regexp`")
	commands = flag.String("bin", "", "a directory with shout and shout-tail; by default they are built")
)

// A row is one interface, and if it has one, a peer that does the same job.
type row struct {
	name     string
	run      trial
	peerName string
	peer     trial
}

// A trial does a job on a site's events, and checks the outcome.
type trial func(*site) cost

type cost struct {
	took   time.Duration
	items  int // events, or what else the job is about
	memory int // the peak, in MiB, of the process that does the work
}

func (c cost) each() time.Duration { return c.took / time.Duration(c.items) }

func main() {
	flag.Parse()
	if os.Getenv(victimVariable) != "" {
		logAndDie()
	}
	dir := rig.Must(os.MkdirTemp("", "parts"))
	defer os.RemoveAll(dir)
	if *commands == "" {
		*commands = dir
		build := exec.Command("go", "build", "-o", dir, "./cmd/...")
		build.Dir, build.Stderr = "..", os.Stderr
		rig.Check(build.Run())
	}
	one, some, many := newSite(dir, 1), newSite(dir, *usual), newSite(dir, 10**usual)
	defer one.close()
	defer some.close()
	defer many.close()

	const columns = "%-34s %9v %9v %9v %9v %9v  %s\n"
	fmt.Printf(columns, "", "one", "usual", "each", "at 10x", "MiB, 10x", "speed against a peer")
	picked := regexp.MustCompile(*only)
	for _, r := range slices.Concat(sinkRows, tailRows, historyRows, pageRows, stepRows(), commandRows) {
		if !picked.MatchString(r.name) {
			continue
		}
		small, medium, large, ratio := r.run(one), r.run(some), r.run(many), ""
		if r.peer != nil {
			ratio = fmt.Sprintf("%.2fx %s", r.peer(some).took.Seconds()/medium.took.Seconds(), r.peerName)
		}
		fmt.Printf(columns, r.name, rounded(small.took), rounded(medium.took), rounded(medium.each()), rounded(large.each()),
			fmt.Sprint(medium.memory, ", ", large.memory), ratio)
	}
}

// rounded keeps three digits.
func rounded(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

var anonymousMemory = regexp.MustCompile(`RssAnon:\s*(\d+)`)

// measure times work, and samples a process's memory meanwhile.
func measure(pid, items int, work func()) cost {
	done, peak := make(chan struct{}), make(chan int)
	go func() {
		for kib := 0; ; {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // it may have ended
			if found := anonymousMemory.FindSubmatch(status); found != nil {
				kib = max(kib, rig.Must(strconv.Atoi(string(found[1]))))
			}
			select {
			case <-done:
				peak <- kib >> 10
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	start := time.Now()
	work()
	took := time.Since(start)
	close(done)
	return cost{took, items, <-peak}
}

// expect ends the benchmark unless a count is right.
func expect(what any, got, want int) {
	if got != want {
		rig.Check(fmt.Errorf("%v: got %d, want %d", what, got, want))
	}
}

// await polls until a condition holds, for at most 20 seconds.
func await(what string, holds func() bool) {
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			rig.Check(fmt.Errorf("gave up waiting for %s", what))
		}
	}
}
