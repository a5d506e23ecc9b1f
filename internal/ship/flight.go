package ship

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/ctxtime"
	"github.com/shout/shout/internal/wire"
)

const (
	// With no acknowledgement of anything for this long, a message goes again.
	// A stream that is only slow gets longer, or retries would add to its load.
	ackPatience    = 2 * time.Second
	maxAckPatience = 16 * time.Second
	retryPause     = 200 * time.Millisecond
	maxRefusals    = 3
	// After an outage, subscribers get this long to come back before a message
	// that reached nobody counts as delivered.
	subscriberPatience = 3 * time.Second
)

// The codes of JetStream's errors that the courier acts on.
const (
	codeUnavailable    = 10008
	codeTooLarge       = 10054
	codeStreamNotFound = 10059
	codeStillStoring   = 10158
	codeTooMany        = 10167
)

// A parcel is a message, and whose events it holds.
type parcel struct {
	wire.Message
	foreign bool
}

// A flight is a parcel on its way.
type flight struct {
	parcel
	send     *send
	state    flightState
	id       uint64    // of its last publish
	at       time.Time // when the server had read that
	firstID  uint64
	firstAt  time.Time
	answered bool // with an error, or with "no responders"
	unheard  bool
	tries    int
	refusals int
}

type flightState uint8

const (
	unsent  flightState = iota
	written             // to the connection
	read                // by the server
	settled
)

// launch adds a flight, which the next publish will send.
func (c *courier) launch(p parcel, s *send) {
	s.unsettled++
	c.inFlight += len(p.Body)
	c.unsent++
	c.flights = append(c.flights, &flight{parcel: p, send: s})
}

func (c *courier) hasRoom() bool {
	return c.inFlight < maxInFlight && len(c.flights) < maxFlights && c.unread < c.window
}

func (c *courier) resend(f *flight) {
	if f.state == written || f.state == read {
		if f.id != f.firstID { // the answer to the first may still come
			delete(c.awaiting, f.id)
		}
		f.state, f.answered, f.unheard = unsent, false, false
		f.tries++
		c.unsent++
	}
}

// settle ends a flight, which is delivered or else has been put elsewhere.
func (c *courier) settle(f *flight, delivered bool) {
	if f.state == unsent {
		c.unsent--
	}
	delete(c.awaiting, f.id)
	delete(c.awaiting, f.firstID)
	f.state = settled
	f.send.unsettled--
	c.inFlight -= len(f.Body)
	c.tally.progressed, c.moved = true, true
	switch {
	case !delivered:
		return
	case f.foreign:
		c.tally.recovered += uint64(f.Events)
	default:
		c.tally.delivered += uint64(f.Events)
	}
	c.refusals.accepted(c, f.Subject)
	if c.unanswered {
		c.unanswered = false
		c.config.Trouble.Clear("connection", c.name+" answers again")
	}
}

// publish sends the flights that are due, as far as the window allows, and
// reports whether it did anything.
func (c *courier) publish(now time.Time) (acted bool) {
	c.sweep()
	if c.unsent == 0 {
		return false
	}
	socket := c.socket()
	err := socket.cork(true)
	for i := c.firstUnsent(); i < len(c.flights) && c.unread < c.window && err == nil; i++ {
		f := c.flights[i]
		if f.state != unsent {
			continue
		}
		switch acted = true; {
		case c.refusals.has(f.Subject):
			acted = c.park(f, nil, now)
		case len(f.Body) > c.bodyLimit():
			c.divide(i)
		default:
			err = c.write(f, now)
		}
	}
	if err = errors.Join(err, socket.cork(false)); err != nil {
		// The next check of the connection sorts out what became of it.
		if errors.Is(err, nats.ErrMaxPayload) {
			c.maxPayload = int(c.nc.MaxPayload())
		}
		c.config.Trouble.Raise("connection", fmt.Errorf("cannot publish to %s, keeping events for later: %w", c.name, err))
		c.setDown(nil)
		ctxtime.Sleep(c.ctx, retryPause/10)
	}
	return acted
}

// sweep drops the settled flights at the front.
func (c *courier) sweep() {
	for len(c.flights) > 0 && c.flights[0].state == settled {
		c.flights[0], c.flights = nil, c.flights[1:]
	}
}

// firstUnsent searches from the end, where new flights are.
func (c *courier) firstUnsent() int {
	i := len(c.flights)
	for found := 0; found < c.unsent; {
		if i--; c.flights[i].state == unsent {
			found++
		}
	}
	return i
}

