// Jobs compares package job with a bare JetStream work queue, on jobs that do
// next to nothing. Each run has a fresh nats-server in a process of its own,
// with file storage, on loopback.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/shout/shout/bench/internal/rig"
)

var (
	count     = flag.Int("n", 60000, "jobs in a run")
	rounds    = flag.Int("rounds", 5, "runs of each kind, whose median is shown")
	size      = flag.Int("size", 40, "bytes of text in a payload")
	producers = flag.Int("producers", 32, "goroutines that enqueue")
	only      = flag.String("only", "", "run only the scenario of this name")
	verbose   = flag.Bool("v", false, "print each run")
)

func main() {
	rig.ServeIfBroker()
	flag.Parse()
	fmt.Printf("%-10s %12s %12s %6s\n", "scenario", "bare jobs/s", "shout jobs/s", "ratio")
	for _, s := range scenarios {
		if *only != "" && *only != s.name {
			continue
		}
		var rates [2][]float64
		for range *rounds {
			for i, open := range []opener{openBare, openShout} {
				took := rig.Must(measure(s, open))
				rates[i] = append(rates[i], float64(*count)/took.Seconds())
			}
		}
		bare, ours := median(rates[0]), median(rates[1])
		fmt.Printf("%-10s %12.0f %12.0f %5.0f%%\n", s.name, bare, ours, 100*ours/bare)
		if *verbose {
			fmt.Printf("  runs: bare %.0f, shout %.0f\n", rates[0], rates[1])
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// measure times a scenario against a new server.
func measure(s scenario, open opener) (time.Duration, error) {
	brokers := rig.StartBrokers(1)
	defer brokers.Stop()
	dir, err := os.MkdirTemp("", "shout-bench-jobs")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	return s.run(brokers.URL, dir, open)
}
