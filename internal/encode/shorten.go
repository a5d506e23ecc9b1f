package encode

import (
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/shout/shout/event"
)

// TruncatedKey is the top-level key that marks a shortened event. Its value is
// the number of bytes that the line had before.
const TruncatedKey = "truncated"

const (
	ellipsis = "…"
	// minShare is the least to which a value is cut. Below that, later items
	// are left out.
	minShare = 32
	// maxShrinkDepth bounds the levels of a value that keep their shape when it
	// is cut, since each of them costs a pass over all that it holds.
	maxShrinkDepth = 16
)

// Shorten makes e's line, with its newline, at most limit bytes. It cuts the
// largest values first, each to an equal share, and marks the event. The limit
// must leave room for the envelope: 600 bytes is always enough.
func Shorten(e *event.Event, limit int) {
	size := len(e.AppendJSON(nil)) + 1
	if size <= limit {
		return
	}
	mark := event.Member{Key: TruncatedKey, Value: event.Value(strconv.Itoa(size))}
	var extra []event.Member
	for key, value := range e.Extra.Members() {
		if key == TruncatedKey {
			mark.Value = value
		} else {
			extra = append(extra, event.Member{Key: key, Value: value})
		}
	}
	e.Extra = event.Object(extra...)

	values := []*event.Value{&e.Fields, &e.Source, &e.Extra}
	texts := []*string{&e.Message, &e.Service, &e.Component, &e.Host, &e.TraceID, &e.SpanID}
	var sizes []int
	for _, v := range values {
		sizes = append(sizes, len(*v))
	}
	for _, text := range texts {
		sizes = append(sizes, len(event.String(*text)))
	}
	excess := len(e.AppendJSON(nil)) + 1 + len(event.Object(mark)) + 2*len(sizes) - limit
	share := max(fairShare(sizes, sum(sizes)-excess), minShare)
	for _, v := range values {
		*v = shrink(*v, share, 0)
	}
	for _, text := range texts {
		*text = shrink(event.String(*text), share, 0).Text()
	}

	extra = extra[:0]
	for key, value := range e.Extra.Members() {
		extra = append(extra, event.Member{Key: key, Value: value})
	}
	e.Extra = event.Object(append(extra, mark)...)
}

func sum(sizes []int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}

// fairShare returns the highest cap on sizes that brings their sum within room.
func fairShare(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return slices.Max(sizes)
}

// shrink returns v in at most room bytes, which is minShare or more. A number,
// and an array or object that lies too deep, become text.
func shrink(v event.Value, room, depth int) event.Value {
	switch {
	case len(v) <= room:
		return v
	case v.Kind() >= event.KindArray && depth < maxShrinkDepth:
		return shrinkItems(v, room, depth)
	case v.Kind() != event.KindString:
		v = event.String(string(v))
	}
	// Cut the JSON text between characters and escapes.
	end, next := 1, 1
	for next <= room-len(ellipsis+`"`) {
		switch end = next; {
		case v[next] != '\\':
			_, size := utf8.DecodeRuneInString(string(v[next:]))
			next += size
		case v[next+1] == 'u':
			next += len(`\u0000`)
		default:
			next += len(`\n`)
		}
	}
	return v[:end] + ellipsis + `"`
}

func shrinkItems(v event.Value, room, depth int) event.Value {
	items := itemsOf(v)
	rest := item{Key: ellipsis, Value: event.String(fmt.Sprint(len(items), " more"))}
	room -= len("{}") + len(rest.appendKey(nil, 1, v)) + len(rest.Value)

	// Keep the items that fit at their least, and share out the room left.
	var (
		kept  []item
		sizes []int
		least int
	)
	for _, it := range items {
		key, size := len(it.appendKey(nil, 1, v)), len(it.Value)
		if least+key+min(size, minShare) <= room {
			kept, sizes = append(kept, it), append(sizes, size)
			least, room = least+min(size, minShare), room-key
		} else if v.Kind() == event.KindArray {
			break
		}
	}
	b := []byte{v[0]}
	if len(kept) > 0 {
		share := max(fairShare(sizes, room), minShare)
		for i, it := range kept {
			b = append(it.appendKey(b, i, v), shrink(it.Value, share, depth+1)...)
		}
	}
	if missing := len(items) - len(kept); missing > 0 {
		b = event.AppendString(rest.appendKey(b, len(kept), v), fmt.Sprint(missing, " more"))
	}
	return event.Value(append(b, v[len(v)-1]))
}

// An item is a member of an object, or an element of an array.
type item event.Member

func itemsOf(v event.Value) (items []item) {
	for key, value := range v.Members() {
		items = append(items, item{key, value})
	}
	for value := range v.Elements() {
		items = append(items, item{Value: value})
	}
	return items
}

// appendKey appends what goes before the value of the i'th item of parent.
func (it item) appendKey(b []byte, i int, parent event.Value) []byte {
	if i > 0 {
		b = append(b, ',')
	}
	if parent.Kind() == event.KindObject {
		b = append(event.AppendString(b, it.Key), ':')
	}
	return b
}
