package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
)

// loadedRows is the message of each row that the page holds, in sight or not.
const loadedRows = `import('./static/js/app.js').then(({app}) => app.session.rows.items.map((row) => row.message ?? 'notice'))`

// scrollToStart scrolls up until the history ends. The page hears of a scroll in the next frame.
func (b *tab) scrollToStart() {
	b.t.Helper()
	expect(b, true, `(list.scrollTop = 0, new Promise(requestAnimationFrame).then(() => list.textContent.includes('Start of the history')))`)
}

func TestPageShowsHistoryThenLiveEvents(t *testing.T) {
	s := newSite(t)
	s.log(numbered(1, 2)...)
	b := s.open("")
	s.log(numbered(3, 4)...)
	b.seeRows("line 1", "line 2", "line 3", "line 4")
	b.see(".chip.info b", "4")
	b.see(".edge", "Start of the history")
	assert.Empty(t, evaluate[[]string](b, `performance.getEntriesByType('resource').map((e) => e.name).filter((n) => !n.startsWith(origin))`))
}

func TestPageLoadsHistoryOnScrollingBack(t *testing.T) {
	s := newSite(t)
	s.log(numbered(1, 1000)...)
	b := s.open("")
	b.see(".row", "line 1000")
	require.Less(t, len(evaluate[[]string](b, loadedRows)), 1000)

	// The rows in sight stay put while older ones arrive above them.
	evaluate[chromedp.Void](b, `list.scrollTop = 0`)
	b.see(".status", "600 rows")
	b.see(".row", "line 701")
	b.see(".mode", "Paused")
	b.scrollToStart()
	expect(b, messagesOf(numbered(1, 1000)), loadedRows)
}

func TestPageLetsOldRowsGoAndFindsThemAgain(t *testing.T) {
	s := newSite(t)
	s.log(numbered(1, 3000)...)
	b := s.open("")
	b.scrollToStart()
	b.press("G")
	s.log(numbered(3001, 3200)...)
	b.see(".row", "line 3200")
	expect(b, messagesOf(numbered(201, 3200)), loadedRows)
	b.scrollToStart()
	expect(b, messagesOf(numbered(1, 3200)), loadedRows)
}

func TestPagePausesAndResumes(t *testing.T) {
	s := newSite(t)
	s.log(numbered(1, 1)...)
	b := s.open("")
	b.seeRows("line 1")
	b.click("#pause", "Pause")
	s.log(numbered(2, 3)...)
	b.see(".newer", "2 new events")
	b.seeRows("line 1")
	b.click("#pause", "Resume")
	b.seeRows("line 1", "line 2", "line 3")
}

func TestPageSaysWhatItSkippedAndShowsItOnRequest(t *testing.T) {
	s := newSite(t)
	b := s.open("")
	b.see(".empty", "Waiting for the first event")
	s.log(numbered(1, 4000)...)
	b.see(".row", "line 4000")
	b.see(".chip.info b", "4K")
	assert.Less(t, evaluate[int](b, `document.querySelectorAll('.row').length`), 100)

	expect(b, true, `document.querySelector('.skipped') !== null || (list.scrollTop -= 500, false)`)
	b.click(".skipped button", "Show them")
	b.see(".mode", "Fixed range")
	b.await(".row.info")
}

func TestPageKeepsItsFiltersInTheAddress(t *testing.T) {
	s := newSite(t)
	s.log(
		event.Event{Message: "fine", Host: "a", Fields: `{"status":200}`},
		event.Event{Message: "broken", Host: "a", Type: event.Warn, Fields: `{"status":502}`},
		event.Event{Message: "broken elsewhere", Service: "pay", Component: "db", Host: "b", Fields: `{"status":500}`},
		event.Event{Message: "whisper", Type: event.Debug},
	)
	b := s.open("")
	b.enter("#where", "status >= 500")
	b.seeRows("broken", "broken elsewhere")
	b.enter("#service", "!pay")
	b.seeRows("broken")
	b.click("#as-command", "")
	b.see("#command pre", `shout-tail -url nats://hub:4222 -service '!pay' -where 'status >= 500'`)

	b.do(chromedp.Reload())
	b.seeRows("broken")
	evaluate[chromedp.Void](b, `history.back()`)
	b.seeRows("broken", "broken elsewhere")
	for field, text := range map[string]string{"#component": "d*", "#host": "b", "#grep": "(?i)ELSE"} {
		b.click("#clear", "")
		b.seeRows("fine", "broken", "broken elsewhere")
		b.enter(field, text)
		b.seeRows("broken elsewhere")
	}
	b.click("#clear", "")
	b.seeRows("fine", "broken", "broken elsewhere")
	b.click(".chip.debug", "")
	b.seeRows("fine", "broken", "broken elsewhere", "whisper")
	b.seeInAddress("types", "all")
	b.enter("#grep", "isp")
	b.see(".row mark", "isp")
	b.enter("#grep", "nothing like it")
	b.see(".empty", "No events match")
}

