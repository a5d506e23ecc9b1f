package otlp_test

import (
	"log"
	"log/slog"
	"os"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/otlp"
)

// Events to Loki's OTLP endpoint.
func Example() {
	s, err := otlp.New("http://localhost:3100/otlp/v1/logs", otlp.WithHeader("X-Scope-OrgID", os.Getenv("TENANT")))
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
