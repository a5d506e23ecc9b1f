// Jobs compares package job with a bare JetStream work queue, on jobs that do
// next to nothing. Each run has a fresh nats-server in a process of its own,
// with file storage, on loopback.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

var (
	count     = flag.Int("n", 30000, "jobs in a run")
	rounds    = flag.Int("rounds", 3, "runs of each kind, whose median is shown")
	size      = flag.Int("size", 40, "bytes of text in a payload")
	producers = flag.Int("producers", 32, "goroutines that enqueue")
	only      = flag.String("only", "", "run only the scenario of this name")
	serve     = flag.String("serve", "", "be the server, with this `directory`")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *serve != "" {
		if err := runServer(*serve); err != nil {
			log.Fatal(err)
		}
		return
	}
	fmt.Printf("%-10s %12s %12s %6s\n", "scenario", "bare jobs/s", "shout jobs/s", "ratio")
	for _, s := range scenarios {
		if *only != "" && *only != s.name {
			continue
		}
		var rates [2][]float64
		for range *rounds {
			for i, open := range []opener{openBare, openShout} {
				took, err := measure(s, open)
				if err != nil {
					log.Fatal(err)
				}
				rates[i] = append(rates[i], float64(*count)/took.Seconds())
			}
		}
		bare, ours := median(rates[0]), median(rates[1])
		fmt.Printf("%-10s %12.0f %12.0f %5.0f%%\n", s.name, bare, ours, 100*ours/bare)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// measure times a scenario against a new server.
func measure(s scenario, open opener) (time.Duration, error) {
	dir, err := os.MkdirTemp("", "shout-bench-jobs")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(self, "-serve", dir)
	stdin, _ := cmd.StdinPipe() // these fail only after Start
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer func() {
		stdin.Close()
		_ = cmd.Wait()
	}()
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return 0, fmt.Errorf("the server did not start: %w", err)
	}
	return s.run(strings.TrimSpace(url), dir, open)
}

// runServer prints its URL, and serves until its input ends.
func runServer(dir string) error {
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true, JetStream: true, StoreDir: dir})
	if err != nil {
		return err
	}
	if s.Start(); !s.ReadyForConnections(10 * time.Second) {
		return errors.New("not ready")
	}
	fmt.Println(s.ClientURL())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
