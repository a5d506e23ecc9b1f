package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// window is how many messages may await their ack.
	window = 1024
	// ackWait is how long a batch may go without any answer before the rest of
	// it is sent again.
	ackWait = 5 * time.Second
	// checkEvery is how soon a lost connection or a refusal ends that wait.
	checkEvery = 50 * time.Millisecond
)

var (
	errUnconfirmed = errors.New("the server does not confirm events")
	errNoStream    = errors.New("no stream takes the events")
)

// acks is the subscription for the stream's answers.
type acks struct {
	inbox   string
	sub     *nats.Subscription
	answers chan *nats.Msg
	next    int // numbers the reply subjects
}

func (a *acks) open(nc *nats.Conn) (err error) {
	if a.sub == nil {
		a.inbox, a.answers = nc.NewInbox()+".", make(chan *nats.Msg, 4*window)
		a.sub, err = nc.ChanSubscribe(a.inbox+"*", a.answers)
	}
	return err
}

// A checkpoint tells what has happened to a connection since it was made.
type checkpoint struct {
	nc         *nats.Conn
	reconnects uint64
	lastError  error
}

func checkpointOf(nc *nats.Conn) checkpoint {
	return checkpoint{nc, nc.Stats().Reconnects, nc.LastError()}
}

func (c checkpoint) lost() bool {
	return !c.nc.IsConnected() || c.nc.Stats().Reconnects != c.reconnects
}

// denied reports whether the server has refused permission for a subject of
// the messages, and gives those messages that result. The client remembers
// only the last refusal, so nothing is known of the others.
func (c checkpoint) denied(messages []*nats.Msg, results []error) (found bool) {
	err := c.nc.LastError()
	if !errors.Is(err, nats.ErrPermissionViolation) || errors.Is(err, c.lastError) {
		return false
	}
	for i := range messages {
		if strings.Contains(err.Error(), strconv.Quote(messages[i].Subject)) {
			results[i], found = err, true
		}
	}
	return found
}

func fill(results []error, err error) {
	for i := range results {
		results[i] = err
	}
}

// flush makes sure that the server has read the messages.
func (u *Uplink) flush(ctx context.Context, messages []*nats.Msg, results []error) error {
	start := checkpointOf(u.nc)
	for i := range messages {
		results[i] = u.nc.PublishMsg(messages[i])
	}
	ctx, cancel := context.WithTimeout(ctx, ackWait)
	defer cancel()
	if u.nc.FlushWithContext(ctx) != nil || start.lost() {
		return errUnconfirmed
	}
	if start.denied(messages, results) {
		fill(results, errUnconfirmed)
		start.denied(messages, results)
	}
	if u.options.AfterFlush != nil {
		u.options.AfterFlush(ctx, messages)
	}
	return nil
}

// store gets the stream's answer to each message. The client's own way to do
// that waits out its timeout after a refusal, and retries out of order.
func (u *Uplink) store(ctx context.Context, messages []*nats.Msg, results []error) error {
	if err := u.acks.open(u.nc); err != nil {
		return err
	}
	fill(results, errUnconfirmed)
	start, first := checkpointOf(u.nc), u.acks.next
	u.acks.next += len(messages)
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	for sent, answered, silence := 0, 0, time.Duration(0); answered < len(messages); {
		if sent < len(messages) && sent-answered < window {
			msg := messages[sent]
			reply := u.acks.inbox + strconv.Itoa(first+sent)
			if err := u.nc.PublishMsg(&nats.Msg{Subject: msg.Subject, Reply: reply, Header: msg.Header, Data: msg.Data}); err != nil {
				results[sent] = err
				answered++
			}
			sent++
			continue
		}
		select {
		case answer := <-u.acks.answers:
			i, _ := strconv.Atoi(strings.TrimPrefix(answer.Subject, u.acks.inbox))
			if i -= first; i < 0 || i >= sent || !errors.Is(results[i], errUnconfirmed) {
				continue // to an earlier attempt
			}
			if results[i] = readAck(answer); !errors.Is(results[i], errUnconfirmed) {
				answered, silence = answered+1, 0
			}
		case <-check.C:
			if silence += checkEvery; silence >= ackWait || start.lost() || start.denied(messages, results) {
				return nil
			}
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// readAck returns errUnconfirmed for what some subscriber has answered.
func readAck(answer *nats.Msg) error {
	var ack struct {
		Stream string              `json:"stream"`
		Error  *jetstream.APIError `json:"error"`
	}
	switch {
	case answer.Header.Get("Status") == "503":
		return errNoStream
	case json.Unmarshal(answer.Data, &ack) != nil:
	case ack.Error != nil:
		return ack.Error
	case ack.Stream != "":
		return nil
	}
	return errUnconfirmed
}
