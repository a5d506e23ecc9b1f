package order

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/wire"
)

// logged returns a run's events, spread over types and components, with holes in their seqs.
func logged(random *rand.Rand, n, components int) []event.Event {
	events := make([]event.Event, n)
	seq := uint64(0)
	for i := range events {
		seq += 1 + uint64(random.IntN(10)/9)
		eventType := event.Debug + event.Type(random.IntN(4))
		events[i] = event.Event{
			Type: eventType, Level: eventType.Level(), Service: "shop", Run: "r", Seq: seq,
			Component: fmt.Sprint("c", random.IntN(components)),
		}
	}
	return events
}

// spelled returns events from seq 1 on, one for each word such as "db" or "db:warn".
func spelled(words string) (events []event.Event) {
	for i, word := range strings.Fields(words) {
		component, name, _ := strings.Cut(word, ":")
		eventType, _ := event.ParseType(name)
		events = append(events, event.Event{Type: eventType, Level: eventType.Level(), Service: "shop", Component: component, Run: "r", Seq: uint64(i + 1)})
	}
	return events
}

func packSend(p *wire.Packer, events []event.Event) []wire.Message {
	for i := range events {
		e := &events[i]
		p.Add([]byte(e.Subject("shout")), e.Seq, append(e.AppendJSON(nil), '\n'))
	}
	return p.Pack(make([]byte, p.Size()))
}

// pack cuts events into sends of random sizes.
func pack(random *rand.Rand, events []event.Event) (sends [][]wire.Message) {
	for p := wire.NewPacker("r"); len(events) > 0; {
		n := min(1+random.IntN(60), len(events))
		sends, events = append(sends, packSend(p, events[:n])), events[n:]
	}
	return sends
}

// A reader is a Sequencer behind a broker that filters by subject.
type reader struct {
	*Sequencer
	filter    event.Filter
	now       time.Duration
	position  uint64
	gaps      []Gap
	gapsAt    []int // how many events came before each
	malformed []string
}

func newReader(f event.Filter) *reader {
	r := &reader{filter: f}
	r.Sequencer = New(Config{
		Filter:      f,
		OnGap:       func(g Gap) { r.gaps, r.gapsAt = append(r.gaps, g), append(r.gapsAt, len(r.Events)) },
		OnMalformed: func(_, line string, _ error) { r.malformed = append(r.malformed, line) },
	})
	return r
}

func (r *reader) get(messages ...wire.Message) {
	for _, m := range messages {
		if t, service, component, _ := wire.SplitSubject(m.Subject); r.filter.Match(&event.Event{Type: t, Service: service, Component: component}) {
			r.position++
			r.Add(&Message{Subject: m.Subject, Order: m.Order, Body: string(m.Body), Position: r.position, Arrived: r.now})
		}
	}
}

func (r *reader) wait(d time.Duration) {
	r.now += d
	r.Expire(r.now)
}

func (r *reader) holds() bool {
	_, holding := r.OldestHeld()
	return holding
}

func seqs(f event.Filter, events []event.Event) (seqs []uint64) {
	for i := range events {
		if f.Match(&events[i]) {
			seqs = append(seqs, events[i].Seq)
		}
	}
	return seqs
}

func (r *reader) seqs() []uint64 { return seqs(event.Filter{}, r.Events) }

var filters = []event.Filter{
	{}, {Types: event.Problems}, {Types: event.Only(event.Debug)},
	{Components: []string{"c1"}}, {Types: event.Common, Components: []string{"c0", "c2", "c38", "c9"}},
}

// forSeeds runs a property over seeds, filters, and few and many components.
func forSeeds(t *testing.T, check func(t *testing.T, random *rand.Rand, r *reader, events []event.Event)) {
	for seed := range uint64(90) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			check(t, random, newReader(filters[seed%5]), logged(random, 400, []int{1, 3, 40}[seed%3]))
		})
	}
}

func TestHealthyRunIsNeverHeldPastItsSend(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand, r *reader, events []event.Event) {
		for _, send := range pack(random, events) {
			if r.get(send...); len(r.filter.Components) > 0 {
				r.wait(briefly)
			}
			require.False(t, r.holds())
		}
		assert.Equal(t, seqs(r.filter, events), r.seqs())
		assert.Empty(t, r.gaps)
		assert.Zero(t, r.heldSize)
	})
}

func TestJoiningMidwayIsNoGap(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand, r *reader, events []event.Event) {
		messages := slices.Concat(pack(random, events)...)
		whole := newReader(r.filter)
		messages = messages[random.IntN(len(messages)):]
		for _, m := range messages {
			m.Order = ""
			whole.get(m)
		}
		r.get(messages...)
		r.wait(briefly)
		assert.Equal(t, slices.Sorted(slices.Values(whole.seqs())), r.seqs())
		assert.Empty(t, r.gaps)
	})
}

