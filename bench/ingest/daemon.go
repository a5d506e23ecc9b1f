//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience bounds every wait for a daemon.
const patience = 30 * time.Second

// A daemon is a process that takes lines at addr.
type daemon struct {
	*exec.Cmd
	addr string
	log  bytes.Buffer
}

func freeAddr() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// start writes the settings, in which ADDR, PORT and DIR are replaced, and runs
// the command with their path after it until it listens.
func start(dir, settings string, command ...string) (*daemon, error) {
	addr, err := freeAddr()
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(addr)
	path := filepath.Join(dir, "settings")
	if err := os.WriteFile(path, []byte(strings.NewReplacer("ADDR", addr, "PORT", port, "DIR", dir).Replace(settings)), 0o600); err != nil {
		return nil, err
	}
	d := &daemon{Cmd: exec.Command(command[0], append(command[1:], path)...), addr: addr}
	d.Env, d.Stderr = append(os.Environ(), "SHOUT_URL=", "SHOUT_DIR="+dir), &d.log
	d.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := d.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if c, err := net.Dial("tcp", addr); err == nil {
			return d, c.Close()
		}
	}
	d.stop()
	return nil, fmt.Errorf("%s does not listen:\n%s", command[0], &d.log)
}

// stop returns the processor time that the daemon has used.
func (d *daemon) stop() time.Duration {
	_ = d.Process.Kill()
	_ = d.Wait()
	return d.ProcessState.UserTime() + d.ProcessState.SystemTime()
}

// residentMiB returns the daemon's resident memory.
func (d *daemon) residentMiB() (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmRSS:")
	kib, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	n, parseErr := strconv.Atoi(kib)
	return n >> 10, errors.Join(err, parseErr)
}

// startHub runs a hub that has its defaults but for more, and one sink.
func startHub(dir, more, sink string) (*daemon, error) {
	return start(dir, `
nats: 127.0.0.1:0
listen: ADDR
`+more+`
routes:
  - name: all
    sinks:
      - `+sink+"\n", *shout, "serve", "-config")
}

// startRsyslog runs rsyslogd with its fastest TCP input, large batches and a
// buffered file, and with no limit that would drop lines.
func startRsyslog(dir string) (*daemon, error) {
	return start(dir, `
global(workDirectory="DIR" parser.escapeControlCharactersOnReceive="off")
module(load="imptcp")
module(load="mmjsonparse")
template(name="json" type="string" string="%$!%\n")
ruleset(name="all" queue.type="FixedArray" queue.size="200000" queue.dequeueBatchSize="4096"
        queue.workerThreads="2" queue.workerThreadMinimumMessages="4096" queue.timeoutEnqueue="60000") {
	action(type="mmjsonparse" cookie="" useRawMsg="on")
	action(type="omfile" file="DIR/out.log" template="json" ioBufferSize="256k")
}
input(type="imptcp" address="127.0.0.1" port="PORT" ruleset="all")
`, *rsyslogd, "-n", "-iNONE", "-f")
}
