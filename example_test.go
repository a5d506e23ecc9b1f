//go:build !shout_noembed

package shout_test

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
)

// printer is a sink that prints each event's subject, message and fields.
var printer = sink.Func(func(_ context.Context, events []event.Event) error {
	for _, e := range events {
		fmt.Println(e.Subject("shout"), e.Message, e.Fields)
	}
	return nil
})

func ExampleInstall() {
	defer shout.Install().Close()
	slog.Info("Hello, world!", "answer", 42)
}

func ExampleWithSink() {
	h := shout.NewHandler(shout.WithService("shop"), shout.WithSink(printer))
	defer h.Close()

	slog.New(h).Info("signed in", "component", "auth", "user", 7, "password", "hunter2")
	// Output: shout.info.shop.auth signed in {"user":7,"password":"[REDACTED]"}
}

func ExampleHandler_Subscribe() {
	h := shout.NewHandler(shout.WithService("shop"), shout.WithConsole(shout.ConsoleOff))
	defer h.Close()
	if _, err := h.Subscribe(printer, event.Filter{Types: event.Problems}); err != nil {
		panic(err)
	}

	db := slog.New(h).With("component", "db")
	db.Info("connected")
	db.Warn("slow query", "rows", 12000)
	// Output: shout.warn.shop.db slow query {"rows":12000}
}

func ExampleHoldDebug() {
	h := shout.NewHandler(shout.WithService("shop"), shout.WithSink(printer))
	defer h.Close()
	log := slog.New(h).With("component", "api")

	for request := range 2 {
		ctx := shout.HoldDebug(shout.With(context.Background(), "request", request))
		log.DebugContext(ctx, "parsed")
		if request == 1 {
			log.ErrorContext(ctx, "failed")
		}
	}
	// Output:
	// shout.debug.shop.api parsed {"request":1}
	// shout.error.shop.api failed {"request":1}
}
