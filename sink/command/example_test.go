package command_test

import (
	"log"
	"log/slog"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/command"
)

// A desktop notice on errors.
func Example() {
	s, err := command.New([]string{"sh", "-c", `notify-send -- shout "$(head -n 5)"`}, command.WithText())
	if err != nil {
		log.Fatal(err)
	}

	h := shout.NewHandler()
	defer h.Close()
	if _, err := h.Subscribe(s, event.Filter{Types: event.Only(event.Error)}); err != nil {
		log.Fatal(err)
	}
	slog.New(h).Error("payment failed", "order", 7)
}
