package child

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/shout/shout/event"
)

// endComponent is the component of the event that says how the program ended.
const endComponent = "exit"

// An ending is how a program ended.
type ending struct {
	program string // without its arguments, which may hold secrets
	status  syscall.WaitStatus
	took    time.Duration
	asked   map[os.Signal]bool // the signals that it got through us
}

// signalBase is what shells add to the number of the signal that ended a program.
const signalBase = 128

func (e ending) code() int {
	if e.status.Signaled() {
		return signalBase + int(e.status.Signal())
	}
	return e.status.ExitStatus()
}

// event is fatal, unless the program only stopped as it was asked to.
func (e ending) event() event.Event {
	t, message := event.Fatal, fmt.Sprintf("%s exited with status %d", e.program, e.code())
	var name event.Value
	if e.status.Signaled() {
		name = event.String(signalName(e.status.Signal()))
		message = fmt.Sprintf("%s was ended by %s", e.program, name.Text())
	}
	switch signal := syscall.Signal(e.code() - signalBase); signal {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE:
		if e.asked[signal] {
			t = event.Warn
		}
	}
	return event.Event{Type: t, Level: t.Level(), Component: endComponent, Message: message, Fields: event.Object(
		event.Member{Key: "status", Value: event.Value(strconv.Itoa(e.code()))},
		event.Member{Key: "signal", Value: name},
		event.Member{Key: "took", Value: event.String(e.took.Round(time.Millisecond).String())},
	)}
}

func startFailure(program string, err error) event.Event {
	return event.Event{
		Type: event.Fatal, Level: event.LevelFatal, Component: endComponent,
		Message: program + " did not start", Fields: event.Object(event.Member{Key: "error", Value: event.String(err.Error())}),
	}
}
