// Package webhook posts summaries of events to a Slack incoming webhook, or to
// anything else that takes {"text": "..."}.
//
// Each batch becomes one message, in which events that differ only in their
// fields or origin are shown once with their number, the most severe first.
package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/resume"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/internal/post"
)

const defaultInterval = 10 * time.Second

// An Option configures a [Sink].
type Option func(*options)

type options struct {
	post.Settings
	interval time.Duration
}

// WithInterval sets the time between messages. The default is 10 seconds.
func WithInterval(d time.Duration) Option { return func(o *options) { o.interval = d } }

// WithHeader adds a header, such as Authorization, to each request.
func WithHeader(name, value string) Option { return func(o *options) { o.Header.Add(name, value) } }

// WithClient sends through a client of the caller's, for its TLS settings or
// its timeout, which is otherwise 30 seconds. Redirects are never followed.
func WithClient(c *http.Client) Option { return func(o *options) { o.Client = c } }

// A Sink posts to one webhook. It waits for the network and for its throttle,
// so subscribe it and do not attach it. It is safe for concurrent use.
type Sink struct {
	interval time.Duration

	mu     sync.Mutex
	target *post.Target
	paid   time.Time // when the messages sent so far will have been earned
	resume resume.Point[struct{}]
}

// New returns a Sink for a URL, of which errors show only the host. It does not connect.
func New(url string, opts ...Option) (*Sink, error) {
	o := options{Settings: post.Settings{Header: http.Header{}}, interval: defaultInterval}
	for _, opt := range opts {
		opt(&o)
	}
	o.Header.Set("Content-Type", "application/json")
	target, err := post.New(url, o.Settings)
	if o.interval < 0 {
		err = cmp.Or(err, errors.New("the interval is negative"))
	}
	if err != nil {
		return nil, fmt.Errorf("webhook sink: %w", err)
	}
	return &Sink{interval: o.interval, target: target}, nil
}

// Interval tells a subscription how long to collect events for each message.
func (s *Sink) Interval() time.Duration { return s.interval }

// Write posts one message. It waits as needed to keep to a message for each
// interval, with one to spare so that a last flush is not held up. A message
// that is refused as invalid gives a [sink.RejectedError].
func (s *Sink) Write(ctx context.Context, events []event.Event) error {
	if len(events) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var refusal error
	err := s.resume.Run(events, func(*struct{}) error {
		err := s.post(ctx, summarize(events))
		if post.BlamesBody(err, s.resume.Overdue()) {
			refusal, err = &sink.RejectedError{Count: len(events), Err: err}, nil
		}
		return err
	})
	if err = cmp.Or(err, refusal); err != nil {
		return fmt.Errorf("webhook sink: %w", err)
	}
	return nil
}

func (s *Sink) post(ctx context.Context, text string) error {
	body, err := json.Marshal(struct {
		Text        string `json:"text"`
		UnfurlLinks bool   `json:"unfurl_links"`
		UnfurlMedia bool   `json:"unfurl_media"`
	}{Text: text})
	if err != nil {
		return err
	}
	if err := post.WaitUntil(ctx, s.paid.Add(-s.interval)); err != nil {
		return err
	}
	start := time.Now()
	if _, err := s.target.Post(ctx, body); err != nil {
		return err
	}
	if s.paid.Before(start) {
		s.paid = start
	}
	s.paid = s.paid.Add(s.interval)
	return nil
}

// Close closes idle connections. It always returns nil.
func (s *Sink) Close() error {
	s.target.Close()
	return nil
}
