//go:build linux

// Soak runs the whole system under a moderate load, with faults. It fails if
// an event is lost, or if memory, goroutines, descriptors or disk keep growing.
// It needs Linux, and some minutes for the history and the caches to fill.
//
//	go run ./soak -for 20m
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/internal/ctxtime"
)

var (
	duration = flag.Duration("for", 20*time.Minute, "how long to run")
	rate     = flag.Int("rate", 400, "events a second from each of the eight senders")
	pause    = flag.Duration("pause", 10*time.Second, "the time between faults")
	commands = flag.String("bin", "", "a directory with shout and shout-tail; by default they are built")
)

// outage is how long a part stays frozen or dead.
const outage = 5 * time.Second

func main() {
	flag.Parse()
	if name := os.Getenv(programVariable); name != "" {
		runProgram(name)
		return
	}
	dir := rig.Must(os.MkdirTemp("", "soak"))
	if *commands == "" {
		*commands = dir
		build := exec.Command("go", "build", "-o", dir, "./cmd/...")
		build.Dir, build.Stderr = "..", os.Stderr
		rig.Check(build.Run())
	}
	if !soak(dir) {
		fmt.Println("FAILED; the logs are in", dir)
		os.Exit(1)
	}
	rig.Check(os.RemoveAll(dir))
	fmt.Println("nothing was lost, and all stayed flat")
}

func soak(dir string) (passed bool) {
	sent, routed, tailed, fed := new(ledger), new(ledger), new(ledger), new(ledger)
	address := routed.listen()
	steadyHub := startHub(filepath.Join(dir, "steady"), address)
	defer steadyHub.stop()
	killedHub := startHub(filepath.Join(dir, "killed"), address)
	defer killedHub.stop()
	tail := steadyHub.startTail(tailed)
	defer tail.stop()
	go steadyHub.readFeed(fed)
	time.Sleep(2 * time.Second) // for the readers to subscribe

	steadyURL := steadyHub.startProgram("steady-url", true, sent)
	steadyLocal := steadyHub.startProgram("steady-local", false, sent)
	killedURL := steadyHub.startProgram("killed-url", true, sent)
	stoppedLocal := steadyHub.startProgram("restarted-local", false, sent)
	frozenURL := steadyHub.startProgram("frozen-url", true, sent)
	orphan := killedHub.startProgram(elsewhere, true, sent)

	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, *duration)
	defer cancel()
	var work sync.WaitGroup
	work.Go(func() { steadyHub.sendHTTP(ctx, sent) })
	work.Go(func() { steadyHub.sendTCP(ctx, sent) })

	faults, injected := []func(){
		func() { killedURL.restart(syscall.SIGKILL) },
		tail.freeze,
		func() { killedHub.restart(syscall.SIGKILL) },
		func() { stoppedLocal.restart(syscall.SIGTERM) },
		steadyHub.freeze,
		frozenURL.freeze,
		func() { steadyHub.signal(syscall.SIGHUP) },
		func() { killedHub.restart(syscall.SIGTERM) },
	}, 0
	work.Go(func() {
		for ; ctxtime.Sleep(ctx, *pause); injected++ {
			faults[injected%len(faults)]()
		}
	})

	gauges := []*gauge{
		{name: "hub: goroutines", slack: 20, read: steadyHub.goroutines},
		{name: "hub and its programs: disk, MB", slack: 16, read: func() float64 { return diskUse(steadyHub.dir) }},
		{name: "killed hub and its program: disk, MB", slack: 16, read: func() float64 { return diskUse(killedHub.dir) }},
	}
	for _, p := range []*process{steadyHub.process, tail, steadyURL.process, steadyLocal.process, orphan.process} {
		gauges = append(gauges,
			&gauge{name: p.name + ": memory, MB", slack: 4, read: p.memory},
			&gauge{name: p.name + ": descriptors", slack: 4, read: p.descriptors})
	}
	for _, p := range []*program{steadyURL, steadyLocal, orphan} {
		gauges = append(gauges, &gauge{name: p.name + ": goroutines", slack: 4, read: func() float64 { return float64(p.goroutines.Load()) }})
	}
	started := time.Now()
	for n := 1; ctxtime.Sleep(ctx, 2*time.Second); n++ {
		for _, g := range gauges {
			g.sample()
		}
		if n%30 == 0 {
			fmt.Printf("%s: sent %d, routed %d; the hub has %.0f MB and %.0f goroutines\n",
				time.Since(started).Round(time.Second), sent.total(), routed.total(), steadyHub.memory(), gauges[0].last())
		}
	}

	work.Wait()
	for _, p := range []*program{steadyURL, steadyLocal, killedURL, stoppedLocal, frozenURL, orphan} {
		p.stop()
	}
	readers := []reader{{"route", routed, ""}, {"tail", tailed, elsewhere}, {"feed", fed, elsewhere}}
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline) && !allArrived(sent, readers); {
		time.Sleep(time.Second)
	}
	fmt.Printf("\n%d events and %d faults in %s\n\n", sent.total(), injected, time.Since(started).Round(time.Second))
	printCounts(sent, readers)
	return printGauges(gauges) && allArrived(sent, readers)
}
