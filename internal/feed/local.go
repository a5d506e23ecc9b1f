package feed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/local"
	"github.com/shout/shout/internal/wire"
)

const (
	linkCapacity = 16 << 10
	// programPatience is how long a local program has for each answer.
	programPatience = 5 * time.Second
)

// A LocalConfig says what to read from the local programs.
type LocalConfig struct {
	Dir    dirs.Root
	Prefix string
	Filter event.Filter
	Group  string
	// History puts what the running programs remember before the live messages.
	History bool
	// OnLink is called for each link once it is subscribed.
	OnLink func(local.Link)
}

// A Local is the Source for all programs of this user.
type Local struct {
	config   LocalConfig
	queue    *Queue
	started  time.Time
	follower *local.Follower
	joined   chan struct{} // closed at the end of the history
	pumps    sync.WaitGroup

	mu   sync.Mutex
	taps map[*tap]local.Link
}

// FollowLocal returns once the running programs are subscribed, and their
// history is queued if that is wanted.
func FollowLocal(q *Queue, config LocalConfig) (*Local, error) {
	l := &Local{
		config: config, queue: q, started: time.Now().Truncate(time.Microsecond),
		joined: make(chan struct{}), taps: make(map[*tap]local.Link),
	}
	defer close(l.joined)
	var err error
	if l.follower, err = local.Follow(config.Dir, l.attach); err != nil {
		return nil, err
	}
	if config.History {
		q.Push(Item{Kind: HistoryEnd})
	}
	return l, nil
}

func (l *Local) attach(link local.Link) {
	t, err := openTap(link.Conn, l.config.Filter.Subjects(l.config.Prefix), l.config.Group, linkCapacity)
	if err != nil {
		return // the program has gone
	}
	l.mu.Lock()
	l.taps[t] = link
	l.mu.Unlock()
	l.config.OnLink(link)
	_ = link.Conn.FlushTimeout(programPatience) // a program that does not answer may yet wake up
	if link.Initial && l.config.History {
		l.recall(link, time.Time{})
	}
	l.pumps.Go(func() {
		<-l.joined
		// This reader may have been cut off, or suspended when the program started.
		if !link.Initial && l.config.Group == "" {
			l.recall(link, l.started)
		}
		t.pump(l.queue, link.Done, nil)
		if link.Lost() {
			l.queue.Push(Item{Kind: Overflow})
		}
		close(t.ended)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.taps, t)
	})
}

// recall queues what a program remembers from a time on, packed as one send
// so that it is ordered and matched with the live messages like any other.
func (l *Local) recall(link local.Link, since time.Time) {
	answers, err := askHistory(link.Conn, l.config.Prefix)
	if err != nil {
		if !link.Conn.IsClosed() && !errors.Is(err, nats.ErrNoResponders) {
			l.queue.report(fmt.Errorf("no history from process %d: %w", link.PID, err))
		}
		return
	}
	for _, it := range l.repack(link.Run, answers, since) {
		it.droppable = !link.Initial
		l.queue.Push(it)
	}
}

func askHistory(nc *nats.Conn, prefix string) (answers []*nats.Msg, err error) {
	sub, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	if err := nc.PublishRequest(control.HistorySubject(prefix), sub.Subject, nil); err != nil {
		return nil, err
	}
	for {
		m, err := sub.NextMsg(programPatience)
		if err != nil || len(m.Data) == 0 {
			return answers, err
		}
		answers = append(answers, m)
	}
}

func (l *Local) repack(run string, answers []*nats.Msg, since time.Time) (items []Item) {
	type topic struct {
		eventType          event.Type
		service, component string
	}
	var (
		decoder   event.Decoder
		packer    = wire.NewPacker(run)
		subjects  = make(map[topic][]byte)
		wanted    = onTokens(l.config.Filter)
		last      uint64
		forgotten uint64 // the highest seq that is due, and that the program no longer has
	)
	for _, answer := range answers {
		start := 0
		for line := range strings.Lines(ItemOf(answer).Body) {
			text := answer.Data[start : start+len(line)]
			start += len(line)
			var e event.Event
			if decoder.Decode(line, &e) != nil || e.Seq <= last {
				continue
			}
			isDue := e.Time.IsZero() || !e.Time.Before(since)
			if last == 0 && isDue && !since.IsZero() {
				forgotten = e.Seq - 1
			}
			last = e.Seq
			key := topic{e.Type, e.Service, e.Component}
			subject, known := subjects[key]
			if !known {
				if wanted.Match(&event.Event{Type: e.Type, Service: event.Token(e.Service), Component: event.Token(e.Component)}) {
					subject = []byte(e.Subject(l.config.Prefix))
				}
				subjects[key] = subject
			}
			if subject != nil && (isDue || packer.Size() > 0) {
				packer.Add(subject, e.Seq, text)
			}
		}
	}
	for _, m := range packer.Pack(make([]byte, packer.Size())) {
		it := ItemOf(m.NATS())
		it.After = forgotten
		items = append(items, it)
	}
	return items
}

// onTokens returns the filter that takes all that f's subjects carry.
func onTokens(f event.Filter) event.Filter {
	tokens := func(names []string) (tokens []string) {
		for _, name := range names {
			tokens = append(tokens, event.Token(name))
		}
		return tokens
	}
	return event.Filter{Types: f.Types, Services: tokens(f.Services), Components: tokens(f.Components)}
}

func (l *Local) linked() map[*tap]local.Link {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.taps)
}

// Received implements [Source].
func (l *Local) Received(ctx context.Context) error {
	for t := range l.linked() {
		if err := t.received(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Sync implements [Source]. It does not wait for a suspended program.
func (l *Local) Sync(ctx context.Context) error {
	for t, link := range l.linked() {
		if local.Suspended(link.PID) {
			continue
		}
		if err := roundTrip(ctx, t.nc); err != nil && !t.nc.IsClosed() {
			return err
		}
	}
	return l.Received(ctx)
}

// Pending implements [Source].
func (*Local) Pending() uint64 { return 0 }

// Linger implements [Source].
func (l *Local) Linger() { linger(l) }

// Stop implements [Source].
func (l *Local) Stop() {
	l.follower.Close()
	l.pumps.Wait()
}
