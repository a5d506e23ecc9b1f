//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const wantedRatio = 2

type contender struct {
	name      string
	start     func(dir string) (*daemon, error)
	wall, cpu []time.Duration
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

func compareSpeed(scratch string) error {
	var (
		shares [][]byte
		size   int
	)
	for i := range *senders {
		shares = append(shares, makeLines(i**lines / *senders, (i+1)**lines / *senders))
		size += len(shares[i])
	}
	hub := &contender{name: "shout", start: func(dir string) (*daemon, error) {
		return startHub(dir, "", "file: {path: DIR/out.log, max_size: 1TB}")
	}}
	rsyslog := &contender{name: "rsyslog", start: startRsyslog}
	for range *rounds {
		for _, c := range []*contender{hub, rsyslog} {
			if err := c.round(scratch, shares); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	fmt.Printf("%d lines of %s's JSON, %d bytes each, over %d connections; median of %d rounds\n", *lines, *dialect, size / *lines, *senders, *rounds)
	for _, c := range []*contender{hub, rsyslog} {
		fmt.Printf("  %-8s %6.2f s %9.0f lines/s %6.2f s of CPU\n", c.name, median(c.wall), float64(*lines)/median(c.wall), median(c.cpu))
	}
	ratio := median(rsyslog.wall) / median(hub.wall)
	if fmt.Printf("  shout is %.2f times as fast\n", ratio); ratio < wantedRatio {
		return fmt.Errorf("the target is %d times as fast as rsyslog", wantedRatio)
	}
	return nil
}

// round times a fresh daemon from the first byte sent until its file has every line.
func (c *contender) round(scratch string, shares [][]byte) error {
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "out.log")
	out, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	d, err := c.start(dir)
	if err != nil {
		return err
	}
	begun, sent := time.Now(), make(chan error, len(shares))
	for _, share := range shares {
		go func() { sent <- send(d.addr, share) }()
	}
	err = awaitLines(out)
	c.wall, c.cpu = append(c.wall, time.Since(begun)), append(c.cpu, d.stop())
	for range shares {
		err = errors.Join(err, <-sent)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, &d.log)
	}
	fmt.Fprintf(os.Stderr, "%s: %.2f s, %.2f s of CPU\n", c.name, c.wall[len(c.wall)-1].Seconds(), c.cpu[len(c.cpu)-1].Seconds())
	return verify(path)
}

func send(addr string, text []byte) error {
	c, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	_, err = c.Write(text)
	return errors.Join(err, c.Close())
}

func awaitLines(file *os.File) error {
	buf := make([]byte, 256<<10)
	for count, grew := 0, time.Now(); count < *lines; {
		if n, _ := file.Read(buf); n > 0 {
			count, grew = count+bytes.Count(buf[:n], []byte("\n")), time.Now()
		} else if time.Sleep(5 * time.Millisecond); time.Since(grew) > patience {
			return fmt.Errorf("only %d of %d lines reached the file", count, *lines)
		}
	}
	return nil
}

// verify checks that the file has each line once, parsed and not quoted, and
// that a sample of them is valid JSON.
func verify(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	seen := make([]bool, *lines)
	scanner := bufio.NewScanner(file)
	for scanner.Scan() {
		line := scanner.Bytes()
		_, rest, _ := bytes.Cut(line, []byte(idKey))
		number, _, _ := bytes.Cut(rest, []byte(`"`))
		id, err := strconv.Atoi(string(number))
		if err != nil || id >= len(seen) || seen[id] || id%100 == 0 && !json.Valid(line) {
			return fmt.Errorf("a line is damaged or repeated: %s", line)
		}
		seen[id] = true
	}
	if missing := slices.Index(seen, false); missing >= 0 {
		return errors.Join(scanner.Err(), fmt.Errorf("line %d is missing", missing))
	}
	return nil
}
