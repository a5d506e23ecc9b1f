// Package ship carries events from log calls to NATS. A log call appends to
// the spool; one goroutine, the courier, sends what is there in batches and
// releases it once the broker has confirmed it.
package ship

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/entry"
	"github.com/shout/shout/internal/spool"
	"github.com/shout/shout/internal/trouble"
)

// Config holds a Shipper's settings.
type Config struct {
	// Origin has the run, service, host and pid of the shipper's own events.
	Origin event.Event
	Prefix string
	// Dir is the service's spool directory. Blank keeps the spool in memory.
	Dir          string
	SpoolSize    int64
	History      int // bytes of released records to keep
	WaitWhenFull bool
	Trouble      *trouble.Reporter
	// Connected, if set, is called by the courier after each connect and
	// reconnect, before it sends anything.
	Connected func(*nats.Conn)
}

// Stats count events. Logged is always Delivered + Pending + Dropped.
type Stats struct {
	Logged, Delivered, Pending, Dropped uint64
	// Recovered and Damaged are of dead processes' events.
	Recovered, Damaged uint64
	Connected, Stored  bool
}

// A Shipper takes events from any goroutine. It holds them until it is started
// with Dial, Borrow or Serve.
type Shipper struct {
	config      Config
	lossSubject string // of the warnings of lost events
	maxRecord   int
	wake        chan struct{} // holds one call for the courier
	ctx         context.Context
	stop        context.CancelFunc
	tasks       sync.WaitGroup

	routine, errors budget
	crowded         atomic.Bool // mirrors the spool
	unheard         atomic.Bool // nobody listens, so nothing is sent; set under mu

	_ [128]byte // keeps what every call reads off the cache lines that every call writes

	mu       sync.Mutex // guards what follows, and the store's spools
	store    *spool.Store
	spool    *spool.Spool
	seq      uint64
	stats    Stats
	untold   uint64 // events lost since the bus was last told
	closed   bool
	volatile int  // events that closed spools had only in memory
	asleep   bool // the courier waits to be woken
	conn     *nats.Conn
	changed  chan struct{} // closed at the next change of progress, if anyone waits
	progress
}

// progress is what the courier tells those who wait.
type progress struct {
	left       uint64 // events up to this seq have left the process
	settled    uint64 // and up to this one are confirmed, or set aside as refused
	refused    uint64 // events of this process that are set aside
	anyRefused bool
	retrying   bool // refused events are on their way again
	unsettled  int  // bytes in flight
	owedSince  time.Time
	starting   bool // the first connection and recovery are still waited for
	recovering bool
	down       bool
	sluggish   bool // a wait ran out, and nothing has left since
	pacing     bool // a sink of this process is being waited for

	// These go the other way.
	waiters, confirmWaiters int
}

// New returns a Shipper that does not send yet.
func New(config Config) *Shipper {
	s := &Shipper{config: config, wake: make(chan struct{}, 1)}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.store = spool.NewStore(config.Dir, config.SpoolSize, config.Trouble)
	s.maxRecord = s.store.MaxRecord()
	s.lossSubject = (&event.Event{Type: event.Warn, Service: config.Origin.Service, Component: ownComponent}).Subject(config.Prefix)
	orphans := s.store.FindOrphans()
	s.store.Count(orphans)
	s.recovering = len(orphans) > 0
	s.spool = s.store.New(config.Origin.Run, config.History)
	s.spool.SetOrigin(config.Origin.AppendJSON(nil))
	return s
}

// MaxRecord returns the size past which an event must go through AppendEvent, which shortens it.
func (s *Shipper) MaxRecord() int { return s.maxRecord }

// ErrClosed is the error of what comes after Close.
var ErrClosed = errors.New("the handler is closed")

// Append numbers an event and puts it in the spool, or counts it as dropped.
// After Close, seq is 0.
func (s *Shipper) Append(r spool.Sealed) (seq uint64) {
	s.mu.Lock()
	seq, err := s.appendLocked(r, true)
	s.mu.Unlock()
	if err != nil {
		s.config.Trouble.Raise("full", err)
	}
	return seq
}

// AppendEvent is Append for an event that is not encoded yet, and may be of
// another process or of any size. It goes out under this shipper's run.
func (s *Shipper) AppendEvent(e event.Event) (seq uint64) { return s.Append(s.seal(e)) }

func (s *Shipper) seal(e event.Event) spool.Sealed {
	e.Run, e.Seq = s.config.Origin.Run, 0
	encode.Shorten(&e, s.maxRecord)
	line := e.AppendJSON(spool.Begin(nil))
	return spool.Seal(line[:len(line)-len("}")], e.Type, spool.Line, []byte(e.Subject(s.config.Prefix)))
}

