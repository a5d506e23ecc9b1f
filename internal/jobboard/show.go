package jobboard

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/term"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/glob"
	"github.com/shout/shout/job"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/text"
)

const frameInterval = 200 * time.Millisecond

// A View shows jobs: as bars in a terminal, and elsewhere as a line for each
// job that is known at the start and then one for each change.
type View struct {
	Conn   *nats.Conn // nil for the local programs
	Prefix string
	Names  glob.Patterns
	Since  time.Time
	Once   bool // show the jobs as they stand, and return
	JSON   bool
	Color  text.Color
	Out    io.Writer
	Status io.Writer

	tracker Tracker
	out     *bufio.Writer            // the tracker's until it is done with history
	changes atomic.Pointer[chan Row] // set once they are printed
}

// Show runs until ctx ends or Out fails.
func (v *View) Show(ctx context.Context) error {
	terminal, _ := v.Out.(*os.File)
	draws := terminal != nil && !v.Once && !v.JSON && term.IsTerminal(int(terminal.Fd())) && os.Getenv("TERM") != "dumb"
	if !draws {
		v.out = bufio.NewWriter(v.Out)
		v.tracker.onEvict = v.write // history may have more jobs than the tracker keeps
	}
	ctx, cancel := context.WithCancel(ctx)
	sub, err := v.subscribe(ctx)
	if err != nil {
		cancel()
		return err
	}
	defer sub.Close()
	defer cancel()
	if err := sub.Flush(ctx); err != nil {
		return err
	}
	if draws {
		return v.draw(ctx, sub, terminal)
	}
	return v.print(ctx, sub)
}

func (v *View) subscribe(ctx context.Context) (*sink.Subscription, error) {
	feed := sink.Func(func(_ context.Context, events []event.Event) error {
		for i := range events {
			row, changed := v.tracker.Add(&events[i])
			if changes := v.changes.Load(); changed && changes != nil {
				select {
				case *changes <- row:
				case <-ctx.Done():
				}
			}
		}
		return nil
	})
	live := []sink.Option{sink.WithPrefix(v.Prefix), sink.WithMatch(v.match)}
	if v.Conn == nil {
		watch := sink.WithLinkHandler(func(link sink.Link) {
			v.tracker.setLinked(link.Run, true)
			go func() {
				<-link.Done
				v.tracker.setLinked(link.Run, false)
			}()
		})
		return sink.SubscribeLocal(feed, Filter(), append(live, sink.WithSince(v.Since), watch)...)
	}
	sub, err := sink.Subscribe(v.Conn, feed, Filter(), append(live, sink.WithSince(v.Since))...)
	if !errors.Is(err, sink.ErrNoStream) || v.Once {
		return sub, err
	}
	fmt.Fprintln(v.Status, "No stream keeps events here, so a job shows from its next report.")
	return sink.Subscribe(v.Conn, feed, Filter(), live...)
}

func (v *View) match(e *event.Event) bool {
	if len(v.Names) == 0 || e.Type == event.Meta {
		return true
	}
	u, _ := job.UpdateOf(e)
	return v.Names.Match(u.Name)
}

// draw keeps a frame up to date where the cursor is, and leaves the last one.
func (v *View) draw(ctx context.Context, sub *sink.Subscription, terminal *os.File) error {
	ticker := time.NewTicker(frameInterval)
	defer ticker.Stop()
	color := v.Color.Enabled(terminal)
	var shown []string
	for {
		width, height, err := term.GetSize(int(terminal.Fd()))
		if err != nil || width == 0 || height == 0 {
			width, height = 80, 24
		}
		if lines := frame(v.tracker.Rows(time.Now()), v.tracker.Totals(), width, height-1, color); !slices.Equal(lines, shown) {
			// Wrapping is off while the frame is written: a line of wide
			// characters would otherwise take two, and spoil the count.
			b := bytes.NewBufferString("\x1b[?7l\r" + strings.Repeat("\x1b[A", len(shown)))
			for _, line := range lines {
				b.WriteString("\x1b[K" + line + "\n")
			}
			b.WriteString("\x1b[J\x1b[?7h")
			if _, err := b.WriteTo(terminal); err != nil {
				return err
			}
			shown = lines
		}
		select {
		case <-ctx.Done():
			return nil
		case <-sub.Done():
			return sub.Err()
		case <-ticker.C:
		}
	}
}

func (v *View) write(r Row) {
	if v.JSON {
		_, _ = v.out.WriteString(r.jsonLine()) // Flush reports a failure
	} else {
		_, _ = v.out.WriteString(r.Line() + "\n")
	}
}

func (v *View) print(ctx context.Context, sub *sink.Subscription) error {
	changes := make(chan Row, 1024)
	v.tracker.mu.Lock()
	v.tracker.onEvict = nil
	v.changes.Store(&changes)
	v.tracker.mu.Unlock()
	// No event tells that a job is lost, so the rows are searched for that.
	var lost map[string]bool
	review := func(all bool) (jobs int) {
		before := lost
		lost = map[string]bool{}
		rows := v.tracker.Rows(time.Now())
		slices.SortStableFunc(rows, func(a, b Row) int { return a.Updated.Compare(b.Updated) })
		for _, r := range rows {
			if r.State == Lost {
				lost[r.ID] = true
			}
			if all || lost[r.ID] && !before[r.ID] {
				v.write(r)
			}
		}
		return len(rows)
	}
	if jobs := review(true); v.Once && jobs == 0 {
		fmt.Fprintf(v.Status, "No job has reported since %s.\n", v.Since.Local().Format(time.DateTime))
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		if len(changes) == 0 || v.Once {
			if err := v.out.Flush(); err != nil || v.Once {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return v.out.Flush()
		case <-sub.Done():
			return errors.Join(sub.Err(), v.out.Flush())
		case r := <-changes:
			v.write(r)
		case <-ticker.C:
			review(false)
		}
	}
}
