// Package chromium starts the headless browser in which the web page is tested and timed.
package chromium

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/chromedp/chromedp"
)

// ErrNotFound means that there is no browser to start.
var ErrNotFound = errors.New("no Chromium or Chrome on PATH")

// Start returns the chromedp context of a new browser, which talks to nobody
// of its own accord. End it with [chromedp.Cancel].
func Start(ctx context.Context) (context.Context, error) {
	path := find()
	if path == "" {
		return nil, ErrNotFound
	}
	browser, _ := chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1440, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it does not start as root with one
	))
	return browser, chromedp.Do(browser)
}

func find() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}
