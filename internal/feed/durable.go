package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/internal/ctxtime"
)

// takeover is how long the server waits for a silent reader, before it gives
// its place and its unacknowledged messages to another.
const takeover = 5 * time.Second

// A DurableConfig describes a durable consumer.
type DurableConfig struct {
	Name string
	// Since is where a new consumer starts; zero is the start of the stream.
	Since time.Time
	// Interval is how long the reader may collect events before it writes.
	Interval time.Duration
	// Shared lets all readers of the name work at once, in no order.
	// Otherwise one is active, and the others stand by.
	Shared bool
}

// A Durable is the Source for a durable consumer.
//
// The server delivers what a dead reader left unacknowledged only later, among
// newer messages. So at any break in the deliveries, an ordered reader first
// reads from the stream all that is unacknowledged. Deliveries of what it has
// already queued then serve only to acknowledge.
type Durable struct {
	bookmark
	config  DurableConfig
	stop    context.CancelFunc
	stopped chan struct{}
	current *consumer

	mu      sync.Mutex
	unacked []delivery
	acked   uint64        // the highest sequence acknowledged
	filled  atomic.Uint64 // the highest sequence that was queued with no delivery
}

// A delivery is a queued message that awaits its acknowledgement.
type delivery struct {
	position, seq uint64
	reply         string
}

// Consume returns a Source for a durable consumer, which it creates if need
// be. If the server can be asked now and refuses, it fails.
func Consume(q *Queue, bus Bus, config DurableConfig) (*Durable, error) {
	d := &Durable{bookmark: bookmark{Bus: bus, queue: q}, config: config, stopped: make(chan struct{})}
	if bus.Conn.IsConnected() {
		err := d.attach(context.Background())
		refusal, _ := errors.AsType[*jetstream.APIError](err)
		if errors.Is(err, ErrNoStream) || errors.Is(err, errOtherKind) || refusal != nil && refusal.Code == 400 {
			return nil, err
		}
	}
	var ctx context.Context
	ctx, d.stop = context.WithCancel(context.Background())
	go func() {
		defer close(d.stopped)
		var tasks sync.WaitGroup
		tasks.Go(func() { d.keepMessages(ctx) })
		err := d.read(ctx)
		for d.retry(ctx, err) {
			err = d.read(ctx)
		}
		end := endOf(ctx, d.Conn, err)
		d.stop()
		tasks.Wait()
		q.Push(end)
	}()
	return d, nil
}

var errOtherKind = errors.New("it exists, and differs in whether its readers form a group")

// attach creates the consumer, or brings its filter and timing up to date.
func (d *Durable) attach(ctx context.Context) error {
	s, err := d.open(ctx)
	if err != nil {
		return err
	}
	api, err := d.declare(ctx, s)
	if err != nil {
		return fmt.Errorf("durable %s: %w", d.config.Name, err)
	}
	c, err := s.consume(api)
	if err != nil {
		return err
	}
	if old := d.current; old != nil {
		c.request.Pin, old.request.Pin = old.request.Pin, ""
		old.close()
	}
	if delivered := api.CachedInfo().Delivered; delivered.Consumer > 0 {
		d.checkExpiry(s, max(delivered.Stream, d.taken.Load()))
	}
	d.current = c
	d.consumer.Store(c)
	return nil
}

func (d *Durable) declare(ctx context.Context, s *Stream) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, apiPatience)
	defer cancel()
	want := jetstream.ConsumerConfig{
		Durable: d.config.Name, FilterSubjects: s.subjects, AckPolicy: jetstream.AckExplicitPolicy,
		AckWait: takeover + d.config.Interval, MaxAckPending: -1,
	}
	if !d.config.Shared {
		want.AckPolicy = jetstream.AckAllPolicy
		want.PriorityPolicy, want.PriorityGroups, want.PinnedTTL = jetstream.PriorityPolicyPinned, []string{priorityGroup}, takeover
	}
	if !d.config.Since.IsZero() {
		want.DeliverPolicy, want.OptStartTime = jetstream.DeliverByStartTimePolicy, &d.config.Since
	}
	existing, err := s.api.Consumer(ctx, want.Durable)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		if existing, err = s.api.CreateConsumer(ctx, want); errors.Is(err, jetstream.ErrConsumerExists) {
			existing, err = s.api.Consumer(ctx, want.Durable) // another reader was quicker
		}
	}
	if err != nil {
		return nil, err
	}
	have := existing.CachedInfo().Config
	switch {
	case have.AckPolicy != want.AckPolicy:
		return nil, errOtherKind
	case have.AckWait == want.AckWait && slices.Equal(have.FilterSubjects, want.FilterSubjects):
		return existing, nil
	}
	have.AckWait, have.FilterSubject, have.FilterSubjects = want.AckWait, "", want.FilterSubjects
	return s.api.UpdateConsumer(ctx, have)
}

