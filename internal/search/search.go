// Package search reads a stream's events newest first.
//
// A stream can only be read forwards, so a search reads windows, each just
// before the last. Neighbouring windows overlap in time. A round therefore
// hands out the newer one, with those events of the older that fall in its
// time, and carries the rest into the next round.
package search

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/feed"
	"github.com/shout/shout/internal/order"
)

const (
	// A window's span is in sequences. It adapts until the messages with a
	// match come to windowBytes, or it is as long as a stretch.
	firstSpan   = 128
	maxSpan     = 1 << 18
	windowBytes = 4 << 20
	// A window that proves larger than maxFirstRead is made shorter. One that a
	// cursor names has passed that test, and is refused only if it is forged.
	maxFirstRead = 4 * windowBytes
	maxReadAgain = 32 * windowBytes

	// skew is how far a program's clock may be ahead of the stream's, and how
	// long an event may take to be stored before it counts as late.
	skew = 10 * time.Second
)

// Bounds narrow what is read. The zero value is the whole stream.
type Bounds struct {
	Since, Until time.Time // of the events
	After        uint64    // a sequence
	Head         *uint64   // if set, the sequence that stands for the stream's end
}

// First returns the lowest sequence that can be within the bounds.
func (b Bounds) First(ctx context.Context, s *feed.Stream) (first uint64, err error) {
	if !b.Since.IsZero() {
		first, err = s.SeqAt(ctx, b.Since.Add(-skew))
	}
	return max(first, b.After+1, s.Info.State.FirstSeq), err
}

// Start returns the cursor at which a search begins.
func (b Bounds) Start(ctx context.Context, s *feed.Stream) (Cursor, error) {
	head := s.Info.State.LastSeq
	if b.Head != nil {
		head = min(head, *b.Head)
	}
	first, err := b.First(ctx, s)
	c := Cursor{Version: cursorVersion, First: min(first, head+1), Turn: head, Head: head, Span: firstSpan}
	if err == nil && !b.Until.IsZero() {
		var beyond uint64
		beyond, err = s.SeqAt(ctx, b.Until.Add(skew))
		c.Turn = min(max(beyond, c.First)-1, head)
	}
	c.Low, c.Top = c.Turn+1, c.Turn
	return c, err
}

// A Config says what to find.
type Config struct {
	Filter event.Filter
	// Select cuts events down to those that match, in place.
	Select      func([]event.Event) []event.Event
	OnMalformed func(subject, line string, err error)
}

// A Search is one pass over a stream.
type Search struct {
	// Cursor is the place after the events that Next has returned.
	Cursor Cursor
	// Reached is when the oldest message of the latest window was stored.
	Reached time.Time
	// Lowest is the lowest sequence that held an event which Next returned.
	Lowest uint64

	stream       *feed.Stream
	config       Config
	decoder      *order.Sequencer
	newer, older window
	loaded       bool // whether newer holds what the cursor says
	messages     []*feed.Stored
	hits         []hit
	page         []event.Event
}

// A window is the matches in a range of sequences.
type window struct {
	events []event.Event
	hits   []hit
	size   int // of the messages that they are in
}

// A hit is a match, light enough to sort.
type hit struct {
	micros int64
	event  *event.Event
	id     eventID
}

// New returns a Search that goes on from a cursor.
func New(s *feed.Stream, from Cursor, config Config) *Search {
	return &Search{
		Cursor: from, Lowest: math.MaxUint64, stream: s, config: config,
		decoder: order.New(order.Config{Filter: config.Filter, Unordered: true, OnMalformed: config.OnMalformed}),
	}
}

// Next does one round, and returns up to limit of its matches, newest first.
// They are valid until the next call. Once it has returned limit events, the
// Search can go on only through New.
func (s *Search) Next(ctx context.Context, limit int) ([]event.Event, error) {
	c := &s.Cursor
	if !s.loaded {
		if err := s.read(ctx, c.Low, c.Top, maxReadAgain); err != nil {
			return nil, err
		}
		s.decode(&s.newer)
		s.newer.hits = slices.DeleteFunc(s.newer.hits, func(h hit) bool { return h.micros >= c.Cut })
		s.loaded = true
	}
	low, err := s.readOlder(ctx)
	if err != nil {
		return nil, err
	}
	s.decode(&s.older)
	cut := s.mergeRound()

	hits := s.hits
	if c.After != (eventID{}) {
		i := slices.IndexFunc(hits, func(h hit) bool { return h.id == c.After })
		if hits = hits[i+1:]; i < 0 { // retention has taken it, and what is older
			hits = nil
		}
	}
	if len(hits) > limit {
		hits = hits[:limit]
		c.After = hits[limit-1].id
	} else {
		c.Low, c.Top, c.Cut, c.After = low, c.Low-1, cut, eventID{}
		c.Span = min(max(c.Span*windowBytes/uint64(max(s.older.size, windowBytes/4)), 1), longestSpan(s.stream))
		if !c.Late && !c.Done() && c.Low == c.First && c.Top < c.Low {
			c.Late, c.Low, c.Top = true, c.Head+1, c.Head
		}
		s.newer, s.older = s.older, s.newer
	}
	s.page = s.page[:0]
	for _, h := range hits {
		s.page, s.Lowest = append(s.page, *h.event), min(s.Lowest, h.id.Message)
	}
	return s.page, nil
}

