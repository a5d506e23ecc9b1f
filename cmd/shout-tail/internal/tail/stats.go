package tail

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/shout/shout/cmd/shout-tail/internal/tally"
)

// How often live statistics are shown: in place, and one after the other.
const (
	redrawEvery = time.Second
	repeatEvery = 2 * time.Second
)

// showStats counts events in place of printing them. It shows the counts as
// they grow when following, and once at the end.
func (t *tail) showStats(ctx context.Context) error {
	counts := tally.New(t.wantsHistory() || len(t.Files) > 0)
	done := make(chan error, 1)
	go func() { done <- t.read(ctx, counts) }()

	inPlace := t.Follow && !t.Format.json && term.IsTerminal(int(t.Stdout.Fd()))
	report, ticks := counts.Whole, (<-chan time.Time)(nil)
	if inPlace {
		report, ticks = counts.Live, time.Tick(redrawEvery)
	} else if t.Follow {
		report, ticks = counts.Live, time.Tick(repeatEvery)
	}
	for {
		select {
		case <-ticks:
			if err := t.showReport(report(), inPlace, "\n"); err != nil {
				t.stop(err)
			}
		case err := <-done:
			final := report()
			if errors.Is(err, errFinished) {
				err = nil
			} else if err != nil && final.Total == 0 {
				return err
			}
			return errors.Join(err, t.showReport(final, inPlace, ""))
		}
	}
}

func (t *tail) showReport(r tally.Report, inPlace bool, after string) error {
	switch {
	case t.Format.json:
		return json.NewEncoder(t.Stdout).Encode(r)
	case inPlace:
		_, height, _ := term.GetSize(int(t.Stdout.Fd()))
		return t.screen.draw(r.Table(max(height-1, 0)))
	}
	_, err := fmt.Fprint(t.Stdout, strings.Join(r.Table(0), "\n"), "\n", after)
	return err
}
