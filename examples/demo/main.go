// Demo starts a hub and a few simulated services, and prints the link to the
// hub's page. It uses free ports and a temporary directory, which it removes.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/hub"
	"github.com/shout/shout/sink"
)

//go:embed hub.yaml
var settings string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "shout-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "hub.yaml")
	if err := os.WriteFile(file, []byte(strings.ReplaceAll(settings, "DIR", dir)), 0o600); err != nil {
		return err
	}
	h, err := hub.Start(ctx, hub.WithDir(dir), hub.WithFile(file), hub.WithListen("127.0.0.1:0"), hub.WithNATS("127.0.0.1:0"),
		hub.WithSink("pager", openPager), hub.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return err
	}
	defer h.Close()

	// Each handler stands for a process of its own.
	var handlers []*shout.Handler
	service := func(name, host string) *slog.Logger {
		handler := shout.NewHandler(shout.WithURL(h.NATSURL()), shout.WithDir(dir), shout.WithConsole(shout.ConsoleOff),
			shout.WithRemoteLevels(), shout.WithService(name), shout.WithHost(host), shout.WithPID(2140+317*len(handlers)))
		handlers = append(handlers, handler)
		return slog.New(handler)
	}
	s := &shop{
		gateways: []*slog.Logger{service("gateway", "edge-1"), service("gateway", "edge-2")},
		checkout: service("checkout", "app-1"), payments: service("payments", "app-2"), inventory: service("inventory", "app-1"),
	}
	worker := service("worker", "batch-1")

	var work sync.WaitGroup
	work.Go(func() { s.trade(ctx, 20*time.Minute) })
	for _, c := range chores {
		work.Go(func() { c.repeat(ctx, worker) })
	}
	fmt.Fprintf(out, "A made-up shop is logging to a hub. Open\n\n\t%s\n\nPress Ctrl-C to stop.\n", h.Link())
	work.Wait()
	for _, handler := range handlers {
		err = errors.Join(err, handler.Close())
	}
	return err
}

// openPager returns a sink that is down for twenty seconds of each minute, so
// that a route can be seen to fall behind and catch up.
func openPager(struct{}) (sink.Sink, error) {
	return sink.Func(func(context.Context, []event.Event) error {
		if time.Now().Second() < 20 {
			return errors.New("the pager service answered 503 Service Unavailable")
		}
		return nil
	}), nil
}
