// Package child is the work of "shout run": it runs a program, and publishes
// its output and how it ended.
package child

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/shipped"
)

// Options say what to run, and what to do with its lines.
type Options struct {
	Command []string
	Env     []string // added to this process's
	// Service is that of every event. Component is for lines that name none;
	// blank means "stdout" or "stderr".
	Service, Component string
	Location           *time.Location // of times that name no zone
	Secrets            []string       // the fields to mask
	Settings           conn.Settings

	Stdout, Stderr io.Writer
}

// Run runs the program to its end, and returns its status as a shell would.
// It has an error only if the program did not start. Trouble with the bus is
// told on stderr, and changes nothing for the program.
func Run(o Options) (status int, err error) {
	relay, err := openRelay(o)
	if err != nil {
		return 1, err
	}
	defer relay.close()

	cmd := exec.Command(o.Command[0], o.Command[1:]...)
	mark := shipped.NewMark()
	stdout, outErr := newOutput("stdout", o.Stdout, mark)
	stderr, errErr := newOutput("stderr", o.Stderr, mark)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, stdout.inlet, stderr.inlet
	cmd.Env = slices.Concat(os.Environ(), o.Env, []string{mark.Variable(relay.destination, stdout.inlet, stderr.inlet)})
	signals := make(chan os.Signal, 16)
	for _, s := range relayed {
		if !signal.Ignored(s) { // as under nohup, which the program is to inherit
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	if err = cmp.Or(outErr, errErr); err == nil {
		err = cmd.Start()
	}
	for _, out := range []*output{stdout, stderr} {
		out.inlet.Close()
		defer out.pipe.Close()
	}
	if err != nil {
		relay.send(startFailure(o.Command[0], err))
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
			return 127, err
		}
		return 126, err
	}

	relay.origin.PID = cmd.Process.Pid
	var readers sync.WaitGroup
	readers.Go(func() { relay.publishLines(stdout) })
	readers.Go(func() { relay.publishLines(stderr) })
	end := ending{program: o.Command[0], asked: await(cmd, signals), took: time.Since(relay.started)}
	stdout.noteEnd()
	stderr.noteEnd()
	readers.Wait()

	end.asked[syscall.SIGPIPE] = stdout.broken.Load() || stderr.broken.Load()
	end.status = cmd.ProcessState.Sys().(syscall.WaitStatus)
	if end.code() != 0 {
		relay.send(end.event())
	}
	relay.salvage()
	return end.code(), nil
}

// await passes signals on until the program has ended, and returns those that came.
func await(cmd *exec.Cmd, signals <-chan os.Signal) map[os.Signal]bool {
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	came := make(map[os.Signal]bool)
	for {
		select {
		case s := <-signals:
			if came[s] = true; needsRelay(s) {
				_ = cmd.Process.Signal(s) // it may have just ended
			}
		case err := <-ended:
			if err != nil {
				select {
				case s := <-signals: // a terminal's, which reached the program first
					came[s] = true
				case <-time.After(20 * time.Millisecond):
				}
			}
			return came
		}
	}
}