func TestPageShowsWhereAnExpressionIsWrong(t *testing.T) {
	b := newSite(t).open("where=" + url.QueryEscape("é = 1"))
	b.see(".problem", "use ==")
	expect(b, "=", `document.querySelector('.problem mark').textContent`)
	b.click(".empty button", "Clear where")
	b.see(".mode", "Live")
}

func TestPagePicksATimeRange(t *testing.T) {
	s, now := newSite(t), time.Now()
	s.log(
		event.Event{Message: "early", Time: now.Add(-13 * time.Minute)},
		event.Event{Message: "middle", Time: now.Add(-450 * time.Second)},
		event.Event{Message: "late", Time: now.Add(-time.Minute)},
	)
	b := s.open("")
	b.see(".chip.info b", "3")
	plot := evaluate[struct{ X, Y, Width float64 }](b, `document.querySelector('.plot').getBoundingClientRect().toJSON()`)
	b.do(chromedp.DragAndDropXY(plot.X+plot.Width*0.7, plot.Y+20, plot.X+plot.Width*0.3, plot.Y+20, 3))
	b.seeRows("middle")
	b.see(".mode", "Fixed range")

	b.click("#range-button", "")
	b.click("#range button", "Last 5 minutes")
	b.seeRows("late")
	b.seeInAddress("since", "5m")

	b.click(".zone", "Local time")
	b.click("#range-button", "")
	evaluate[chromedp.Void](b, `range.querySelector('[name=since]').value = ''; range.querySelector('[name=until]').value = %s`,
		now.Add(-10*time.Minute).UTC().Format("2006-01-02T15:04:05"))
	b.click("#range button", "Apply")
	b.seeRows("early")
}

func TestPageFiltersByAClickedValue(t *testing.T) {
	s := newSite(t)
	s.log(
		event.Event{Message: "this", Service: "a,b*", Fields: `{"id":9007199254740993,"big":18446744073709551615,"a b":{"type":"say \"hi\"\\\u0007"},"not":true}`},
		event.Event{Message: "that", Fields: `{"id":9007199254740992,"big":18446744073709551614,"a b":{"type":"other"},"not":false}`},
		event.Event{Message: "bare"},
	)
	b := s.open("")
	pick := func(name, button string, want ...string) {
		b.seeRows("this", "that", "bare")
		b.click(".row", "this")
		b.click(fmt.Sprintf(`.detail [data-name="%s"] %s`, name, button), "")
		b.seeRows(want...)
		b.press("x")
	}
	b.see(".row", "id=9007199254740993 big=18446744073709551615")
	for _, name := range []string{"id", "big", "a b.type", "not", "service"} {
		pick(name, ".value", "this")
	}
	pick("id", ".exclude", "that", "bare")
}

func TestPageShowsAStackAsFrames(t *testing.T) {
	s := newSite(t)
	s.log(event.Event{Message: "boom", Fields: event.Object(event.Member{Key: "stack", Value: event.String(string(debug.Stack()))})})
	b := s.open("")
	b.click(".row", "boom")
	b.see(".frame:not(.library)", "web_test.TestPageShowsAStackAsFrames")
	b.see(".frame:not(.library) .place", "page_test.go:")
	b.see(".frame.library", "testing.tRunner")
}

func TestPageShowsTheLinesAroundARowAndItsTrace(t *testing.T) {
	s := newSite(t)
	s.log(numbered(1, 150)...)
	s.log(
		event.Event{Message: "elsewhere", Service: "pay", TraceID: "abc"},
		event.Event{Message: "just before", Type: event.Debug},
		event.Event{Message: "trouble", Type: event.Warn, TraceID: "abc"},
	)
	s.log(numbered(151, 400)...)
	b := s.open("types=problems")
	b.click(".row", "trouble")
	b.click("#around", "")
	b.see(".row", "just before")
	b.see(".row", "line 151")
	b.see(`.row[aria-selected="true"]`, "trouble")
	assert.NotContains(t, evaluate[[]string](b, loadedRows), "elsewhere")

	b.click("#whole-trace", "")
	b.seeRows("elsewhere", "trouble")
}

func TestPageTreatsEventsAsText(t *testing.T) {
	const markup = `<img src=x><b>bold</b>`
	s, text := newSite(t), event.String(markup)
	b := s.open("")
	s.log(event.Event{
		Type: event.Error, Message: markup + "\u202e\x1b", Service: markup, Component: markup, Host: markup, Source: text,
		Fields: event.Object(event.Member{Key: markup, Value: text}, event.Member{Key: "__proto__", Value: event.String(markup + "\n" + markup)}),
	})
	b.seeRows(markup + `\u202e\u001b`)
	b.click(".row", "bold")
	b.see(".detail .block", markup)
	b.see(".toast", markup)
	assert.Zero(t, evaluate[int](b, `document.querySelectorAll('.split :is(img, b), .toast :is(img, b)').length`))
}

