package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/shout/shout/hub"
)

// What the page shows, as conditions.
const (
	hasRows     = `document.querySelector('.row .message')`
	hasBars     = `document.querySelector('.plot path[d^=M]')`
	hasProgress = `document.querySelector('#search progress')?.value > 0`
	isCounted   = hasBars + ` && !document.querySelector('#count')`
	isCancelled = `document.querySelector('#search')?.textContent.includes('cancelled')`
)

// measureSearch stores a long history, and times views of it from the moment that they are asked for.
func measureSearch(ctx context.Context, h *hub.Hub, p page) error {
	t, started := newTraffic(h), time.Now()
	t.sendUpTo(ctx, *stored)
	if err := t.handler.Flush(ctx); err != nil {
		return err
	}
	if err := t.handler.Close(); err != nil {
		return err
	}
	fmt.Printf("stored %d events in %.1f s\n", t.sent, time.Since(started).Seconds())
	// The page starts on a range with no events, so that it reads nothing ahead of the clock.
	if err := p.open(strings.Replace(h.Link(), "#", "?since=9999-01-01#", 1)); err != nil {
		return err
	}

	show := func(view string) string {
		return fmt.Sprintf(`window.asked = performance.now(); history.pushState(null, '', %q); dispatchEvent(new PopStateEvent('popstate'))`, "?since=24h&"+view)
	}
	for _, step := range []struct{ name, action, condition string }{
		{"no filter: first rows", show(""), hasRows},
		{"no filter: first bars", "", hasBars},
		{"no filter: whole histogram", "", isCounted},
		{"errors only: first rows", show("types=error"), hasRows},
		{"errors only: whole histogram", "", isCounted},
		{"no filter again: whole histogram", show(""), isCounted},
		{"one event in 10,000 by where: first rows", show("where=n%2510000==0"), hasRows},
		{"text that is nowhere: progress shown", show("grep=nowhere"), hasProgress},
		{"text that is nowhere: cancelled", `window.asked = performance.now(); document.querySelector('#search button').click()`, isCancelled},
		{"the oldest event by where: found", show("where=n==0"), hasRows},
	} {
		took, err := p.until(step.action, "asked", step.condition)
		if err != nil {
			return err
		}
		counted, err := p.number(countedEvents)
		if err != nil {
			return err
		}
		fmt.Printf("%-42s %8v   (%.0f counted)\n", step.name, took, counted)
	}
	return nil
}