func TestRetriedPartsAreWaitedFor(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand, r *reader, events []event.Event) {
		r.filter.Components = nil
		r = newReader(r.filter)
		sends := pack(random, events)
		for len(r.Events) == 0 {
			r.get(sends[0]...)
			sends = sends[1:]
		}
		messages := slices.Concat(slices.Concat(sends...), slices.Concat(sends[:len(sends)/2]...))
		random.Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })
		r.get(messages...)
		assert.Equal(t, seqs(r.filter, events), r.seqs())
		assert.Empty(t, r.gaps)
	})
}

// A program dies in the middle of a send, and another sends its spool again
// through a stream, which drops the messages whose ids it knows.
func TestResendPackedDifferently(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand, r *reader, events []event.Event) {
		sends := pack(random, events)
		dying := 1 + random.IntN(len(sends)-1)
		sent := append(slices.Concat(sends[:dying]...), sends[dying][:random.IntN(len(sends[dying]))]...)
		r.get(sent...)

		unconfirmed, _ := wire.ParseOrder(sends[random.IntN(dying+1)][0].Order)
		spool := slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool { return e.Seq < unconfirmed.First })
		sendHidden := false
		for _, send := range pack(random, spool) {
			twin := newReader(r.filter)
			twin.get(send...)
			before := r.position
			r.get(slices.DeleteFunc(send, func(m wire.Message) bool {
				return slices.ContainsFunc(sent, func(earlier wire.Message) bool { return earlier.ID == m.ID })
			})...)
			sendHidden = sendHidden || twin.position > 0 && r.position == before
		}
		if r.wait(briefly); sendHidden || len(r.filter.Components) > 0 {
			r.wait(Patience) // the reader cannot count the parts
		} else {
			assert.Empty(t, r.gaps)
		}
		requireOrderButForGaps(t, r)
		assert.ElementsMatch(t, seqs(r.filter, events), r.seqs())
	})
}

// requireOrderButForGaps checks that each event which is out of order lies in a gap reported before it.
func requireOrderButForGaps(t *testing.T, r *reader) {
	t.Helper()
	var highest uint64
	for i, seq := range r.seqs() {
		excused := seq > highest
		for n, g := range r.gaps {
			excused = excused || r.gapsAt[n] <= i && g.From <= seq && seq <= g.To
		}
		require.True(t, excused, "seq %d came after %d; gaps %v", seq, highest, r.gaps)
		highest = max(highest, seq)
	}
}

func TestDelayedPartsComeOnceAndAfterAGap(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand, r *reader, events []event.Event) {
		var delayed []wire.Message
		for _, m := range slices.Concat(pack(random, events)...) {
			if random.IntN(15) == 0 {
				delayed = append(delayed, m)
				continue
			}
			r.get(m)
			r.wait(time.Duration(random.IntN(40)) * time.Millisecond)
		}
		r.wait(Patience)
		require.False(t, r.holds())
		r.get(slices.Concat(delayed, delayed)...)
		r.wait(Patience)
		requireOrderButForGaps(t, r)
		assert.ElementsMatch(t, seqs(r.filter, events), r.seqs())
	})
}

func TestEachLostPartIsWaitedForThenReported(t *testing.T) {
	events := spelled("a a b c a a")
	for lost, want := range [][]uint64{{1, 3, 4, 5, 6}, {1, 2, 4, 5, 6}, {1, 2, 3, 5, 6}} {
		r, p := newReader(event.Filter{}), wire.NewPacker("r")
		r.get(packSend(p, events[:1])...)
		r.get(slices.Delete(packSend(p, events[1:4]), lost, lost+1)...)
		r.wait(time.Second)
		r.get(packSend(p, events[4:])...)
		r.wait(time.Second - 1)
		position, _ := r.OldestHeld()
		assert.EqualValues(t, 2, position)
		assert.Equal(t, []uint64{1}, r.seqs())

		r.wait(1)
		assert.Equal(t, want, r.seqs())
		require.Len(t, r.gaps, 1)
		assert.Equal(t, span{2, 4}, span{r.gaps[0].From, r.gaps[0].To})
		assert.Equal(t, "shop", r.gaps[0].Sample.Service)
	}
}

func TestEndOfHistoryTellsACutSendFromALostOne(t *testing.T) {
	now := time.Now()
	for age, gaps := range map[time.Duration]int{0: 0, time.Hour: 1} {
		events := spelled("a b")
		events[0].Time = now.Add(-age)
		r := newReader(event.Filter{})
		r.get(packSend(wire.NewPacker("r"), events)[0])
		r.Conclude(now.Add(-time.Minute))
		assert.Len(t, r.gaps, gaps)
		assert.Equal(t, gaps == 0, r.holds())
	}
}

