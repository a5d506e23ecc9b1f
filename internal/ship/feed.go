package ship

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"sync"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/entry"
	"github.com/shout/shout/internal/spool"
	"github.com/shout/shout/internal/wire"
)

const (
	// A send is cut at sendSize, or later if it has many subjects: its
	// messages should be worth their headers. Readers hold a send until it is
	// whole, so larger ones would cost the order when many programs catch up at once.
	sendSize    = 256 << 10
	messageSize = 16 << 10
	// minLimit is the least that a line is shortened to.
	minLimit = 600
)

// A feed turns one spool into sends, and releases them in order.
type feed struct {
	spool                  *spool.Spool
	run                    string
	expander               *entry.Expander
	packer                 *wire.Packer
	foreign                bool    // a dead process's
	sends                  []*send // not yet released
	read                   uint64  // sends up to this seq have been read by the server
	released               uint64
	lastMessages, lastSize int  // of the last send
	caughtUp               bool // the last send took all that there was
}

// A send is the messages made of one stretch of a spool.
type send struct {
	last      uint64
	unsettled int
	buffer    *[]byte
}

func (c *courier) newFeed(s *spool.Spool, origin event.Event, isAside func(string) bool) *feed {
	f := &feed{spool: s, run: origin.Run, expander: entry.NewExpander(origin, c.config.Prefix), packer: wire.NewPacker(origin.Run)}
	f.packer.Aside = isAside
	return f
}

// appendLine appends the line of a record that holds one event, and returns its subject too.
func appendLine(b []byte, r *spool.Record, x *entry.Expander) (_, subject []byte) {
	if r.Kind == spool.Entry {
		return x.Append(b, r.Seq, r.Key, r.Data)
	}
	return entry.AppendEnd(append(b, r.Data...), r.Seq), r.Key
}

// releaseLocked releases the sends that are settled, up to the first that is not.
func (f *feed) releaseLocked() {
	if f == nil || len(f.sends) == 0 || f.sends[0].unsettled > 0 {
		return
	}
	for len(f.sends) > 0 && f.sends[0].unsettled == 0 {
		f.released = f.sends[0].last
		putBuffer(f.sends[0].buffer)
		f.sends[0], f.sends = nil, f.sends[1:]
	}
	f.spool.Release(f.released)
}

// pack makes flights of the next stretch of each feed that has one, and
// reports whether it made any.
func (c *courier) pack(liveToo bool) bool {
	if c.refusals.replaying() { // ahead of later events on the same subjects
		c.packFeed(c.refusals.feed, c.refusals.replayTo)
		return c.unsent > 0
	}
	if c.recovered != nil {
		c.packFeed(c.recovered, noLimit)
	}
	if liveToo {
		c.packFeed(c.live, noLimit)
	}
	return c.unsent > 0
}

const noLimit = ^uint64(0)

func (c *courier) packFeed(f *feed, through uint64) {
	mu := &c.mu
	mu.Lock()
	if !f.spool.HasUnread() || c.unheard.Load() {
		mu.Unlock()
		return
	}
	stretch := f.spool.Unread()
	mu.Unlock()

	parcels, buffer, full := c.packStretch(f, &stretch, through)
	s := &send{buffer: buffer}

	mu.Lock()
	lost := f.spool.Advance(&stretch)
	s.last = f.spool.ReadSeq()
	if f.foreign {
		c.stats.Damaged += uint64(lost)
		c.untold += uint64(lost)
	} else {
		c.lostLocked(lost)
	}
	mu.Unlock()
	if lost > 0 {
		c.config.Trouble.Raise("damage", fmt.Errorf("events are lost from the spool of run %s: %w", f.run, errDamaged))
	}

	f.sends, f.lastMessages, f.lastSize, f.caughtUp, c.moved = append(f.sends, s), len(parcels), 0, !full, true
	for _, p := range parcels {
		f.lastSize += len(p.Body)
		if p.foreign = p.foreign || f.foreign; f == c.refusals.feed {
			c.refusals.taken(p)
		}
		c.launch(p, s)
	}
}

// packStretch makes parcels of as much of a stretch as suits one send, and
// reports whether it left some. Their bodies lie in the buffer.
func (c *courier) packStretch(f *feed, stretch *spool.Stretch, through uint64) (parcels []parcel, buffer *[]byte, full bool) {
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	lines, limit, size := (*scratch)[:0], c.bodyLimit(), 0
	stretch.Each(func(r *spool.Record) bool {
		line, subject := r.Data, r.Key
		if start := len(lines); r.Kind != spool.Message {
			lines, subject = appendLine(lines, r, f.expander)
			if line = lines[start:]; len(line) > limit {
				line, lines = Shorten(line, limit), lines[:start]
			}
		}
		room := min(limit, c.window/2, max(sendSize, f.packer.Parts()*messageSize))
		full = size > 0 && size+len(line) > room ||
			r.Seq > through || len(parcels)+f.packer.Parts() == maxFlights/4
		if full {
			return false
		}
		if size += len(line); r.Kind == spool.Message {
			parcels = append(parcels, unpark(r))
		} else {
			f.packer.Add(subject, r.Seq, line)
		}
		return true
	})
	*scratch, buffer = lines, getBuffer(f.packer.Size())
	for _, m := range f.packer.Pack(*buffer) {
		parcels = append(parcels, parcel{Message: m})
	}
	return parcels, buffer, full
}

// scratches hold the lines of a send until they are sorted by subject.
var scratches = sync.Pool{New: func() any { return new([]byte) }}

var errDamaged = errors.New("its records are torn or damaged")

// bodyLimit returns the size of the largest body that the broker takes.
func (c *courier) bodyLimit() int {
	limit := c.maxPayload
	if c.coverage.maxMessage > 0 {
		limit = min(limit, c.coverage.maxMessage)
	}
	return max(limit-wire.HeaderRoom, minLimit)
}

// Shorten returns an event line in at most limit bytes.
func Shorten(line []byte, limit int) []byte {
	e, err := event.Decode(string(line))
	if err != nil {
		e = event.Event{Message: string(line)}
	}
	encode.Shorten(&e, limit)
	return append(e.AppendJSON(nil), '\n')
}

// split packs a message again, for a limit that is lower than it was.
func split(m wire.Message, limit int) (parts []wire.Message) {
	order, _ := wire.ParseOrder(m.Order)
	packer := wire.NewPacker(order.Run)
	for line := range bytes.Lines(m.Body) {
		e, _ := event.Decode(string(line))
		if len(line) > limit {
			line = Shorten(line, limit)
		}
		if packer.Size()+len(line) > limit {
			parts = append(parts, packer.Pack(make([]byte, packer.Size()))...)
		}
		packer.Add([]byte(m.Subject), e.Seq, line)
	}
	return append(parts, packer.Pack(make([]byte, packer.Size()))...)
}

// buffers holds the buffers of sends, by the logarithm of their size.
var buffers [32]sync.Pool

func getBuffer(size int) *[]byte {
	class := bits.Len(uint(max(size, 512) - 1))
	if b, ok := buffers[class].Get().(*[]byte); ok {
		return b
	}
	return new(make([]byte, 1<<class))
}

func putBuffer(b *[]byte) { buffers[bits.Len(uint(len(*b)-1))].Put(b) }
