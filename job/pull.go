package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/internal/ctxtime"
)

const (
	pullLife     = 2 * time.Second // how long the server holds a request for jobs
	maxPullBytes = 16 << 20
)

// A puller asks the server for as many jobs as there is room for. It sends the
// requests itself: the client's Consume always takes a fixed number ahead, and
// its Fetch can neither bound both count and bytes nor stop without stranding
// the jobs that are on their way.
type puller struct {
	*store
	claims *claims
	claim  time.Duration // as the worker asked; may be zero
	inbox  string
	cut    chan nats.Status // tells that the server has forgotten the request

	mu       sync.Mutex
	requests int
	current  *request
}

type request struct {
	reply   string
	missing int
	done    chan struct{}
	status  nats.Header // why it ended early, if it did
}

// join creates or updates the consumer that the queue's workers share, and
// returns how long its claims last.
func (p *puller) join(ctx context.Context) (time.Duration, error) {
	consumer, err := p.waiting.Consumer(ctx, p.name)
	switch {
	case errors.Is(err, jetstream.ErrConsumerNotFound):
		consumer, err = p.waiting.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: p.name, FilterSubject: p.queueSubject, AckWait: cmp.Or(p.claim, defaultClaim),
			MaxAckPending: -1, // jobs that wait for a retry count as pending
			MaxWaiting:    10000,
		})
	case err == nil && p.claim != 0 && p.claim != consumer.CachedInfo().Config.AckWait:
		config := consumer.CachedInfo().Config
		config.AckWait = p.claim
		consumer, err = p.waiting.UpdateConsumer(ctx, config)
	}
	if err != nil {
		return 0, p.explain("join the workers", err)
	}
	return consumer.CachedInfo().Config.AckWait, nil
}

// run feeds the claims until ctx ends or the connection closes, then closes them.
func (p *puller) run(ctx context.Context) error {
	defer p.claims.close()
	p.inbox = p.nc.NewInbox()
	sub, err := p.nc.Subscribe(p.inbox+".*", p.receive)
	if err != nil {
		return p.explain("take jobs", err)
	}
	p.cut = p.nc.StatusChanged(nats.RECONNECTING, nats.CLOSED)
	defer p.nc.RemoveStatusListener(p.cut)
	drained := make(chan struct{})
	sub.SetClosedHandler(func(string) { close(drained) })

	for ctx.Err() == nil {
		n, ahead := p.claims.room()
		switch {
		case n <= 0:
			select {
			case <-ctx.Done():
			case <-p.claims.freed:
			}
		case p.nc.IsClosed():
			return p.explain("take jobs", nats.ErrConnectionClosed)
		case !p.nc.IsConnected(): // requests would pile up in the client
			ctxtime.Sleep(ctx, retryGap)
		default:
			if err := p.pull(ctx, n, ahead); err != nil {
				p.recover(ctx, err)
			} else if ctx.Err() == nil {
				p.trouble.Clear("pull", "job: the worker takes jobs again")
			}
		}
	}

	// The server must know that we have left before it gets jobs back.
	if p.nc.IsConnected() && sub.Drain() == nil {
		p.claims.close()
		select {
		case <-drained:
		case <-time.After(patience):
		}
	} else {
		_ = sub.Unsubscribe() // fails only if the connection is closed
	}
	return nil
}

// pull asks for n jobs, and returns when they have come or the request has ended.
// A request for jobs ahead is brief, since the next to come may be long ones.
func (p *puller) pull(ctx context.Context, n int, ahead bool) error {
	p.mu.Lock()
	p.requests++
	r := &request{reply: p.inbox + "." + strconv.Itoa(p.requests), missing: n, done: make(chan struct{})}
	p.current = r
	p.mu.Unlock()

	life := pullLife
	if ahead {
		life = 2 * aheadWindow
	}
	body := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, n, max(maxPullBytes, 2*p.nc.MaxPayload()), life)
	subject := jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + p.streamName("_JOBS") + "." + p.name
	if err := p.nc.PublishRequest(subject, r.reply, body); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-p.cut:
		return nil
	case <-time.After(2 * pullLife):
		return context.DeadlineExceeded
	case <-r.done:
	}
	switch code, why := r.status.Get("Status"), r.status.Get("Description"); {
	case code == "", code == "408", why == "Message Size Exceeds MaxBytes", why == "Leadership Change":
		return nil
	default:
		return fmt.Errorf("the server answered %s %s", code, cmp.Or(why, "No Responders"))
	}
}

// receive takes a job, or the status that ends a request.
func (p *puller) receive(msg *nats.Msg) {
	meta, err := msg.Metadata()
	isJob := err == nil
	if isJob {
		now := time.Now()
		p.claims.add(&claim{msg: msg, seq: meta.Sequence.Stream, deliveries: meta.NumDelivered, taken: now, renewed: now})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch r := p.current; {
	case r == nil:
	case isJob && r.missing > 1:
		r.missing--
	case isJob || msg.Subject == r.reply:
		if !isJob {
			r.status = msg.Header
		}
		close(r.done)
		p.current = nil
	}
}

// recover reports a failed request, and brings back the streams and the
// consumer in case the server has lost them.
func (p *puller) recover(ctx context.Context, cause error) {
	p.trouble.Raise("pull", p.explain("take jobs", cause))
	ctxtime.Sleep(ctx, retryGap)
	for _, config := range p.streams() {
		if _, err := p.ensure(ctx, config); err != nil {
			return
		}
	}
	_, _ = p.join(ctx) // the next request shows whether it worked
}
