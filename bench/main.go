// Bench times shout beside other loggers, and prints the ratios.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/shout/shout/bench/internal/rig"
)

var (
	events    = flag.Int("events", 300_000, "events in each run")
	rounds    = flag.Int("rounds", 5, "runs of each side, taken in turns; the median counts")
	workloads = flag.String("workloads", "", "only the workloads that match this `regexp`")
	paths     = flag.String("paths", "", "only the paths that match this `regexp`")
	profile   = flag.String("cpuprofile", "", "profile shout's side alone, into this `file`")
)

// A path is one row of the table: the same work, done by shout and by a peer.
type path struct {
	name  string
	must  float64
	shout func(trial) time.Duration
	peer  func(t trial, fastest peer) time.Duration
}

var table = []path{
	{"core NATS", 2, trial.shoutToSubscriber, trial.peerToSubscriber},
	{"JetStream", 6, trial.shoutToStream, trial.peerToStream},
	{"caller", 1, trial.shoutAlone, func(t trial, _ peer) time.Duration { return t.discard(phusluPeer) }},
	{"subscribed file", 2, func(t trial) time.Duration { return t.shoutToFile(true) }, trial.peerToFile},
	{"attached file", 1, func(t trial) time.Duration { return t.shoutToFile(false) }, trial.peerToFile},
	{"console", 1, trial.shoutToConsole, func(t trial, _ peer) time.Duration { return t.peerToFile(tintPeer) }},
	{"subscriber", 1, trial.subscriberToFile, func(t trial, _ peer) time.Duration { return t.shoutAlone() }},
}

func main() {
	rig.ServeIfBroker()
	flag.Parse()
	wantWorkload, wantPath := rig.Must(regexp.Compile(*workloads)), rig.Must(regexp.Compile(*paths))
	table = slices.DeleteFunc(table, func(p path) bool { return !wantPath.MatchString(p.name) })
	t := trial{n: *events, dir: rig.Must(os.MkdirTemp("", "bench")), brokers: rig.StartBrokers(1)}
	defer os.RemoveAll(t.dir)
	defer t.brokers.Stop()
	if *profile != "" {
		rig.Check(pprof.StartCPUProfile(rig.Must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}

	fmt.Printf("%s, %d cores, %d events, median of %d. Each cell: ratio (shout's ns an event / the peer's).\n",
		runtime.Version(), runtime.NumCPU(), *events, *rounds)
	fmt.Print("The subscriber's peer is one producer at full speed.\n\n")
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	names, musts := []string{"workload", "fastest peer"}, []string{"must reach", ""}
	for _, p := range table {
		names, musts = append(names, p.name), append(musts, fmt.Sprint(p.must, "x"))
	}
	fmt.Fprintf(out, "%s\n%s\n", strings.Join(names, "\t"), strings.Join(musts, "\t"))
	for _, t.Workload = range rig.Workloads {
		if wantWorkload.MatchString(t.Name) {
			fmt.Fprintln(os.Stderr, "timing:", t.Name)
			fmt.Fprintln(out, strings.Join(row(t), "\t"))
		}
	}
	rig.Check(out.Flush())
	if *profile == "" {
		printSmallCosts(t)
	}
}

func row(t trial) []string {
	if *profile != "" {
		for _, p := range slices.Repeat(table, *rounds) {
			p.shout(t)
		}
		return []string{t.Name}
	}
	fastest := fastestPeer(t)
	cells := []string{t.Name, fastest.name}
	for _, p := range table {
		ours, theirs := inTurns(func() time.Duration { return p.shout(t) }, func() time.Duration { return p.peer(t, fastest) })
		cells = append(cells, fmt.Sprintf("%.2fx (%d/%d)", float64(theirs)/float64(ours), int(ours)/t.n, int(theirs)/t.n))
	}
	return cells
}

// fastestPeer returns the peer that is quickest to io.Discard.
func fastestPeer(t trial) peer {
	t.n /= 4
	times := make(map[string]time.Duration)
	for _, p := range peers {
		times[p.name] = min(t.discard(p), t.discard(p), t.discard(p))
	}
	return slices.MinFunc(peers, func(a, b peer) int { return cmp.Compare(times[a.name], times[b.name]) })
}

// inTurns returns the median time of each side.
func inTurns(ours, theirs func() time.Duration) (time.Duration, time.Duration) {
	var a, b []time.Duration
	for range *rounds {
		runtime.GC()
		a = append(a, ours())
		runtime.GC()
		b = append(b, theirs())
	}
	slices.Sort(a)
	slices.Sort(b)
	return a[len(a)/2], b[len(b)/2]
}

func printSmallCosts(t trial) {
	const calls = 20_000_000
	h := t.connected()
	defer h.Close()
	ours, theirs := inTurns(
		func() time.Duration { return disabled(h, calls) },
		func() time.Duration { return disabled(slogPeer.handler(io.Discard), calls) })
	fmt.Printf("\nA disabled call, against slog's JSON handler: %.2fx (%.1f/%.1f)\n", float64(theirs)/float64(ours), float64(ours)/calls, float64(theirs)/calls)

	call, i := rig.Mixed.Prepare(slog.New(h)), 0
	fmt.Printf("Allocations for each event of the mixed workload: %.0f\n", testing.AllocsPerRun(t.n, func() { call(i); i++ }))
}
