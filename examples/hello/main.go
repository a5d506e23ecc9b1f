// Hello sends a few events through the embedded NATS server to a subscribed sink.
package main

import (
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/text"
)

// A Greeter greets. In package main, a method's type is its events' component.
type Greeter struct{}

func (Greeter) greet(name string) {
	slog.Info("Hello, " + name + "!")
	slog.Warn("that took a while", "took", 1500*time.Millisecond)
}

func main() {
	// With the console off, a line can only show by way of the bus.
	h := shout.Install(shout.WithURL(""), shout.WithConsole(shout.ConsoleOff))
	if _, err := h.Subscribe(text.New(os.Stdout), event.Filter{Types: event.Common}); err != nil {
		log.Fatal(err)
	}

	Greeter{}.greet("world")
	slog.Error("nobody answered", "component", "door", "err", errors.New("timed out"), "password", "hunter2")

	if err := h.Close(); err != nil {
		os.Exit(1) // Close has said why
	}
	fmt.Printf("%d events went through the embedded NATS server to a subscribed sink.\n", h.Stats().Delivered)
}
