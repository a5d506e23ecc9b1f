package feed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	pullMessages = 4096
	pullBytes    = 2 << 20
	// pullExpiry is how long the server keeps a request that it cannot fill.
	pullExpiry = time.Second
	// priorityGroup names the members of which the server picks one to be active.
	priorityGroup = "readers"
)

var (
	errEnough  = errors.New("read far enough")
	errSkipped = errors.New("messages from the stream were lost on the way")
)

// A Stored is a message from a stream.
type Stored struct {
	*nats.Msg
	Seq     uint64
	Time    time.Time // when it was stored
	pending uint64
	follows bool // no delivery lies between the one before and this
}

// A consumer reads a JetStream consumer. It makes its own pull requests, since
// the client's cannot keep a pin while the reader has no room, and FetchBytes
// allocates 16 MB for each.
type consumer struct {
	stream  *Stream
	api     jetstream.Consumer
	inbox   *nats.Subscription
	subject string
	request struct {
		Batch    int           `json:"batch"`
		MaxBytes int           `json:"max_bytes"`
		Expires  time.Duration `json:"expires"`
		Group    string        `json:"group,omitempty"`
		Pin      string        `json:"id,omitempty"`
	}
	requests  int
	delivered atomic.Uint64 // the consumer's own sequence, of the latest message handled
	pending   atomic.Uint64
}

func (s *Stream) consume(api jetstream.Consumer) (*consumer, error) {
	info := api.CachedInfo()
	c := &consumer{stream: s, api: api, subject: "$JS.API.CONSUMER.MSG.NEXT." + info.Stream + "." + info.Name}
	c.pending.Store(info.NumPending)
	c.request.Expires = pullExpiry
	if len(info.Config.PriorityGroups) > 0 {
		c.request.Group = info.Config.PriorityGroups[0]
	}
	var err error
	c.inbox, err = s.nc.SubscribeSync(s.nc.NewInbox() + ".*")
	if err == nil {
		err = c.inbox.SetPendingLimits(-1, -1) // each request has its limits
	}
	return c, err
}

// close leaves a durable consumer to the next reader, and deletes any other.
func (c *consumer) close() {
	_ = c.inbox.Unsubscribe()
	// No answer is awaited. If this is lost, a timeout on the server does the same.
	info, nc := c.api.CachedInfo(), c.stream.nc
	name := info.Stream + "." + info.Name
	switch {
	case !nc.IsConnected():
	case info.Config.Durable == "":
		_ = nc.PublishRequest("$JS.API.CONSUMER.DELETE."+name, nc.NewInbox(), nil)
	case c.request.Pin != "":
		_ = nc.PublishRequest("$JS.API.CONSUMER.UNPIN."+name, nc.NewInbox(), fmt.Appendf(nil, `{"group":%q}`, c.request.Group))
	}
}

// hangUp stops the deliveries, and returns those that were never handled.
func (c *consumer) hangUp(ctx context.Context) (unhandled []delivery) {
	if c.inbox.Drain() != nil || roundTrip(ctx, c.stream.nc) != nil {
		return nil
	}
	for m, err := c.inbox.NextMsg(0); err == nil; m, err = c.inbox.NextMsg(0) {
		_ = c.handle(m, func(*Stored) error { // which notes a pin, and passes over a status
			unhandled = append(unhandled, delivery{reply: m.Reply})
			return nil
		})
	}
	return unhandled
}

// ask sends a pull request, and returns the subject on which it will be ended.
func (c *consumer) ask(messages, bytes int) (string, error) {
	c.requests++
	c.request.Batch, c.request.MaxBytes = messages, bytes
	reply := strings.TrimSuffix(c.inbox.Subject, "*") + strconv.Itoa(c.requests)
	body, _ := json.Marshal(c.request)
	return reply, c.stream.nc.PublishRequest(c.subject, reply, body)
}

// keepPin tells the server that this reader is alive, though it has no room.
func (c *consumer) keepPin() {
	if c.request.Pin != "" {
		_, _ = c.ask(1, 1) // no message is that small
	}
}

// pull makes one request, and hands over its messages as they come. It
// returns their number when the request ends, or each fails.
func (c *consumer) pull(ctx context.Context, messages int, each func(*Stored) error) (n int, err error) {
	const envelope = 128 << 10 // the server counts subjects and its own headers too
	bytes := max(pullBytes, int(c.stream.nc.MaxPayload())+envelope)
	reply, err := c.ask(messages, bytes)
	for err == nil && n < messages && bytes > 0 {
		var m *nats.Msg
		if m, err = c.next(ctx); err != nil {
			break
		}
		if m.Reply == "" {
			if m.Subject == reply {
				return n, c.ended(m)
			}
			continue
		}
		n, bytes = n+1, bytes-m.Size()
		err = c.handle(m, each)
	}
	return n, err
}

func (c *consumer) next(ctx context.Context) (*nats.Msg, error) {
	if queued, _, _ := c.inbox.Pending(); queued > 0 {
		return c.inbox.NextMsgWithContext(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*pullExpiry)
	defer cancel()
	return c.inbox.NextMsgWithContext(ctx)
}

func (c *consumer) handle(m *nats.Msg, each func(*Stored) error) error {
	meta, err := m.Metadata()
	if err != nil {
		return err
	}
	if pin := m.Header.Get("Nats-Pin-Id"); pin != "" {
		c.request.Pin = pin
	}
	c.pending.Store(meta.NumPending)
	defer c.delivered.Store(meta.Sequence.Consumer)
	return each(&Stored{
		Msg: m, Seq: meta.Sequence.Stream, Time: meta.Timestamp, pending: meta.NumPending,
		follows: meta.Sequence.Consumer == c.delivered.Load()+1,
	})
}

// ended reads the status with which the server ends a request.
func (c *consumer) ended(m *nats.Msg) error {
	status, why := m.Header.Get("Status"), m.Header.Get("Description")
	switch {
	case status == "423": // another reader is active now
		c.request.Pin = ""
	case status == "404", status == "408", strings.Contains(why, "MaxBytes"), why == "Batch Completed":
	default:
		return fmt.Errorf("the server ended the read: %s %s", status, why)
	}
	return nil
}

func (c *consumer) info(ctx context.Context) (*jetstream.ConsumerInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, apiPatience)
	defer cancel()
	info, err := c.api.Info(ctx)
	if err == nil {
		c.pending.Store(info.NumPending)
	}
	return info, err
}

// hasMore reports whether the consumer has messages that were not handled.
func (c *consumer) hasMore(ctx context.Context) (bool, error) {
	info, err := c.info(ctx)
	switch {
	case err != nil:
		return true, err
	case info.NumPending > 0:
		return true, nil
	case info.Config.Durable != "" && info.NumAckPending == 0:
		return false, nil
	}
	return info.Delivered.Consumer != c.delivered.Load(), nil
}
