package web

import (
	"math"
	"net/http"
	"time"

	"github.com/shout/shout/internal/query"
	"github.com/shout/shout/internal/search"
	"github.com/shout/shout/sink"
)

const defaultLimit = 100

// A progress says how far a search has got.
type progress struct {
	Fraction float64   `json:"fraction"`
	Reached  time.Time `json:"reached,omitzero"` // when the messages that it last read were stored
	Cursor   string    `json:"cursor,omitempty"`
}

func newProgress(done, total uint64, reached time.Time) progress {
	p := progress{Fraction: 1, Reached: reached.UTC()}
	if done < total {
		p.Fraction = float64(done*10_000/total) / 10_000
	}
	return p
}

// An end closes an answer that is whole.
type end struct {
	Cursor string `json:"cursor,omitempty"` // where to go on, if there is more
}

// serveEvents streams the stored events of a selection, newest first.
func (h *Handler) serveEvents(w http.ResponseWriter, r *http.Request) error {
	s, err := readSelection(r, "since", "until", "head", "limit", "cursor")
	if err != nil {
		return err
	}
	limit, err := s.number("limit", defaultLimit, 0, math.MaxInt)
	if err != nil {
		return err
	}
	cursor := s.values.Get("cursor")
	if _, err := search.ParseCursor(cursor, math.MaxUint64); cursor != "" && err != nil {
		return &query.Error{Part: "cursor", Err: err}
	}

	var (
		stream  = recordStream{ctx: r.Context(), w: w}
		records []byte
	)
	options := []sink.Option{
		sink.WithPrefix(h.config.Prefix), sink.WithMatch(s.Match), sink.WithSince(s.since), sink.WithUntil(s.until),
		sink.WithLast(limit), sink.WithCursor(cursor),
		sink.WithErrorHandler(func(error) {}), // lines that are no event, which no filter can match
	}
	if s.head != nil {
		options = append(options, sink.WithHead(*s.head))
	}
	for page, err := range sink.Search(r.Context(), h.config.Conn, s.Filter(), options...) {
		if err != nil {
			return stream.fail(err)
		}
		records, cursor = records[:0], page.Next
		for i := range page.Events {
			records = appendEvent(records, &page.Events[i])
		}
		p := newProgress(page.Done, page.Total, page.Reached)
		p.Cursor = cursor
		records = appendRecord(records, "progress", p)
		if err := stream.send(records); err != nil {
			return stream.fail(err)
		}
	}
	return stream.finish(nil, end{cursor})
}
