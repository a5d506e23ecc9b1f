package entry

import (
	"strings"

	"github.com/shout/shout/event"
)

// An Encoder writes many events faster than [event.Event.AppendJSON], by
// remembering what they have in common. The zero value is ready. It is not safe
// for concurrent use.
type Encoder struct {
	clock clock
	last  *head
	heads map[uint64]*head // by a hash; of two that share one, the later is kept
}

// Append appends what AppendJSON would, and a newline.
func (c *Encoder) Append(b []byte, e *event.Event) []byte {
	nanos := uint32(e.Time.Nanosecond())
	if e.Seq == 0 || e.Extra != "" || e.Time.IsZero() || nanos%1e3 != 0 { // not as a handler makes them
		return append(e.AppendJSON(b), '\n')
	}
	if c.last == nil || !c.last.starts(e) {
		c.last = c.headOf(e)
	}
	b = append(c.clock.appendStart(b, e.Time.Unix(), nanos/1e3), c.last.text...)
	b = appendContext(event.AppendString(b, e.Message), e.Source, e.TraceID, e.SpanID)
	if len(e.Fields) > len("{}") {
		b = append(append(b, FieldsKey...), e.Fields...)
	}
	return AppendEnd(b, e.Seq)
}

func (h *head) starts(e *event.Event) bool {
	o := &h.event
	return o.Level == e.Level && o.Type == e.Type && o.PID == e.PID && o.Version == e.Version &&
		o.Component == e.Component && o.Run == e.Run && o.Service == e.Service && o.Host == e.Host
}

func (c *Encoder) headOf(e *event.Event) *head {
	const enoughOfRun = 4 // it is random
	hash := mix(mix(uint64(e.Level), e.Component), e.Run[:min(len(e.Run), enoughOfRun)])
	h := c.heads[hash]
	if h == nil || !h.starts(e) {
		if c.heads == nil || len(c.heads) == maxHeads {
			c.heads = make(map[uint64]*head)
		}
		h = newHead(e)
		for _, s := range [...]*string{&h.event.Service, &h.event.Component, &h.event.Host, &h.event.Run} {
			*s = strings.Clone(*s) // or it would keep a whole message in memory
		}
		c.heads[hash] = h
	}
	return h
}

func mix(hash uint64, s string) uint64 {
	for i := range len(s) {
		hash = hash*257 + uint64(s[i])
	}
	return hash
}
