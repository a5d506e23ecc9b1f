package web

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/shout/shout/sink"
)

const (
	defaultWindow  = 15 * time.Minute
	defaultBuckets = 200
	maxBuckets     = 2000
	// histogramPause is the least time between two drafts of a histogram.
	histogramPause = 150 * time.Millisecond
)

// serveHistogram counts the stored events of a selection, newest first, and
// streams drafts of the result.
func (h *Handler) serveHistogram(w http.ResponseWriter, r *http.Request) error {
	s, err := readSelection(r, "since", "until", "head", "buckets")
	if err != nil {
		return err
	}
	c, err := newCount(s)
	if err != nil {
		return err
	}
	key := fmt.Sprintf("%q %d %d", s.spec.Args(), c.step, s.until.UnixNano())
	if earlier, ok := h.histograms.Get(key); ok {
		c.goOnFrom(earlier, s)
	}

	var (
		stream = newRecordStream(r.Context(), w)
		sent   time.Time
	)
	options := append(h.searchOptions(s), sink.WithSince(c.since), sink.WithAfter(c.head))
	for page, err := range sink.Search(r.Context(), h.config.Conn, s.Filter(), options...) {
		if err != nil {
			return stream.finish(err)
		}
		c.add(page.Events)
		c.head = page.Head
		if page.Next == "" || time.Since(sent) > histogramPause {
			p := progressOf(page)
			p.Cursor, sent = "", time.Now()
			if err := stream.send(appendRecord(appendRecord(nil, "histogram", c.buckets), "progress", p)); err != nil {
				return stream.finish(err)
			}
		}
	}
	h.histograms.Add(key, c)
	return stream.finish(stream.send(appendRecord(nil, "end", end{})))
}

// A count is a histogram of the stream up to some head. Once it is whole it is
// kept, so that the same view costs only a count of what was stored since.
type count struct {
	*buckets
	since time.Time
	head  uint64
	begun time.Time // when its oldest part was counted
}

// countLife bounds how long a count can include events that the stream has let go.
const countLife = 10 * time.Minute

type histogramCache = lru.Cache[string, *count]

func newHistogramCache() *histogramCache {
	cache, _ := lru.New[string, *count](128) // fails only for a size below 1
	return cache
}

func newCount(s *selection) (*count, error) {
	n, err := s.number("buckets", defaultBuckets, 1, maxBuckets)
	if err != nil {
		return nil, err
	}
	to := cmp.Or(s.until, s.now)
	from := cmp.Or(s.since, to.Add(-defaultWindow))
	if from.After(to) {
		to = from
	}
	step := stepFor(to.UnixMilli()-from.UnixMilli(), n)
	if !s.until.IsZero() {
		return &count{buckets: newBuckets(from.UnixMilli(), to.UnixMilli(), step), since: from, begun: s.now}, nil
	}
	// An open range moves with the clock. Whole buckets can be used again, and
	// whole seconds can take the feed's counts.
	b := newBuckets(from.UnixMilli(), to.UnixMilli(), max(step, second))
	return &count{buckets: b, since: time.UnixMilli(b.start), begun: s.now}, nil
}

// goOnFrom starts c with an earlier count of the same filter, step and end, if that is a part of it.
func (c *count) goOnFrom(earlier *count, s *selection) {
	covers := earlier.since.Equal(c.since) || s.until.IsZero() && earlier.since.Before(c.since)
	if covers && (s.head == nil || earlier.head <= *s.head) && s.now.Sub(earlier.begun) < countLife {
		c.merge(earlier.buckets)
		c.head, c.begun = earlier.head, earlier.begun
	}
}
