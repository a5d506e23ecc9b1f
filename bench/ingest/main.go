//go:build linux

// Command ingest measures the hub's intake on loopback. It needs Linux.
//
// It sends JSON lines over TCP to "shout serve", which stores them in JetStream
// and routes them to a file, and to rsyslogd, which parses them and writes a
// file. Then it watches the hub's memory with 1,000 clients and a dead sink.
// It exits with 1 if a target is missed.
//
//	cd bench && go run ./ingest
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

var (
	only     = flag.String("only", "", "measure only \"speed\" or \"memory\"")
	lines    = flag.Int("lines", 1_000_000, "lines for each round")
	rounds   = flag.Int("rounds", 5, "rounds, of which the median counts")
	senders  = flag.Int("senders", 1, "connections that share the lines")
	dialect  = flag.String("dialect", "slog", "the lines' format: slog, zap or shout")
	clients  = flag.Int("clients", 1000, "connections for the memory test")
	duration = flag.Duration("duration", 20*time.Second, "length of the memory test")
	shout    = flag.String("shout", "", "the shout command (default: build it)")
	rsyslogd = flag.String("rsyslogd", "/usr/sbin/rsyslogd", "the rsyslog daemon")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "ingest:", err)
		os.Exit(1)
	}
}

func run() error {
	if dialects[*dialect] == "" || *only != "" && *only != "speed" && *only != "memory" {
		return errors.New("unknown -dialect or -only: see -help")
	}
	scratch, err := os.MkdirTemp("", "shout-ingest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if *shout == "" {
		*shout = filepath.Join(scratch, "shout")
		if err := build(*shout); err != nil {
			return err
		}
	}
	if *only != "memory" {
		err = compareSpeed(scratch)
	}
	if *only != "speed" {
		err = errors.Join(err, watchMemory(scratch))
	}
	return err
}

func build(binary string) error {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/shout/shout").Output()
	if err != nil {
		return fmt.Errorf("run this in bench/, or give -shout: %w", err)
	}
	cmd := exec.Command("go", "build", "-o", binary, "./cmd/shout")
	cmd.Dir, cmd.Stderr = strings.TrimSpace(string(root)), os.Stderr
	return cmd.Run()
}
