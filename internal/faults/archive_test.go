//go:build unix

package faults

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/sink"
)

// An archivePlan is the work of a subscribed sink that writes a journal, with
// a line for each event and each gap.
type archivePlan struct {
	Journal string
	Durable bool
}

func runArchive(plan archivePlan) {
	journal, err := os.Create(plan.Journal)
	check(err)
	subscribe := sink.SubscribeLocal
	if settings := conn.FromEnv(); settings.URL != "" {
		nc, err := settings.Connect(nats.RetryOnFailedConnect(true))
		check(err)
		subscribe = func(s sink.Sink, f event.Filter, options ...sink.Option) (*sink.Subscription, error) {
			return sink.Subscribe(nc, s, f, options...)
		}
	}
	options := []sink.Option{sink.WithGapHandler(func(g sink.Gap) {
		_, err := fmt.Fprintln(journal, "gap", g.Cause, g.Run+".", g.From, g.To)
		check(err)
	})}
	if plan.Durable {
		options = append(options, sink.WithDurable("archive"))
	}
	var text []byte
	sub, err := subscribe(sink.Func(func(_ context.Context, events []event.Event) error {
		text = text[:0]
		for _, e := range events {
			name, key := e.Message, "n"
			if e.Component == "shout" {
				name, key = lossNotice, "dropped"
			}
			number, _ := e.Fields.Get(key)
			text = fmt.Appendln(text, "event", name, e.Run+".", e.Seq, number)
		}
		_, err := journal.Write(text)
		return err
	}), event.Filter{}, options...)
	check(err)
	say("ready")
	for range orders() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		check(sub.Flush(ctx))
		cancel()
		say(sub.Stats().Repeats)
	}
	check(sub.Close())
}

// lossNotice stands in the journal for the handler's warning of dropped events.
const lossNotice = "loss"

// An archive is the sink at which the outcome is judged, over one or more lives.
type archive struct {
	*process
	durable  bool
	env      []string
	journals []string
}

func (s *scene) archive(durable bool, env ...string) *archive {
	a := &archive{process: &process{scene: s}, durable: durable, env: env}
	a.up()
	return a
}

func (a *archive) up() {
	journal := a.path(fmt.Sprint("journal", len(a.journals)))
	a.journals = append(a.journals, journal)
	a.process = a.start(a.command("archive", archivePlan{journal, a.durable}, a.env...))
	a.hear(new(string))
}

// awaitGrowth returns once events get through again.
func (a *archive) awaitGrowth() {
	a.Helper()
	size := func() int64 {
		info, err := os.Stat(a.journals[len(a.journals)-1])
		require.NoError(a, err)
		return info.Size()
	}
	before := size()
	a.await("events at the sink", func() bool { return size() > before })
}

// An outcome is what the journals hold.
type outcome struct {
	numbers map[string]map[uint64]bool // by the writer's name
	gaps    []gap
	dropped uint64 // according to the loss notices
	repeats uint64 // that the subscription dropped, in its last life
	events  int
	again   int // events that came again after a crash of the sink
	skips   int // places where a run jumped ahead with no gap reported since its last event
	late    int // events that came out of order, after a gap
}

type gap struct {
	cause, run string
	from, to   uint64
}

// audit reads the journals once the sink has caught up, and checks that no
// event came twice in one life, or out of order without a gap reported before it.
func (a *archive) audit() *outcome {
	a.Helper()
	o := &outcome{numbers: make(map[string]map[uint64]bool)}
	fmt.Fprintln(a.stdin, "flush")
	a.hear(&o.repeats)

	type id struct {
		run string
		seq uint64
	}
	lifeOf, highest, gapsSeen := make(map[id]int), make(map[string]uint64), make(map[string]int)
	for life, journal := range a.journals {
		text, err := os.ReadFile(journal)
		require.NoError(a, err)
		for line := range strings.Lines(string(text)) {
			if !strings.HasSuffix(line, "\n") {
				break // torn by the kill, and so not acknowledged
			}
			words := strings.Fields(line)
			require.Len(a, words, 5)
			name, run := words[1], words[2]
			seq, _ := strconv.ParseUint(words[3], 10, 64)
			number, _ := strconv.ParseUint(words[4], 10, 64)
			if words[0] == "gap" {
				o.gaps = append(o.gaps, gap{name, run, seq, number})
				continue
			}
			earlier, isRepeat := lifeOf[id{run, seq}]
			lifeOf[id{run, seq}] = life
			switch {
			case isRepeat:
				require.NotEqual(a, life, earlier, "came twice: %s", line)
				o.again++
				continue
			case seq < highest[run]:
				require.True(a, o.announced(run, seq), "came after seq %d with no gap reported: %s", highest[run], line)
				o.late++
			case seq > highest[run]+1 && gapsSeen[run] == len(o.gaps) && !o.announced(run, seq-1):
				o.skips++
			}
			highest[run], gapsSeen[run] = max(highest[run], seq), len(o.gaps)
			o.add(name, number)
		}
	}
	return o
}

func (o *outcome) add(name string, number uint64) {
	if name == lossNotice {
		o.dropped += number
		return
	}
	if o.numbers[name] == nil {
		o.numbers[name] = make(map[uint64]bool)
	}
	o.numbers[name][number] = true
	o.events++
}

func (o *outcome) announced(run string, seq uint64) bool {
	return slices.ContainsFunc(o.gaps, func(g gap) bool { return g.run == run && g.from <= seq && seq <= g.to })
}

// missing returns the numbers of a writer's calls that returned and did not arrive.
func (o *outcome) missing(w *writer) (numbers []uint64) {
	for n := uint64(1); n <= w.returned.Load(); n++ {
		if !o.numbers[w.name][n] {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// requireAll is requireCalls, and checks that no handler reported a loss.
func (a *archive) requireAll(writers ...*writer) *outcome {
	a.Helper()
	o := a.requireCalls(writers...)
	assert.Zero(a, o.dropped, "events that a handler reported as lost")
	return o
}

// requireCalls is audit, and checks that every call that returned has its event.
func (a *archive) requireCalls(writers ...*writer) *outcome {
	a.Helper()
	o := a.audit()
	require.NotZero(a, o.events)
	a.Logf("the sink: %d events, %d gaps, %d late, %d repeats dropped, %d again after its %d crashes",
		o.events, len(o.gaps), o.late, o.repeats, o.again, len(a.journals)-1)
	for _, w := range writers {
		missing := o.missing(w)
		assert.Zero(a, len(missing), "events of %s are lost, of %d, starting with %v", w.name, w.returned.Load(), missing[:min(len(missing), 10)])
	}
	return o
}
