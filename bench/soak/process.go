//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/shout/shout/bench/internal/rig"
)

// A process is a child that can be started again. It dies with its parent.
type process struct {
	name, dir string
	args, env []string
	read      func(stdout io.Reader)

	cmd     *exec.Cmd
	drained chan struct{}
}

func (p *process) start() *process {
	log := rig.Must(os.OpenFile(filepath.Join(filepath.Dir(p.dir), filepath.Base(p.dir)+"."+p.name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	defer log.Close()
	p.cmd = exec.Command(p.args[0], p.args[1:]...)
	p.cmd.Dir, p.cmd.Stderr = p.dir, log
	p.cmd.Env = append([]string{"SHOUT_DIR=" + p.dir}, p.env...)
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout := rig.Must(p.cmd.StdoutPipe())
	rig.Check(p.cmd.Start())
	p.drained = make(chan struct{})
	go func() {
		defer close(p.drained)
		p.read(stdout)
	}()
	return p
}

func (p *process) signal(s syscall.Signal) { rig.Check(p.cmd.Process.Signal(s)) }

func (p *process) end(s syscall.Signal) {
	p.signal(s)
	<-p.drained
	if err := p.cmd.Wait(); err != nil && s != syscall.SIGKILL {
		rig.Check(fmt.Errorf("%s in %s: %w", p.name, p.dir, err))
	}
}

func (p *process) stop() { p.end(syscall.SIGTERM) }

func (p *process) restart(s syscall.Signal) {
	p.end(s)
	time.Sleep(outage)
	p.start()
}

func (p *process) freeze() {
	p.signal(syscall.SIGSTOP)
	time.Sleep(outage)
	p.signal(syscall.SIGCONT)
}

var anonymousMemory = regexp.MustCompile(`RssAnon:\s*(\d+)`)

// memory is in MB, and leaves out mapped files.
func (p *process) memory() float64 {
	status := rig.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))
	found := anonymousMemory.FindSubmatch(status)
	if found == nil {
		rig.Check(fmt.Errorf("%s in %s has died", p.name, p.dir))
	}
	return rig.Must(strconv.ParseFloat(string(found[1]), 64)) * 1024 / 1e6
}

func (p *process) descriptors() float64 {
	return float64(len(rig.Must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.cmd.Process.Pid)))))
}