func TestRejoinReportsNothingTwice(t *testing.T) {
	events, p, r := spelled("a b a b a b"), wire.NewPacker("r"), newReader(event.Filter{})
	r.get(packSend(p, events[:2])[0])
	packSend(p, events[2:4])
	r.Rejoin()
	r.get(packSend(p, events[4:])...)
	assert.Equal(t, []uint64{1, 5, 6}, r.seqs())
	assert.Empty(t, r.gaps)
}

func TestRefusedSubjectHoldsUpNoOther(t *testing.T) {
	p, r := wire.NewPacker("r"), newReader(event.Filter{})
	p.Aside = func(subject string) bool { return strings.HasSuffix(subject, ".b") }
	for events := range slices.Chunk(spelled("a b:warn c a b:warn c"), 3) {
		r.get(slices.Delete(packSend(p, events), 1, 2)...)
	}
	assert.Equal(t, []uint64{1, 3, 4, 6}, r.seqs())
}

func TestDamagedLinesInAPartAreReported(t *testing.T) {
	r := newReader(event.Filter{})
	m := packSend(wire.NewPacker("r"), spelled("a a"))[0]
	m.Body = append(m.Body, "junk\n{\"seq\":99,\"message\":\"\"}\n{\"message\":\"\"}"...)
	r.get(m)
	assert.Equal(t, []uint64{1, 2, 99, 0}, r.seqs())
	assert.Equal(t, []string{"junk"}, r.malformed)
}

func TestHeldEventsAreBounded(t *testing.T) {
	p, r := wire.NewPacker("r"), newReader(event.Filter{})
	e := event.Event{Service: "shop", Run: "r", Message: strings.Repeat("x", 1<<20)}
	for e.Seq = 1; e.Seq < 40; e.Seq++ {
		if send := packSend(p, []event.Event{e}); e.Seq != 2 {
			r.get(send...)
		}
		require.LessOrEqual(t, r.heldSize, maxHeld)
	}
	assert.Len(t, r.Events, 38)
	assert.Len(t, r.gaps, 1)
}

func TestMemoryOfRunsIsBounded(t *testing.T) {
	r := newReader(event.Filter{})
	loose := func(run string, seq int) {
		r.Add(&Message{Subject: "shout.info.a.b", Body: fmt.Sprintf(`{"message":"","run":%q,"seq":%d}`, run, seq)})
		r.Events = r.Events[:0]
	}
	const runs = 120_000
	for i := range runs {
		loose(fmt.Sprint(i), 1)
		loose("sparse", 2*i+1)
		loose("busy", 1)
	}
	assert.EqualValues(t, runs-1, r.Repeats, "a run that is heard from is not forgotten")
	assert.Less(t, len(r.memory.runs), runs*3/4)
	assert.LessOrEqual(t, len(r.memory.runs["sparse"].subjects["shout.info.a.b"].seen), maxSpans)
}

func TestRangesAgreeWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 100 {
		var r ranges
		set := make(map[uint64]bool)
		for range 30 {
			first := 1 + random.Uint64N(200)
			s := span{first, first + random.Uint64N(6)}
			r = r.add(s)
			for seq := s.first; seq <= s.last; seq++ {
				set[seq] = true
			}
		}
		starts := 0
		for seq := range uint64(210) {
			if require.Equal(t, set[seq], r.has(seq)); set[seq] && !set[seq-1] {
				starts++
			}
		}
		require.Len(t, r, starts)
	}
}

func FuzzSeqOf(f *testing.F) {
	for _, line := range []string{
		`{"message":"","seq":12}`, `{"seq":3,"message":"","fields":{"a":1,"seq":4}}`,
		`{"message":"","seq":18446744073709551615}`, `{"seq":1,"message":"",",\"seq":2}`, "{\"message\":\"\",\"seq\":5}\r",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		seq := seqOf(line)
		if e, err := event.Decode(line); err == nil {
			require.Equal(t, e.Seq, seq)
		}
	})
}

// Whatever the headers claim, each line is delivered, reported or counted.
func FuzzSequencer(f *testing.F) {
	send := packSend(wire.NewPacker("r"), spelled("a b a"))
	f.Add(send[0].Order, string(send[0].Body), send[1].Order, string(send[1].Body))
	f.Fuzz(func(t *testing.T, order1, body1, order2, body2 string) {
		r := newReader(event.Filter{Types: event.All | event.Only(event.Meta)})
		lines := 0
		for i, m := range []wire.Message{{Order: order1, Body: []byte(body1)}, {Order: order2, Body: []byte(body2)}, {Order: order1, Body: []byte(body2)}} {
			if strings.Contains(string(m.Body), "\ufeff") {
				t.Skip()
			}
			m.Subject = fmt.Sprint("shout.info.shop.c", i%2)
			r.get(m)
			for line := range strings.Lines(string(m.Body)) {
				lines += min(len(strings.TrimSpace(line)), 1)
			}
		}
		r.wait(Patience)
		require.False(t, r.holds())
		require.Equal(t, lines, len(r.Events)+len(r.malformed)+int(r.Repeats))
	})
}
