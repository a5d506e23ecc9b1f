package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/text"
)

// cpuTime returns the time that the threads of some processes have run.
func cpuTime(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		for _, path := range rig.Must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))) {
			var ran time.Duration
			data, _ := os.ReadFile(path) // a thread may have ended
			_, _ = fmt.Sscan(string(data), &ran)
			total += ran
		}
	}
	return total
}

// memory returns a figure of /proc/pid/status in MiB.
func memory(pid int, name string) float64 {
	_, rest, _ := strings.Cut(string(rig.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), name+":")
	return rig.Must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
}

func build(dir, tags string) string {
	path := filepath.Join(dir, "probe"+tags)
	cmd := exec.Command("go", "build", "-tags", tags, "-o", path, "./costs/probe")
	cmd.Stderr = os.Stderr
	rig.Check(cmd.Run())
	fmt.Printf("binary with tags %q: %.1f MB\n", tags, float64(rig.Must(os.Stat(path)).Size())/1e6)
	return path
}

// A probe is a running copy of the program in the directory probe.
type probe struct {
	cmd         *exec.Cmd
	input       io.Closer
	made, first time.Duration
}

func startProbe(binary, url string, rate int) *probe {
	p := &probe{cmd: exec.Command(binary, strconv.Itoa(rate))}
	p.cmd.Env = append(os.Environ(), "SHOUT_URL="+url)
	p.input = rig.Must(p.cmd.StdinPipe())
	out := rig.Must(p.cmd.StdoutPipe())
	rig.Check(p.cmd.Start())
	rig.Must(fmt.Fscan(out, &p.made, &p.first))
	return p
}

func (p *probe) stop() {
	p.input.Close()
	rig.Check(p.cmd.Wait())
}

// process measures a program's size, start, memory and CPU.
func process(dir string) {
	full, small := build(dir, ""), build(dir, "shout_noembed")
	brokers := rig.StartBrokers(1)
	defer brokers.Stop()

	describe("embedded, no listener", full, "", true)
	tail := rig.Must(sink.SubscribeLocal(text.New(io.Discard), event.Filter{}))
	describe("embedded, a tail waiting", full, "", true)
	rig.Check(tail.Close())
	describe("with a URL", full, brokers.URL, true)
	describe("with a URL, shout_noembed", small, brokers.URL, false)
}

func describe(name, binary, url string, withCPU bool) {
	var made, first []time.Duration
	for range 21 {
		p := startProbe(binary, url, 0)
		made, first = append(made, p.made), append(first, p.first)
		p.stop()
	}
	slices.Sort(made)
	slices.Sort(first)
	p := startProbe(binary, url, 0)
	time.Sleep(time.Second)
	pid := p.cmd.Process.Pid
	fmt.Printf("%s: NewHandler %.2f ms, first event left at %.2f ms; idle %.1f MiB resident, %.1f of it private\n",
		name, made[10].Seconds()*1e3, first[10].Seconds()*1e3, memory(pid, "VmRSS"), memory(pid, "RssAnon"))
	p.stop()
	if !withCPU {
		return
	}
	for _, rate := range []int{10, 1000, 100_000} {
		const period = 3 * time.Second
		p := startProbe(binary, url, rate)
		before := cpuTime(p.cmd.Process.Pid)
		time.Sleep(period)
		fmt.Printf("  %d a second: %.2f%% of a core\n", rate, 100*float64(cpuTime(p.cmd.Process.Pid)-before)/float64(period))
		p.stop()
	}
}