func TestPageWorksByKeyboard(t *testing.T) {
	s := newSite(t)
	s.log(numbered(1, 3)...)
	b := s.open("")
	b.see(".row", "line 3")
	b.press("kkkj")
	b.see(".detail .message", "line 2")
	b.press(kb.Escape)
	b.awaitNo(".detail")
	b.press(" ")
	b.see(".mode", "Live")
	b.press("/")
	b.await("#grep:focus")
	// Unlike a keyboard, the driver types the slash even though its keydown was
	// cancelled, so it lands in the field if that got the focus in between.
	evaluate[chromedp.Void](b, `document.activeElement.select()`)
	b.press("e 1\r" + kb.Escape)
	b.seeRows("line 1")
	b.press("4")
	b.see(".empty", "No jobs")
	b.press("?")
	b.see("#help:popover-open", "Pause or resume")

	const background = `getComputedStyle(document.body).backgroundColor`
	b.press("d")
	expect(b, "rgb(16, 18, 23)", background)
	b.do(chromedp.Reload())
	expect(b, "rgb(16, 18, 23)", background)
}

func TestPageFitsANarrowScreen(t *testing.T) {
	s := newSite(t)
	s.log(numbered(1, 50)...)
	b := s.open("")
	b.do(chromedp.EmulateViewport(360, 700))
	b.awaitNo("#where")
	b.click(".filters button", "Filters")
	b.enter("#where", "n == 7")
	b.seeRows("line 7")
	b.click(".row", "line 7")
	b.await(".detail")
	assert.Empty(t, evaluate[[]string](b, `[...document.querySelectorAll('button, input, a, .row, .detail')]
		.filter((e) => e.getBoundingClientRect().right > innerWidth).map((e) => e.outerHTML)`))
}

func TestPageAsksForTheTokenAndKeepsItOutOfTheAddress(t *testing.T) {
	s, b := newSite(t), newTab(t)
	s.log(numbered(1, 2)...)
	b.do(chromedp.Navigate(s.url + "/?grep=2"))
	b.see(".gate", "needs the hub’s token")
	b.enter(".gate input", "wrong")
	b.see(".gate", "refused")
	b.enter(".gate input", token)
	b.seeRows("line 2")

	b = s.open("grep=1")
	assert.Equal(t, s.url+"/?grep=1", evaluate[string](b, `location.href`))
	b.do(chromedp.Reload())
	b.seeRows("line 1")
}

func TestPageCatchesUpAfterAnOutage(t *testing.T) {
	s := newSite(t)
	s.log(numbered(1, 1)...)
	b := s.open("")
	b.seeRows("line 1")
	s.stop()
	b.see(".banner", "the hub is stopping")
	b.see(".mode", "Not live")
	s.log(numbered(2, 2)...)
	b.seeRows("line 1")
	s.start()
	b.seeRows("line 1", "line 2")
	b.awaitNo(".banner")
}

func TestPageWorksWithoutHistory(t *testing.T) {
	s := newSiteOn(t, natstest.Run(t))
	b := s.open("")
	// With no stream, only what is sent after the feed has opened can arrive.
	require.Eventually(t, func() bool {
		s.log(numbered(1, 1)...)
		return len(evaluate[[]string](b, loadedRows)) > 0
	}, natstest.Patience, 50*time.Millisecond)
	b.see(".edge", "keeps no history")
}

// A stalledWriter sends the first stretch of an answer, and then waits until the client goes.
type stalledWriter struct {
	http.ResponseWriter
	request   *http.Request
	cancelled chan<- struct{}
}

func (w stalledWriter) Flush() {
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	<-w.request.Context().Done()
	select {
	case w.cancelled <- struct{}{}:
	default:
	}
}

func TestPageShowsASearchsProgressAndCancelsIt(t *testing.T) {
	s, cancelled := newSite(t), make(chan struct{}, 1)
	for _, e := range numbered(1, 512) {
		s.log(e)
	}
	s.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
		if r.URL.Path == "/api/events" {
			return stalledWriter{w, r, cancelled}
		}
		return w
	}))
	b := s.open("where=n==1")
	b.see("#search", "25%")
	b.click("#search button", "Cancel")
	b.see(".empty", "The search stopped early")
	select {
	case <-cancelled:
	case <-time.After(natstest.Patience):
		t.Fatal("the hub went on searching")
	}

	s.intercept.Store(nil)
	b.click(".empty button", "Go on")
	b.seeRows("line 1")
}

func TestPageAlertsOfErrorsWhateverItShows(t *testing.T) {
	s := newSite(t)
	b := s.open("service=other")
	// A headless browser has no desktop, and always has the focus.
	evaluate[chromedp.Void](b, `document.hasFocus = () => false; window.notified = [];
		window.Notification = class {
			static permission = 'default';
			static async requestPermission() { return this.permission = 'granted'; }
			constructor(title, {body}) { notified.push(title + ' ' + body); }
		}`)
	s.log(event.Event{Type: event.Error, Message: "first"})
	b.see(".toast", "first")

	b.click(`[popovertarget="alerts"]`, "")
	b.click(`[aria-label="Desktop notifications"]`, "")
	b.await(`[aria-label="Desktop notifications"][aria-checked="true"]`)
	s.log(event.Event{Type: event.Fatal, Message: "second"})
	expect(b, []string{"shop: fatal second"}, `notified`)
	b.click(".toast .body", "second")
	b.seeRows("first", "second")
}
