package ship

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"sync"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/spool"
	"github.com/shout/shout/internal/wire"
)

const (
	// A send is cut at sendSize, or later if it has many subjects: its
	// messages should be worth their headers.
	sendSize    = 256 << 10
	messageSize = 16 << 10
	// minLimit is the least that a line is shortened to.
	minLimit = 600
)

// A feed turns one spool into sends, and releases them in order.
type feed struct {
	spool        *spool.Spool
	run          string
	packer       *wire.Packer
	isAside      func(subject string) bool
	foreign      bool    // a dead process's
	sends        []*send // not yet released
	read         uint64  // sends up to this seq have been read by the server
	released     uint64
	lastMessages int  // in the last send
	caughtUp     bool // the last send took all that there was
}

// A send is the messages made of one stretch of a spool.
type send struct {
	last      uint64
	unsettled int
	buffer    *[]byte
}

func newFeed(s *spool.Spool, run string, isAside func(string) bool) *feed {
	f := &feed{spool: s, run: run, isAside: isAside}
	f.resetPacker()
	return f
}

func (f *feed) resetPacker() {
	f.packer = wire.NewPacker(f.run)
	f.packer.Aside = f.isAside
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

	var parcels []parcel
	limit, size, full := c.bodyLimit(), 0, false
	room := min(limit, c.window/2)
	stretch.Each(func(r *spool.Record) bool {
		line := r.Data
		if len(line) > limit && !r.Packed {
			line = Shorten(line, limit)
		}
		if size > 0 && size+len(line) > min(room, max(sendSize, f.packer.Parts()*messageSize)) ||
			r.Seq > through || len(parcels) == maxFlights/4 || f.packer.Parts() == maxFlights/4 {
			full = true
			return false
		}
		if size += len(line); r.Packed {
			parcels = append(parcels, unpark(r))
		} else {
			f.packer.Add(r.Subject, r.Seq, line)
		}
		return true
	})
	s := &send{buffer: getBuffer(f.packer.Size())}
	err := spool.Guard(func() {
		for _, m := range f.packer.Pack(*s.buffer) {
			parcels = append(parcels, parcel{Message: m})
		}
	})
	if err != nil {
		stretch.Abandon(err)
		parcels = nil
		f.resetPacker()
	}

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

	f.sends, f.lastMessages, f.caughtUp, c.moved = append(f.sends, s), len(parcels), !full, true
	for _, p := range parcels {
		if p.foreign = p.foreign || f.foreign; f == c.refusals.feed {
			c.refusals.taken(p)
		}
		c.launch(p, s)
	}
}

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
