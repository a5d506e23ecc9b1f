//go:build unix

// Command tail compares shout-tail with jq on a file of events. Run it from
// the bench directory, with jq installed:
//
//	go run ./tail
package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/shout/shout/event"
)

// A task is the same job for both tools.
type task struct {
	name     string
	tail, jq []string
}

var tasks = []task{
	{"filter on a field", []string{"-format", "json", "-where", "status >= 500"}, []string{"-c", "select(.fields.status >= 500)"}},
	{"format text", nil, []string{"-r", `"\(.time) (\(.service)/\(.component)) \(.level): \(.message) \(.fields | to_entries | map("\(.key)=\(.value)") | join(" "))"`}},
}

func main() {
	events := flag.Int("events", 1_000_000, "the number of events")
	runs := flag.Int("runs", 3, "the runs of each tool, of which the median counts")
	binary := flag.String("tail", "", "the shout-tail to measure (default: build the parent directory's)")
	only := flag.String("only", "", "run only the tasks whose name holds this, such as filter or text")
	flag.Parse()
	tasks = slices.DeleteFunc(tasks, func(t task) bool { return !strings.Contains(t.name, *only) })
	if err := compare(*events, max(*runs, 1), *binary); err != nil {
		log.Fatal(err)
	}
}

func compare(events, runs int, binary string) error {
	dir, err := os.MkdirTemp("", "bench-tail")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary == "" {
		binary = filepath.Join(dir, "shout-tail")
		if out, err := exec.Command("go", "build", "-C", "..", "-o", binary, "./cmd/shout-tail").CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
	}
	large, small := filepath.Join(dir, "large.log"), filepath.Join(dir, "small.log")
	size, err := generate(large, events)
	if err != nil {
		return err
	}
	if _, err := generate(small, events/10); err != nil {
		return err
	}
	fmt.Printf("%d events of %d bytes, %d cores, median of %d\n\n", events, size/max(events, 1), runtime.NumCPU(), runs)

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "task\tlines\tjq\tshout-tail\tfaster\tjq CPU\tshout-tail CPU\tmemory\tmemory for a tenth")
	for _, t := range tasks {
		var results []result
		for _, command := range [][]string{
			slices.Concat([]string{"jq"}, t.jq, []string{large}),
			slices.Concat([]string{binary}, t.tail, []string{large}),
			slices.Concat([]string{binary}, t.tail, []string{small}),
		} {
			r, err := median(runs, command, filepath.Join(dir, "out"))
			if err != nil {
				return fmt.Errorf("%s: %w", command[0], err)
			}
			results = append(results, r)
		}
		jq, tail, tenth := results[0], results[1], results[2]
		if jq.lines != tail.lines {
			return fmt.Errorf("%s: jq wrote %d lines and shout-tail %d", t.name, jq.lines, tail.lines)
		}
		fmt.Fprintf(table, "%s\t%d\t%.2f s\t%.2f s\t%.1fx\t%.2f s\t%.2f s\t%d MiB\t%d MiB\n", t.name, tail.lines,
			jq.wall.Seconds(), tail.wall.Seconds(), jq.wall.Seconds()/tail.wall.Seconds(),
			jq.cpu.Seconds(), tail.cpu.Seconds(), tail.memory>>20, tenth.memory>>20)
	}
	return nil
}

// generate writes the interleaved events of a few web services, and returns their size.
func generate(path string, events int) (size int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var (
		out    = bufio.NewWriterSize(file, 1<<20)
		random = rand.New(rand.NewPCG(1, 2))
		pick   = func(words ...string) string { return words[random.IntN(len(words))] }
		now    = time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
		line   []byte
	)
	for seq := range events {
		now = now.Add(time.Duration(random.IntN(2000)) * time.Microsecond)
		e := event.Event{
			Time: now, Service: pick("shop", "cart", "billing"), Component: pick("http", "db", "cache", "auth", "queue"),
			Host: "web-1", PID: 4711, Run: "k3j4h5g6f7d8", Seq: uint64(seq + 1), Message: "request handled",
		}
		status := 200
		if roll := random.IntN(100); roll < 2 {
			e.Type, e.Message, status = event.Error, "request failed", 503
		} else if roll < 10 {
			e.Type, e.Message, status = event.Warn, "no such order", 404
		}
		e.Level = e.Type.Level()
		e.Fields = event.Value(fmt.Sprintf(`{"method":%q,"path":"/api/orders/%d","user":"user-%d","bytes":%d,"status":%d,"took":"%v"}`,
			pick("GET", "POST"), random.IntN(1e6), random.IntN(1e4), random.IntN(1e5), status, time.Duration(random.IntN(400_000))*time.Microsecond))
		line = append(e.AppendJSON(line[:0]), '\n')
		n, _ := out.Write(line) // Flush returns the error
		size += n
	}
	return size, out.Flush()
}

type result struct {
	wall, cpu time.Duration
	memory    int64 // peak resident bytes
	lines     int
}

func median(runs int, command []string, output string) (result, error) {
	results := make([]result, runs)
	for i := range results {
		var err error
		if results[i], err = measure(command, output); err != nil {
			return result{}, err
		}
	}
	slices.SortFunc(results, func(a, b result) int { return int(a.wall - b.wall) })
	return results[runs/2], nil
}

func measure(command []string, output string) (r result, err error) {
	out, err := os.Create(output)
	if err != nil {
		return r, err
	}
	defer out.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = out, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return r, err
	}
	r.wall, r.cpu = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	if r.memory = int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss); runtime.GOOS != "darwin" { //nolint:unconvert // it has 32 bits on some systems
		r.memory <<= 10
	}
	if _, err := out.Seek(0, io.SeekStart); err != nil {
		return r, err
	}
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		r.lines++
	}
	return r, lines.Err()
}
