//go:build !shout_noembed

package sink_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
)

// A sink of one's own gets the problems of every local program. Here the
// program is the same process, and a directory keeps others out.
func ExampleSubscribeLocal() {
	dir, err := os.MkdirTemp("", "shout")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	printer := sink.Func(func(_ context.Context, events []event.Event) error {
		for _, e := range events {
			fmt.Println(e.Service, e.Type, e.Message, e.Fields)
		}
		return nil
	})
	sub, err := sink.SubscribeLocal(printer, event.Filter{Types: event.Problems}, sink.WithDir(dir))
	if err != nil {
		log.Fatal(err)
	}
	defer sub.Close()

	h := shout.NewHandler(shout.WithURL(""), shout.WithDir(dir), shout.WithService("shop"), shout.WithConsole(shout.ConsoleOff))
	defer h.Close()
	logger := slog.New(h)
	logger.Info("order placed")
	logger.Warn("stock is low", "left", 2)
	// Output: shop warn stock is low {"left":2}
}