// read queues messages until something fails.
func (d *Durable) read(ctx context.Context) error {
	ctx, cancel := whileConnected(ctx, d.Conn)
	defer cancel()
	if d.current == nil || d.failures > 0 {
		if err := d.attach(ctx); err != nil {
			return err
		}
	}
	c := d.current
	pace := func() error {
		return d.pace(ctx, func() {
			c.keepPin()
			_, _ = c.info(ctx) // for Pending
		})
	}
	for {
		if err := pace(); err != nil {
			return err
		}
		if _, err := c.pull(ctx, pullMessages, func(m *Stored) error { return d.take(ctx, m, pace) }); err != nil {
			return err
		}
		d.pulled(c)
	}
}

func (d *Durable) take(ctx context.Context, m *Stored, pace func() error) error {
	if !d.config.Shared && !m.follows {
		if err := d.fillIn(ctx, pace); err != nil {
			return err
		}
	}
	var it Item
	if d.config.Shared || m.Seq > d.taken.Load() {
		it = ItemOf(m.Msg)
	}
	d.mu.Lock()
	d.unacked = append(d.unacked, delivery{d.queue.Push(it), m.Seq, m.Reply})
	d.mu.Unlock()
	if !d.config.Shared {
		d.taken.Store(max(d.taken.Load(), m.Seq))
	}
	return nil
}

// fillIn queues what was delivered to anyone, and is neither acknowledged nor queued.
func (d *Durable) fillIn(ctx context.Context, pace func() error) error {
	c := d.current
	info, err := c.info(ctx)
	if err != nil {
		return err
	}
	if floor := info.AckFloor.Stream; floor > d.taken.Load() {
		d.queue.Push(Item{Kind: TakenOver})
		d.taken.Store(floor)
	}
	return c.stream.Read(ctx, d.taken.Load()+1, info.Delivered.Stream, func() error {
		c.keepPin()
		return pace()
	}, func(m *Stored) {
		d.filled.Store(m.Seq)
		d.queue.Push(ItemOf(m.Msg))
		d.taken.Store(m.Seq)
	})
}

// keepMessages stops the server from giving a group's messages to another
// member while this one is still at work on them.
func (d *Durable) keepMessages(ctx context.Context) {
	for d.config.Shared && ctxtime.Sleep(ctx, takeover/3) {
		d.mu.Lock()
		unacked := slices.Clone(d.unacked)
		d.mu.Unlock()
		d.answer(unacked, "+WPI")
	}
}

// answer needs no check: a lost answer leads to a delivery, which is answered again.
func (d *Durable) answer(deliveries []delivery, text string) {
	for _, m := range deliveries {
		_ = d.Conn.Publish(m.reply, []byte(text))
	}
}

// Written acknowledges the items up to a position.
func (d *Durable) Written(position uint64) {
	d.mu.Lock()
	n := 0
	for n < len(d.unacked) && d.unacked[n].position <= position {
		n++
	}
	written := d.unacked[:n]
	d.unacked = d.unacked[n:]
	d.mu.Unlock()
	if n > 0 && !d.config.Shared { // one acknowledges all before it
		last := slices.MaxFunc(written, func(a, b delivery) int { return cmp.Compare(a.seq, b.seq) })
		written, d.acked = []delivery{last}, max(d.acked, last.seq)
	}
	d.answer(written, "+ACK")
}

// Owes reports whether items were queued that cannot be acknowledged until
// later ones are. If the reader stopped now, the next would get them again.
func (d *Durable) Owes() bool { return d.acked < d.filled.Load() }

// Received implements [Source].
func (*Durable) Received(context.Context) error { return nil }

// Sync implements [Source].
func (d *Durable) Sync(ctx context.Context) error { return d.sync(ctx, d.stopped) }

// Linger implements [Source].
func (*Durable) Linger() {}

// Stop implements [Source].
func (d *Durable) Stop() {
	d.stop()
	<-d.stopped
}

// Leave hands what is unwritten to the next reader, after Stop and the last Written.
func (d *Durable) Leave() {
	if d.current == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if d.Conn.IsConnected() {
		d.answer(append(d.unacked, d.current.hangUp(ctx)...), "-NAK")
		// The server takes acknowledgements in the background. The next reader must find them.
		for {
			info, err := d.current.info(ctx)
			if err != nil || d.config.Shared || info.AckFloor.Stream >= d.acked || !ctxtime.Sleep(ctx, 2*time.Millisecond) {
				break
			}
		}
	}
	if d.current.close(); d.Conn.IsConnected() {
		_ = roundTrip(ctx, d.Conn)
	}
}
