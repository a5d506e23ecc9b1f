// Web times the hub's page in headless Chromium. The hub, the programs that
// log and the browser share this machine, and talk over loopback.
//
//	go run ./web live      # clicks and memory during a flood
//	go run ./web search    # rows, histogram and cancelling over a long history
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/chromium"
)

var (
	rate   = flag.Int("rate", 50_000, "events a second, for live")
	length = flag.Duration("for", 45*time.Second, "how long live runs")
	stored = flag.Int("events", 10_000_000, "events that search stores first; 0 uses those in -dir")
	dir    = flag.String("dir", "", "keep the hub's data here, not in a temporary directory")
)

func main() {
	flag.Parse()
	measure := map[string]func(context.Context, *hub.Hub, page) error{"live": measureLive, "search": measureSearch}[flag.Arg(0)]
	if measure == nil {
		log.Fatal("say what to measure: live or search")
	}
	if err := run(measure); err != nil {
		log.Fatal(err)
	}
}

func run(measure func(context.Context, *hub.Hub, page) error) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, *length+10*time.Minute)
	defer cancel()
	if *dir == "" {
		if *dir, err = os.MkdirTemp("", "shout-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(*dir)
	}
	h, err := hub.Start(ctx, hub.WithDir(*dir), hub.WithListen("127.0.0.1:0"), hub.WithNATS("127.0.0.1:0"),
		hub.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return err
	}
	defer h.Close()
	browser, err := chromium.Start(ctx)
	if err != nil {
		return err
	}
	return errors.Join(measure(ctx, h, page{browser}), chromedp.Cancel(browser))
}

// A page is the browser's tab.
type page struct{ ctx context.Context }

func (p page) number(expression string) (float64, error) {
	return chromedp.Run(p.ctx, chromedp.Evaluate[float64](expression, chromedp.EvalAwaitPromise))
}

// until runs a statement, and returns the time from start, an expression on the
// page's clock, to the end of the first frame in which a condition holds.
func (p page) until(statement, start, condition string) (time.Duration, error) {
	ms, err := p.number(fmt.Sprintf(`new Promise((resolve) => {
		%s;
		const check = () => requestAnimationFrame(() => setTimeout(() => (%s) ? resolve(performance.now() - %s) : check()));
		check();
	})`, statement, condition, start))
	return time.Duration(ms) * time.Millisecond, err
}

func (p page) open(link string) error {
	if err := chromedp.Do(p.ctx, chromedp.Navigate(link)); err != nil {
		return err
	}
	_, err := p.until("", "0", `document.querySelector('.connection.connected')`)
	return err
}
