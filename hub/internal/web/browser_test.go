package web_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/hub/internal/web"
	"github.com/shout/shout/internal/chromium"
	"github.com/shout/shout/internal/natstest"
)

// All tests share one browser, which the first of them starts.
var (
	browser      context.Context
	startBrowser = sync.OnceValue(func() (err error) {
		browser, err = chromium.Start(context.Background())
		return err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if browser != nil {
		_ = chromedp.Cancel(browser)
	}
}

// A tab is a browser tab with storage of its own. Its test fails if the page
// throws, or tries anything that its security policy forbids.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) *tab {
	err := startBrowser()
	if errors.Is(err, chromium.ErrNotFound) && os.Getenv("SHOUT_TEST_BROWSER") != "required" {
		t.Skipf("the page is not tested: %v", err)
	}
	require.NoError(t, err)
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	require.NoError(t, chromedp.Do(ctx))
	b := &tab{t, ctx}

	var watcher sync.WaitGroup
	messages := chromedp.Console(ctx)
	watcher.Go(func() {
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Source == "security" || m.Source == "javascript") {
				t.Errorf("the page said: %v", m)
			}
		}
	})
	t.Cleanup(func() {
		if t.Failed() {
			if picture, err := chromedp.Run(ctx, chromedp.CaptureScreenshot()); err == nil {
				_ = os.WriteFile(filepath.Join(t.ArtifactDir(), "page.png"), picture, 0o600)
			}
		}
		closeTab()
		watcher.Wait()
	})
	return b
}

// open shows a view of the site, by way of its link.
func (s *site) open(view string) *tab {
	b := newTab(s.t)
	b.do(chromedp.Navigate(s.url + "/?" + view + web.Link("", token)[1:]))
	b.await(".connection.connected")
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, natstest.Patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

// script formats JavaScript, in which each %s stands for an argument as JSON.
func script(format string, args ...any) string {
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	return fmt.Sprintf(format, args...)
}

func evaluate[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script(format, args...), chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
	return value
}

// expect waits until an expression has a value.
func expect[T any](b *tab, want T, format string, args ...any) {
	b.t.Helper()
	expression := script(format, args...)
	var (
		got T
		err error
	)
	for deadline := time.Now().Add(natstest.Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if got, err = chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise)); err == nil && assert.ObjectsAreEqual(want, got) {
			return
		}
	}
	require.NoError(b.t, err, expression)
	require.Equal(b.t, want, got, expression)
}

func (b *tab) await(selector string) {
	b.t.Helper()
	expect(b, true, `document.querySelector(%s)?.checkVisibility() ?? false`, selector)
}

func (b *tab) awaitNo(selector string) {
	b.t.Helper()
	expect(b, true, `!document.querySelector(%s)?.checkVisibility()`, selector)
}

// see waits until an element holds a text.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	expect(b, text, `((all, text) => all.includes(text) ? text : all)(
		[...document.querySelectorAll(%s)].map((e) => e.textContent.replace(/\s+/g, ' ')).join('\n'), %s)`, selector, text)
}

// seeRows waits until the list shows just these messages.
func (b *tab) seeRows(messages ...string) {
	b.t.Helper()
	expect(b, messages, `[...document.querySelectorAll('.row .message')].map((e) => e.textContent)`)
}

func (b *tab) seeInAddress(key, value string) {
	b.t.Helper()
	expect(b, value, `new URLSearchParams(location.search).get(%s) ?? ''`, key)
}

// click presses the mouse on the first such element that holds a text.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	expect(b, true, `(window.target = [...document.querySelectorAll(%s)].find((e) => e.textContent.includes(%s) && e.checkVisibility())) !== undefined`, selector, text)
	at := evaluate[[2]float64](b, `(target.scrollIntoView({block: 'nearest'}), (r => [r.x + r.width / 2, r.y + r.height / 2])(target.getBoundingClientRect()))`)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// enter types a text over what a field holds, and presses Enter.
func (b *tab) enter(selector, text string) {
	b.t.Helper()
	b.click(selector, "")
	evaluate[chromedp.Void](b, `document.activeElement.select()`)
	b.press(text + "\r")
}