var (
	errDropLesser  = fmt.Errorf("dropping debug and info events: %w, and the broker takes none", spool.ErrFull)
	errDropProblem = errors.New("dropping warnings and errors too: the spool is full of them, and the broker takes none")
)

// appendLocked is Append. The shipper's own events, which are not fromCaller,
// never wait for room and are taken after Drain too.
func (s *Shipper) appendLocked(r spool.Sealed, fromCaller bool) (seq uint64, loss error) {
	for t := r.Type(); ; {
		if fromCaller && s.closed {
			s.stats.Logged++
			s.stats.Dropped++
			return 0, nil
		}
		seq = s.seq + 1
		if t < event.Warn && s.spool.Crowded() && s.givingUpLocked() {
			s.lostLocked(1)
			loss = errDropLesser
			break
		}
		if s.spool.Append(r, seq) == nil {
			break
		}
		if s.unheard.Load() && s.spool.HasUnread() { // no courier will make room
			s.skipLocked()
			continue
		}
		if fromCaller && !s.givingUpLocked() {
			s.awaitRoomLocked(maxWait)
			continue
		}
		if loss = errDropLesser; t >= event.Warn {
			if s.lostLocked(s.spool.Thin()); s.spool.Append(r, seq) == nil {
				break
			}
			loss = errDropProblem
		}
		s.lostLocked(1)
		break
	}
	s.seq = seq
	s.stats.Logged++
	if s.unheard.Load() {
		if seq%skipEvery == 0 || s.spool.Crowded() {
			s.skipLocked()
		}
	} else if s.asleep {
		s.wakeLocked()
	}
	s.gaugeLocked()
	return seq, loss
}

// skipEvery is how many unheard events gather before they are released.
const skipEvery = 256

func (s *Shipper) skipLocked() {
	s.stats.Delivered += uint64(s.spool.Skip())
	s.left, s.settled = s.seq, s.seq
}

// givingUpLocked reports whether events are dropped when there is no room.
func (s *Shipper) givingUpLocked() bool {
	return !s.config.WaitWhenFull && s.stalledLocked()
}

func (s *Shipper) lostLocked(events int) {
	s.stats.Dropped += uint64(events)
	s.untold += uint64(events)
}

func (s *Shipper) gaugeLocked() {
	if crowded := s.spool.Crowded(); crowded != s.crowded.Load() {
		s.crowded.Store(crowded)
	}
}

func (s *Shipper) wakeLocked() {
	s.asleep = false
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

const ownComponent = "shout"

// tellLossLocked logs a warning of the events lost since the last one.
func (s *Shipper) tellLossLocked() {
	e := s.config.Origin
	e.Time, e.Type, e.Level, e.Component = time.Now(), event.Warn, event.Warn.Level(), ownComponent
	e.Message = fmt.Sprintf("%d events were lost: the spool was full or damaged", s.untold)
	e.Fields = event.Object(event.Member{Key: "dropped", Value: event.Value(strconv.FormatUint(s.untold, 10))})
	s.untold = 0
	_, _ = s.appendLocked(s.seal(e), false)
}

// Stats returns the counts so far.
func (s *Shipper) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unheard.Load() && !s.closed {
		s.skipLocked()
	}
	stats := s.stats
	stats.Pending = s.pendingLocked()
	return stats
}

func (s *Shipper) pendingLocked() uint64 { return s.stats.Logged - s.stats.Delivered - s.stats.Dropped }

// History returns the lines that are still kept, and the last seq so far. They
// can be read once, and each is valid until the next.
func (s *Shipper) History() (lines iter.Seq[[]byte], last uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept, x := s.spool.History(), entry.NewExpander(s.config.Origin, s.config.Prefix)
	return func(yield func([]byte) bool) {
		var line []byte
		kept.Each(func(r *spool.Record) bool {
			line, _ = appendLine(line[:0], r, x)
			return yield(line)
		})
	}, s.seq
}

// SetHeard says whether anyone listens to an embedded server. While nobody
// does, events are released unsent. Call it with false only before Serve.
func (s *Shipper) SetHeard(heard bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unheard.Load() {
		s.skipLocked()
	}
	s.unheard.Store(!heard)
}

// Conn returns the connection once there is one, which may not be up yet.
func (s *Shipper) Conn(ctx context.Context) (*nats.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.conn == nil && !s.closed && ctx.Err() == nil {
		s.pauseLocked(maxWait)
	}
	if s.closed {
		return nil, ErrClosed
	}
	if s.conn == nil {
		return nil, ctx.Err()
	}
	return s.conn, nil
}
