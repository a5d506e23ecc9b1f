package search

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
)

const cursorVersion = 1

// A Cursor is a place in a search. Sequences are the stream's.
type Cursor struct {
	Version uint8
	// First and Head bound the search. It reads from Turn down to First, then
	// from Head down to Turn: what was stored late.
	First, Turn, Head uint64
	Late              bool
	// Low is the lowest sequence read. The events of Low to Top that are older
	// than Cut are carried into the next round, which reads Span more.
	Low, Top uint64
	Cut      int64
	Span     uint64
	// After, if set, is the last event of that round that was handed out.
	After eventID
}

// An eventID names an event by its message, and its seq or its place there.
type eventID struct{ Message, Number uint64 }

// String returns the cursor as text that is safe in a URL.
func (c Cursor) String() string {
	b, _ := binary.Append(nil, binary.BigEndian, c)
	return base64.RawURLEncoding.EncodeToString(b)
}

// ParseCursor reads what [Cursor.String] wrote, for a stream that ends at a sequence.
func ParseCursor(text string, last uint64) (c Cursor, err error) {
	b, err := base64.RawURLEncoding.DecodeString(text)
	if err == nil {
		_, err = binary.Decode(b, binary.BigEndian, &c)
	}
	if err != nil || c.Version != cursorVersion || c.Span == 0 || c.Span > maxSpan ||
		c.First == 0 || c.Low < c.floor() || c.Top+1-c.Low > maxSpan ||
		c.Head > last || c.Turn > c.Head || c.Top > c.Head || c.Low > c.Head+1 {
		return c, errors.New("not a cursor of a search in this stream")
	}
	return c, nil
}

// floor is the lowest sequence of the stretch that is being read.
func (c Cursor) floor() uint64 {
	if c.Late {
		return c.Turn + 1
	}
	return c.First
}

// Progress returns how many of the search's sequences are read, and how many it has.
func (c Cursor) Progress() (done, total uint64) {
	total = c.Head + 1 - c.First
	if c.Late {
		return total - (c.Low - c.floor()), total
	}
	return c.Turn + 1 - c.Low, total
}

// Done reports whether nothing is left to find.
func (c Cursor) Done() bool {
	return c.Low == c.floor() && c.Top < c.Low && (c.Late || c.Turn == c.Head)
}
