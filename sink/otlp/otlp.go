// Package otlp sends events as OpenTelemetry log records, in protobuf over
// HTTP, to a collector, Loki, Elastic or a vendor.
//
// Service, host and pid become the resource, the component the scope, the
// message the body, and fields the attributes.
package otlp

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/resume"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/internal/post"
)

// requestSize is about how many bytes go into one request, before compression.
const requestSize = 1 << 20

// An Option configures a [Sink].
type Option func(*options)

type options struct{ post.Settings }

// WithHeader adds a header, such as Authorization, to each request.
func WithHeader(name, value string) Option {
	return func(o *options) { o.Header.Add(name, value) }
}

// WithClient sends through a client of the caller's, for its TLS settings or
// its timeout, which is otherwise 30 seconds. Redirects are never followed.
func WithClient(c *http.Client) Option { return func(o *options) { o.Client = c } }

// A Sink posts events to an OTLP endpoint. It waits for the network, so
// subscribe it and do not attach it. It is safe for concurrent use.
type Sink struct {
	mu      sync.Mutex
	target  *post.Target
	encoder encoder
	packer  *gzip.Writer
	resume  resume.Point[progress]
}

// progress is how far a batch has got.
type progress struct {
	done     int // events at its start that are stored or rejected
	rejected sink.RejectedError
}

func (p *progress) reject(count int, why error) {
	p.rejected.Count += count
	p.rejected.Err = cmp.Or(p.rejected.Err, why)
}

// New returns a Sink for a URL. One with no path gets /v1/logs. It does not connect.
func New(url string, opts ...Option) (*Sink, error) {
	o := options{post.Settings{Header: http.Header{}}}
	for _, opt := range opts {
		opt(&o)
	}
	o.Header.Set("Content-Type", "application/x-protobuf")
	o.Header.Set("Content-Encoding", "gzip")
	target, err := post.New(url, o.Settings)
	if err != nil {
		return nil, fmt.Errorf("otlp sink: %w", err)
	}
	if strings.Trim(target.URL.Path, "/") == "" {
		target.URL.Path = "/v1/logs"
	}
	packer, err := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return &Sink{target: target, packer: packer}, err
}

// Write sends the events, and returns nil once the endpoint has accepted them.
// If it fails and is called again with the same events, it skips those that
// were accepted.
//
// A request that is refused as invalid or too large is halved until the events
// at fault are alone. Those are left out with a [sink.RejectedError].
func (s *Sink) Write(ctx context.Context, events []event.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var rejected sink.RejectedError
	err := s.resume.Run(events, func(p *progress) error {
		for p.done < len(events) {
			if err := s.send(ctx, firstRequest(events[p.done:]), p); err != nil {
				return err
			}
		}
		rejected = p.rejected
		return nil
	})
	if rejected.Count > 0 {
		err = &rejected
	}
	if err != nil {
		return fmt.Errorf("otlp sink: %w", err)
	}
	return nil
}

// firstRequest returns the events that fill one request: at least one.
func firstRequest(events []event.Event) []event.Event {
	const envelope = 100
	size := 0
	for i := range events {
		e := &events[i]
		if size += envelope + len(e.Message) + len(e.Fields) + len(e.Source) + len(e.Extra); size > requestSize && i > 0 {
			return events[:i]
		}
	}
	return events
}

func (s *Sink) send(ctx context.Context, events []event.Event, p *progress) error {
	var body bytes.Buffer // not reused, since the transport may still read it after a failure
	s.packer.Reset(&body)
	_, err := s.packer.Write(s.encoder.request(events))
	if err = cmp.Or(err, s.packer.Close()); err != nil {
		return err
	}
	answer, err := s.target.Post(ctx, body.Bytes())
	switch {
	case err == nil:
		if count, why := partialSuccess(answer); count > 0 {
			p.reject(int(min(count, uint64(len(events)))), fmt.Errorf("%s said %s", s.target.URL.Host, s.target.Excerpt(why)))
		}
	case !post.BlamesBody(err, s.resume.Overdue()):
		return err
	case len(events) == 1:
		p.reject(1, err)
	default:
		if err := s.send(ctx, events[:len(events)/2], p); err != nil {
			return err
		}
		return s.send(ctx, events[len(events)/2:], p)
	}
	p.done += len(events)
	return nil
}

// Close closes idle connections. It always returns nil.
func (s *Sink) Close() error {
	s.target.Close()
	return nil
}
