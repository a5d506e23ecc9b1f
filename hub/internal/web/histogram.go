package web

import (
	"cmp"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/feed"
	"github.com/shout/shout/internal/search"
)

const (
	defaultWindow  = 15 * time.Minute
	defaultBuckets = 200
	maxBuckets     = 2000
	// countLife bounds how long a count can include events that the stream has let go.
	countLife = 10 * time.Minute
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
	h.counts.resume(c, s)
	source, err := feed.FindStream(r.Context(), h.config.Conn, h.config.Prefix, s.Filter())
	if err != nil {
		return err
	}
	cursor, err := search.Bounds{Since: c.since, Until: s.until, After: c.head, Head: s.head}.Start(r.Context(), source)
	if err != nil {
		return err
	}

	add := func(e *event.Event) {
		if !e.Time.Before(c.since) && (s.until.IsZero() || !e.Time.After(s.until)) && s.Match(e) {
			c.add(e)
		}
	}
	stream := recordStream{ctx: r.Context(), w: w}
	draft := func(p progress) []byte { return appendRecord(appendRecord(nil, "histogram", c.buckets), "progress", p) }
	for p, err := range search.Sweep(r.Context(), source, cursor, s.Filter(), add) {
		if err == nil && p.Done < p.Total {
			err = stream.send(draft(newProgress(p.Done, p.Total, p.Reached)))
		}
		if err != nil {
			return stream.fail(err)
		}
	}
	c.head = cursor.Head
	h.counts.Add(c.key, c)
	return stream.finish(draft(progress{Fraction: 1}), end{})
}

// A count is a histogram of the stream up to some head.
type count struct {
	*buckets
	key   countKey
	since time.Time
	head  uint64
	begun time.Time // when its oldest part was counted
}

type countKey struct {
	types       event.Types
	filters     string // the others
	step, until int64
}

func newCount(s *selection) (*count, error) {
	n, err := s.number("buckets", defaultBuckets, 1, maxBuckets)
	if err != nil {
		return nil, err
	}
	to := cmp.Or(s.until, s.now)
	c := &count{since: cmp.Or(s.since, to.Add(-defaultWindow)), begun: s.now}
	first, last := c.since.UnixMilli(), max(c.since.UnixMilli(), to.UnixMilli())
	if step := stepFor(last-first, n); s.until.IsZero() {
		// An open range moves with the clock. Whole buckets can be used again,
		// and whole seconds can take the feed's counts.
		c.buckets = newBuckets(first, last, max(step, second))
		c.since = time.UnixMilli(c.start)
	} else {
		c.buckets = newBuckets(first, last, step)
	}
	others := s.spec
	others.Types = nil
	c.key = countKey{s.Filter().Types, shellLine(others.Args()), c.step, s.until.UnixNano()}
	return c, nil
}

// A countCache keeps whole counts, so that the same view, or one of fewer
// types, costs only a count of what was stored since.
type countCache struct{ *lru.Cache[countKey, *count] }

func newCountCache() countCache {
	cache, _ := lru.New[countKey, *count](128) // fails only for a size below 1
	return countCache{cache}
}

// resume starts c with an earlier count that is a part of it, if there is one.
func (cache countCache) resume(c *count, s *selection) {
	for _, more := range []event.Types{0, event.Common, event.All} {
		key := c.key
		key.types |= more
		earlier, ok := cache.Get(key)
		if !ok || s.head != nil && earlier.head > *s.head || s.now.Sub(earlier.begun) > countLife {
			continue
		}
		if earlier.since.Equal(c.since) || s.until.IsZero() && earlier.since.Before(c.since) {
			c.merge(earlier.buckets, c.key.types)
			c.head, c.begun = earlier.head, earlier.begun
			return
		}
	}
}
