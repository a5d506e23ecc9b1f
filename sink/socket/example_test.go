package socket_test

import (
	"log"
	"log/slog"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/socket"
)

// JSON lines to a local collector.
func Example() {
	s, err := socket.New("tcp://localhost:5170")
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	h := shout.NewHandler()
	defer h.Close()
	if _, err := h.Subscribe(s, event.Filter{}); err != nil {
		log.Fatal(err)
	}
	slog.New(h).Error("payment failed", "order", 7)
}
