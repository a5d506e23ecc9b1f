package web

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/shout/shout/sink"
)

const (
	// feedTick is the pause between the messages of a feed that has a rate.
	feedTick = 100 * time.Millisecond
	// feedHeartbeat is how long a feed is silent at most.
	feedHeartbeat = 5 * time.Second
)

// A notice is the record of something that is not an event.
type notice struct {
	Message string `json:"message"`
}

// serveFeed sends the live events of a selection on a WebSocket.
func (h *Handler) serveFeed(w http.ResponseWriter, r *http.Request) error {
	s, err := readSelection(r, "after", "rate")
	if err != nil {
		return err
	}
	rate, err := s.number("rate", 0, 1, 1_000_000)
	if err != nil {
		return err
	}
	after, err := s.position("after")
	if err != nil {
		return err
	}

	out := newOutbox(rate)
	options := []sink.Option{
		sink.WithPrefix(h.config.Prefix), sink.WithMatch(s.Match),
		sink.WithErrorHandler(func(err error) { out.notify(notice{err.Error()}) }),
	}
	if after != nil {
		options = append(options, sink.WithAfter(*after))
	}
	subscription, err := sink.Subscribe(h.config.Conn, out, s.Filter(), options...)
	if err != nil {
		return err
	}
	defer subscription.Close()

	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{feedProtocol}})
	if err != nil {
		return nil // Accept has answered
	}
	defer func() { _ = socket.CloseNow() }()
	pump(socket.CloseRead(r.Context()), socket, out, subscription)
	return nil
}

// pump sends what comes into the outbox, until the client or the subscription goes.
func pump(ctx context.Context, socket *websocket.Conn, out *outbox, subscription *sink.Subscription) {
	send := func(records []byte) bool {
		ctx, cancel := context.WithTimeout(ctx, writePatience)
		defer cancel()
		return len(records) == 0 || socket.Write(ctx, websocket.MessageText, records) == nil
	}
	for records := appendRecord(nil, "ready", struct{}{}); send(records); {
		if out.allowance != nil {
			time.Sleep(feedTick)
		}
		select {
		case <-out.wake:
			records = out.take(records[:0])
		case now := <-time.After(feedHeartbeat):
			records = appendRecord(nil, "heartbeat", now.UTC())
		case <-subscription.Done():
			send(appendRecord(out.take(nil), "error", problemOf(cmp.Or(subscription.Err(), errStopping))))
			return
		case <-ctx.Done():
			return
		}
	}
}