func (c *courier) write(f *flight, now time.Time) error {
	c.lastID++
	m := &c.message
	m.Subject, m.Data, m.Reply = f.Subject, f.Body, ""
	m.Header[nats.MsgIdHdr][0], m.Header[wire.OrderHeader][0] = f.ID, f.Order
	if c.inbox != "" {
		m.Reply = c.inbox + strconv.FormatUint(c.lastID, 10)
	}
	if err := c.nc.PublishMsg(m); err != nil {
		return err
	}
	f.id, f.state, c.awaiting[c.lastID] = c.lastID, written, f
	if f.firstID == 0 {
		f.firstID, f.firstAt = f.id, now
	}
	c.unsent--
	c.wrote(len(f.Body))
	return nil
}

// divide replaces the flight at an index with smaller ones.
func (c *courier) divide(i int) {
	f, end := c.flights[i], len(c.flights)
	for _, m := range split(f.Message, c.bodyLimit()) {
		c.launch(parcel{m, f.foreign}, f.send)
	}
	c.flights = slices.Concat(c.flights[:i+1], c.flights[end:], c.flights[i+1:end])
	c.settle(f, false)
}

// answer takes what came back for a publish: JetStream's word, the server's
// "no responders", or a stray reply from some subscriber.
func (c *courier) answer(m *nats.Msg) {
	id, _ := strconv.ParseUint(strings.TrimPrefix(m.Subject, c.inbox), 10, 64)
	f, body := c.awaiting[id], event.Value(m.Data)
	stream, _ := body.Get("stream")
	failure, failed := body.Get("error")
	if _, hasSeq := body.Get("seq"); hasSeq && stream.Text() != "" {
		c.sawStream(stream.Text(), f)
	} else if !failed && m.Header.Get("Status") != "503" {
		return
	}
	now := time.Now()
	switch {
	case f == nil, id != f.id && (failed || len(body) == 0):
		return
	case len(body) == 0:
		f.unheard, f.answered = true, true
	case !failed:
		c.coverage.lastAck, c.coverage.lastAckAt = max(c.coverage.lastAck, id), now
		if id == f.firstID {
			c.coverage.ackDelay = now.Sub(f.firstAt)
		}
		c.settle(f, true)
		c.config.Trouble.Clear("stream", "JetStream acknowledges events again")
	case stream != "":
		c.refuse(f, failure, now)
	}
	if f.state == read {
		c.reviewBy(now)
	}
}

// refuse handles an error from a stream.
func (c *courier) refuse(f *flight, failure event.Value, now time.Time) {
	f.answered = true
	code, _ := failure.Get("err_code")
	description, _ := failure.Get("description")
	switch n, _ := code.Int(); {
	case n == codeUnavailable || n == codeStillStoring || n == codeTooMany:
	case n == codeTooLarge && len(f.Body) > minLimit:
		c.coverage.maxMessage = min(c.bodyLimit()+wire.HeaderRoom, len(f.Body)/2+wire.HeaderRoom)
		c.resend(f)
	default:
		if f.refusals++; f.refusals >= maxRefusals {
			c.park(f, errors.New(description.Text()), now)
		}
	}
}

func (c *courier) reviewBy(t time.Time) {
	if c.reviewAt.IsZero() || t.Before(c.reviewAt) {
		c.reviewAt = t
	}
}

// review settles or sends again the flights that the server has read.
func (c *courier) review(now time.Time) {
	c.reviewAt = time.Time{}
	failing, patience := false, min(max(4*c.coverage.ackDelay, ackPatience), maxAckPatience)
	for _, f := range c.flights {
		if f.state != read {
			continue
		}
		var due time.Time
		switch c.coverage.needsAck(f, c.since, now) {
		case unsure:
			c.reviewBy(now.Add(retryPause / 4))
			continue
		case no:
			if !f.unheard || !c.wasDown || c.closing || f.at.Sub(c.since) > subscriberPatience {
				c.settle(f, true)
				continue
			}
			due = f.at.Add(retryPause)
		case yes:
			// Acknowledgements come in order, so one that was overtaken is lost.
			if due = latest(f.at, c.coverage.lastAckAt).Add(patience); f.answered || f.id < c.coverage.lastAck {
				due = f.at.Add(retryPause << min(f.tries/4, 3))
			}
			if !now.Before(due) {
				failing = true
				if f.tries > 2 || !f.answered && f.id > c.coverage.lastAck {
					c.config.Trouble.Raise("stream", errNoAck)
				}
			}
		}
		if now.Before(due) {
			c.reviewBy(due)
		} else {
			c.resend(f)
		}
	}
	c.flights = slices.DeleteFunc(c.flights, func(f *flight) bool { return f.state == settled })
	if failing {
		c.startLookup() // the stream may be gone
	}
}

var errNoAck = errors.New("JetStream does not acknowledge events; keeping them and trying again")

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
