package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/heapprofiler"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/shout/shout/hub"
)

const heapSamples = 6

// measureLive floods the page, opens a row every second or so, and samples the page's heap.
func measureLive(ctx context.Context, h *hub.Hub, p page) error {
	if err := p.open(h.Link()); err != nil {
		return err
	}
	var (
		t       = newTraffic(h)
		started = time.Now()
		flood   sync.WaitGroup
		clicks  []time.Duration
	)
	defer t.handler.Close()
	ctx, stop := context.WithCancel(ctx)
	defer flood.Wait()
	defer stop()
	flood.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			t.sendUpTo(ctx, int(time.Since(started).Seconds()*float64(*rate)))
		}
	})

	for sample := range time.Duration(heapSamples) {
		for time.Since(started) < *length*(sample+1)/heapSamples {
			time.Sleep(500 * time.Millisecond)
			took, err := p.clickRow()
			if err != nil {
				return err
			}
			clicks = append(clicks, took)
		}
		megabytes, err := p.heap()
		if err != nil {
			return err
		}
		fmt.Printf("after %2.0f s: heap %.1f MB\n", time.Since(started).Seconds(), megabytes)
	}
	stop()
	flood.Wait()
	elapsed := time.Since(started)

	time.Sleep(time.Second)
	counted, err := p.number(countedEvents)
	slices.Sort(clicks)
	fmt.Printf("%d events, %.0f a second; the page counted %.0f\n", t.sent, float64(t.sent)/elapsed.Seconds(), counted)
	fmt.Printf("%d clicks, from the press to the painted row: median %v, worst %v\n", len(clicks), clicks[len(clicks)/2], slices.Max(clicks))
	return err
}

// countedEvents is the sum of the page's histogram.
const countedEvents = `import('./static/js/app.js').then(({app: {session}}) => session.tally.buckets(session.window.from, session.window.to)
	.flatMap((bucket) => Object.values(bucket.counts)).reduce((a, b) => a + b, 0))`

// clickRow times the opening of a row while the list moves, and lets it move again.
func (p page) clickRow() (time.Duration, error) {
	_, err := p.number(`window.opened = new Promise((resolve) => addEventListener('pointerdown', (press) => addEventListener('click', () =>
		requestAnimationFrame(() => setTimeout(() => resolve(document.querySelector('.detail') ? performance.now() - press.timeStamp : -1))),
		{once: true}), {once: true, capture: true})), 0`)
	if err == nil {
		err = chromedp.Do(p.ctx, chromedp.MouseClickXY(300, 400))
	}
	if err != nil {
		return 0, err
	}
	ms, err := p.number(`opened`)
	if err == nil {
		err = chromedp.Do(p.ctx, chromedp.KeyEvent("\x1bG"))
	}
	if err == nil && ms < 0 { // it was a row that tells of skipped events
		return p.clickRow()
	}
	return time.Duration(ms) * time.Millisecond, err
}

// heap returns what the page's scripts and document hold after a collection, in MB.
func (p page) heap() (float64, error) {
	if _, err := chromedp.Call(p.ctx, heapprofiler.CollectGarbage, cdp.Empty{}); err != nil {
		return 0, err
	}
	usage, err := chromedp.Call(p.ctx, runtime.GetHeapUsage, cdp.Empty{})
	return (usage.UsedSize + usage.EmbedderHeapUsedSize + usage.BackingStorageSize) / 1e6, err
}
