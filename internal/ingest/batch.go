package ingest

import (
	"context"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/wire"
)

const (
	// maxRemembered is roughly the memory that lanes may take. Beyond it all
	// are forgotten, and their services go on under new runs.
	maxRemembered = 16 << 20
	// What is counted against that for a lane or a subject, and for a line.
	entryCost, lineCost = 512, 64
)

// A batch is the messages that are sent and confirmed together.
type batch struct {
	outcome  *outcome
	messages []wire.Message
	events   int
	buffers
}

// deliver returns how many of the batch's events were not confirmed, and why.
func (b *batch) deliver(ctx context.Context, link *Uplink) (failed int, cause error) {
	messages := make([]*nats.Msg, len(b.messages))
	for i := range messages {
		messages[i] = b.messages[i].NATS()
	}
	for i, err := range link.Deliver(ctx, messages) {
		if err != nil {
			failed, cause = failed+b.messages[i].Events, err
		}
	}
	return failed, cause
}

type buffers struct{ lines, bodies []byte }

// A lane is one run's events on their way into messages.
type lane struct {
	key      laneKey
	run      string
	seq      uint64 // the last one added
	packer   *wire.Packer
	subjects map[subjectKey][]byte
	// unpacked counts the lines in the packer, and peak the most it has had.
	unpacked, peak int
}

// A laneKey has no run for events that the Publisher numbers itself.
type laneKey struct{ service, run string }

type subjectKey struct {
	eventType event.Type
	component string
}

// A batcher numbers events and packs them into batches.
type batcher struct {
	prefix  string
	maxBody int // 0 until the server has told
	open    *batch
	spare   buffers

	census     *census
	lanes      map[laneKey]*lane
	lastLane   *lane
	unpacked   []*lane
	remembered int
}

func newBatcher(prefix string) batcher {
	return batcher{prefix: prefix, open: newBatch(buffers{}), census: newCensus(), lanes: make(map[laneKey]*lane)}
}

func newBatch(b buffers) *batch {
	return &batch{outcome: &outcome{done: make(chan struct{})}, buffers: b}
}

func (b *batcher) hasRoom() bool { return b.maxBody > 0 && len(b.open.lines) < maxBatch }

// add puts e in the open batch.
func (b *batcher) add(e *event.Event) (shortened bool) {
	l := b.laneFor(e)
	start := len(b.open.lines)
	b.open.lines = append(e.AppendJSON(b.open.lines), '\n')
	if shortened = len(b.open.lines)-start > b.maxBody; shortened {
		encode.Shorten(e, b.maxBody)
		b.open.lines = append(e.AppendJSON(b.open.lines[:start]), '\n')
	}
	line := b.open.lines[start:]
	if l.packer.Size()+len(line) > b.maxBody {
		b.pack(l)
	}
	if l.unpacked++; l.unpacked == 1 {
		b.unpacked = append(b.unpacked, l)
	}
	l.packer.Add(b.subject(l, e), e.Seq, line)
	b.open.events++
	return shortened
}

// laneFor returns e's lane. Unless e keeps its own number, and so its subject,
// it is numbered and its names are counted.
func (b *batcher) laneFor(e *event.Event) *lane {
	key := laneKey{service: e.Service}
	if e.Seq > 0 && e.Seq < 1<<62 && e.Run != "" && event.Token(e.Run) == e.Run {
		key.run = e.Run
	} else {
		b.census.admit(e)
		key.service = e.Service
	}
	l := b.lastLane
	if l == nil || l.key != key {
		l = b.lanes[key]
	}
	if l == nil {
		key = laneKey{strings.Clone(key.service), strings.Clone(key.run)}
		l = &lane{key: key, run: key.run, subjects: make(map[subjectKey][]byte)}
		if key.run == "" {
			l.run = wire.NewRun()
		}
		l.packer = wire.NewPacker(l.run)
		b.lanes[key] = l
		b.remembered += entryCost + len(key.service)
	}
	if key.run == "" {
		e.Run, e.Seq = l.run, l.seq+1
	} else if e.Seq != l.seq+1 {
		// A message's header vouches for all of a stretch of the run. What the
		// sender left out may come by another way, and must not pass for seen.
		b.pack(l)
		l.packer = wire.NewPacker(l.run)
	}
	l.seq, b.lastLane = e.Seq, l
	return l
}

func (b *batcher) subject(l *lane, e *event.Event) []byte {
	subject := l.subjects[subjectKey{e.Type, e.Component}]
	if subject == nil {
		subject = []byte(e.Subject(b.prefix))
		l.subjects[subjectKey{e.Type, strings.Clone(e.Component)}] = subject
		b.remembered += entryCost + len(e.Component)
	}
	return subject
}

func (b *batcher) pack(l *lane) {
	if l.unpacked == 0 {
		return
	}
	start, size := len(b.open.bodies), l.packer.Size()
	b.open.bodies = slices.Grow(b.open.bodies, size)[:start+size]
	b.open.messages = append(b.open.messages, l.packer.Pack(b.open.bodies[start:])...)
	b.remembered += lineCost * max(l.unpacked-l.peak, 0)
	l.unpacked, l.peak = 0, max(l.peak, l.unpacked)
}

// seal returns the open batch, and opens one for bodies of up to maxBody bytes.
func (b *batcher) seal(maxBody int) *batch {
	for _, l := range b.unpacked {
		b.pack(l)
	}
	clear(b.unpacked)
	b.unpacked = b.unpacked[:0]
	if b.remembered > maxRemembered {
		b.lanes, b.lastLane, b.remembered = make(map[laneKey]*lane), nil, 0
	}
	sealed := b.open
	b.open, b.spare, b.maxBody = newBatch(b.spare), buffers{}, maxBody
	return sealed
}

// recycle takes back the memory of a batch that is done with.
func (b *batcher) recycle(done *batch) {
	if cap(done.lines) <= 2*maxBatch {
		b.spare = buffers{done.lines[:0], done.bodies[:0]}
	}
	done.buffers, done.messages = buffers{}, nil
}