var errTooLarge = errors.New("the window is too large")

// readOlder reads the next window, with a shorter span if it proves too large.
func (s *Search) readOlder(ctx context.Context) (low uint64, err error) {
	c, maxSize := &s.Cursor, maxFirstRead
	if c.After != (eventID{}) { // the round must be the one that was begun
		maxSize = maxReadAgain
	}
	for ; ; c.Span = max(min(c.Span, c.Low-low)/4, 1) {
		low = c.Low - min(c.Span, c.Low-c.floor())
		if err = s.read(ctx, low, c.Low-1, maxSize); !errors.Is(err, errTooLarge) {
			return low, err
		}
	}
}

// read sets messages to those from first to last. Past windowBytes it keeps only
// the ones that matter, and fails if more come after maxSize.
func (s *Search) read(ctx context.Context, first, last uint64, maxSize int) error {
	clear(s.messages)
	s.messages = s.messages[:0]
	size, matters := 0, s.newSieve()
	oldest, err := readStretch(ctx, s.stream, first, last, func(m *feed.Stored) error {
		if size > maxSize {
			return errTooLarge
		}
		if size < windowBytes || matters(m) {
			s.messages, size = append(s.messages, m), size+m.Size()
		}
		return nil
	})
	slices.SortFunc(s.messages, func(a, b *feed.Stored) int { return cmp.Compare(a.Seq, b.Seq) })
	s.Reached = cmp.Or(oldest, s.Reached)
	return err
}

// newSieve returns a test of whether a message has a match or a malformed line.
// It has a decoder of its own, since the search's would take a window that is
// read again for repeats.
func (s *Search) newSieve() func(*feed.Stored) bool {
	var malformed bool
	decoder := order.New(order.Config{Filter: s.config.Filter, Unordered: true, OnMalformed: func(string, string, error) { malformed = true }})
	return func(m *feed.Stored) bool {
		it := feed.ItemOf(m.Msg)
		decoder.Events, malformed = decoder.Events[:0], false
		decoder.Repeats = 0
		decoder.Add(&it.Message)
		// Messages come in no order, so what seems a repeat may be the first.
		return malformed || decoder.Repeats > 0 || len(s.config.Select(decoder.Events)) > 0
	}
}

// decode fills w with the matches in the messages just read.
func (s *Search) decode(w *window) {
	s.decoder.Events, w.hits, w.size = w.events[:0], w.hits[:0], 0
	for _, m := range s.messages {
		it, start := feed.ItemOf(m.Msg), len(s.decoder.Events)
		s.decoder.Add(&it.Message)
		matches := s.config.Select(s.decoder.Events[start:])
		s.decoder.Events = s.decoder.Events[:start+len(matches)]
		if len(matches) > 0 {
			w.size += m.Size()
		}
		for i := range matches {
			e := &matches[i]
			h := hit{micros: e.Time.UnixMicro(), id: eventID{m.Seq, e.Seq}}
			if e.Time.IsZero() {
				h.micros = m.Time.UnixMicro()
			}
			if e.Run == "" || e.Seq == 0 {
				h.id.Number = math.MaxUint64 - uint64(i)
			}
			w.hits = append(w.hits, h)
		}
	}
	w.events = s.decoder.Events
	for i := range w.hits {
		w.hits[i].event = &w.events[i]
	}
}

// mergeRound sets hits to the round's matches, and returns the time before
// which those of the older window stay there.
func (s *Search) mergeRound() (cut int64) {
	cut = math.MaxInt64
	for _, h := range s.newer.hits {
		cut = min(cut, h.micros)
	}
	s.hits = s.hits[:0]
	carried := s.older.hits[:0]
	for _, h := range s.older.hits {
		if h.micros >= cut {
			s.hits = append(s.hits, h)
		} else {
			carried = append(carried, h)
		}
	}
	s.older.hits, s.hits = carried, append(s.hits, s.newer.hits...)
	slices.SortStableFunc(s.hits, func(a, b hit) int { return cmp.Compare(a.micros, b.micros) })
	keepRunOrder(s.hits)
	slices.Reverse(s.hits)
	return cut
}

// keepRunOrder sorts each run's hits by seq, within the places that they have.
func keepRunOrder(hits []hit) {
	places := make(map[string]*[]int)
	for i, h := range hits {
		if e := h.event; e.Run != "" && e.Seq != 0 {
			list := places[e.Run]
			if list == nil {
				list = new([]int)
				places[e.Run] = list
			}
			*list = append(*list, i)
		}
	}
	var own []hit
	for _, list := range places {
		if slices.IsSortedFunc(*list, func(a, b int) int { return cmp.Compare(hits[a].id.Number, hits[b].id.Number) }) {
			continue
		}
		own = own[:0]
		for _, i := range *list {
			own = append(own, hits[i])
		}
		slices.SortFunc(own, func(a, b hit) int { return cmp.Compare(a.event.Seq, b.event.Seq) })
		for n, i := range *list {
			hits[i] = own[n]
		}
	}
}
