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

func progressOf(page sink.Page) progress {
	p := progress{Fraction: 1, Reached: page.Reached.UTC(), Cursor: page.Next}
	if page.Next != "" {
		p.Fraction = math.Floor(float64(page.Done)/float64(max(page.Total, 1))*1e4) / 1e4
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
	if _, err := search.ParseCursor(cursor); cursor != "" && err != nil {
		return &query.Error{Part: "cursor", Err: err}
	}

	var (
		stream  = newRecordStream(r.Context(), w)
		records []byte
	)
	options := append(h.searchOptions(s), sink.WithLast(limit), sink.WithCursor(cursor))
	for page, err := range sink.Search(r.Context(), h.config.Conn, s.Filter(), options...) {
		if err != nil {
			return stream.finish(err)
		}
		records, cursor = records[:0], page.Next
		for i := range page.Events {
			records = appendEvent(records, &page.Events[i])
		}
		records = appendRecord(records, "progress", progressOf(page))
		if err := stream.send(records); err != nil {
			return stream.finish(err)
		}
	}
	return stream.finish(stream.send(appendRecord(nil, "end", end{cursor})))
}

// searchOptions leaves out lines that are no event: no filter can match them.
func (h *Handler) searchOptions(s *selection) []sink.Option {
	options := []sink.Option{
		sink.WithPrefix(h.config.Prefix), sink.WithMatch(s.Match), sink.WithSince(s.since), sink.WithUntil(s.until),
		sink.WithErrorHandler(func(error) {}),
	}
	if s.head != nil {
		options = append(options, sink.WithHead(*s.head))
	}
	return options
}
