package entry

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/shout/shout/event"
)

// An Encoder writes many events faster than [event.Event.AppendJSON], by
// remembering what they have in common. The zero value is ready. It is not safe
// for concurrent use.
type Encoder struct {
	clock clock
	last  *head
	heads map[uint64]*head // by a hash; nil for one that has been seen only once
}

// Append appends what AppendJSON would, and a newline.
func (c *Encoder) Append(b []byte, e *event.Event) []byte {
	nanos := uint32(e.Time.Nanosecond())
	isUsual := e.Seq != 0 && e.Extra == "" && !e.Time.IsZero() && nanos%1e3 == 0 // as a handler makes them
	if isUsual && !c.last.starts(e) {
		c.last = c.headOf(e)
	}
	if !isUsual || c.last == nil {
		return append(e.AppendJSON(b), '\n')
	}
	b = append(c.clock.appendStart(b, e.Time.Unix(), nanos/1e3), c.last.text...)
	b = appendContext(event.AppendString(b, e.Message), e.Source, e.TraceID, e.SpanID)
	if len(e.Fields) > len("{}") {
		b = append(append(b, FieldsKey...), e.Fields...)
	}
	return AppendEnd(b, e.Seq)
}

func (h *head) starts(e *event.Event) bool {
	if h == nil {
		return false
	}
	o := &h.event
	return o.Level == e.Level && o.Type == e.Type && o.PID == e.PID && o.Version == e.Version &&
		o.Component == e.Component && o.Run == e.Run && o.Service == e.Service && o.Host == e.Host
}

// headOf returns nil for a head that is not worth keeping: making one costs
// several lines, and it may never come again.
func (c *Encoder) headOf(e *event.Event) *head {
	if len(e.Service)+len(e.Component)+len(e.Host)+len(e.Run) > maxNames {
		return nil
	}
	hash := mix(mix(mix(uint64(e.Level)<<32+uint64(e.PID), e.Component), e.Run), e.Host)
	h, seen := c.heads[hash]
	switch {
	case h.starts(e):
		return h
	case h != nil: // another has this hash
		return nil
	case seen:
		h = newHead(e)
		for _, s := range [...]*string{&h.event.Service, &h.event.Component, &h.event.Host, &h.event.Run} {
			*s = strings.Clone(*s) // or it would keep a whole message in memory
		}
	case c.heads == nil || len(c.heads) == maxHeads:
		c.heads = make(map[uint64]*head)
	}
	c.heads[hash] = h
	return h
}

func mix(hash uint64, s string) uint64 {
	const odd = 0x9E3779B97F4A7C15
	for ; len(s) >= 8; s = s[8:] {
		hash = bits.RotateLeft64(hash*odd, 29) ^ binary.LittleEndian.Uint64([]byte(s[:8]))
	}
	for i := range len(s) {
		hash = hash*257 + uint64(s[i])
	}
	return hash
}
