package webhook_test

import (
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/webhook"
)

// A Slack message a minute, while there are problems.
func Example() {
	s, err := webhook.New(os.Getenv("SLACK_WEBHOOK"), webhook.WithInterval(time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	h := shout.NewHandler()
	defer h.Close()
	if _, err := h.Subscribe(s, event.Filter{Types: event.Problems}); err != nil {
		log.Fatal(err)
	}
	slog.New(h).Error("payment failed", "order", 7)
}
