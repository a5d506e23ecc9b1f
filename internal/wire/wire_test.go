package wire

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
)

// send packs one line for each "type.component", numbered from first.
func send(p *Packer, first uint64, topics ...string) []Message {
	for i, topic := range topics {
		eventType, component, _ := strings.Cut(topic, ".")
		seq := first + uint64(i)
		p.Add([]byte("shout."+eventType+".shop."+component), seq, fmt.Appendln(nil, seq))
	}
	return p.Pack(make([]byte, p.Size()))
}

func orderOf(t *testing.T, m Message) *Order {
	o, ok := ParseOrder(m.Order)
	require.True(t, ok, m.Order)
	return &o
}

// Streams keep these messages, so this text must stay readable.
func TestVersion1(t *testing.T) {
	p := NewPacker("k3j4")
	send(p, 1, "info.db", "error.api")
	m := send(p, 40, "info.db", "warn.ui", "info.db")[0]
	assert.Equal(t, Message{
		Subject: "shout.info.shop.db", Body: []byte("40\n42\n"), Events: 2,
		ID: "k3j4.18.1a.1v5vkbs", Order: "1 k3j4 18 2 17 0 17 0 16 0 0 1 1 0 0 0 4uhlg",
	}, m)
	assert.Equal(t, m.Order, m.NATS().Header.Get("Shout-Order"))
	assert.Equal(t, m.ID, m.NATS().Header.Get("Nats-Msg-Id"))

	o := orderOf(t, m)
	assert.Equal(t, []uint64{40, 42, 1, 2, 0}, []uint64{o.First, o.Last, o.Prev, o.PrevOfType(event.Error), o.PrevOfType(event.Meta)})
	assert.Equal(t, []int{2, 1}, []int{o.Parts(event.All), o.Parts(event.Problems)})
}

func TestForecastsAgreeWithWhatFollows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		components := 1 + random.IntN(30)
		topics := make([]string, 1+random.IntN(60))
		for i := range topics {
			topics[i] = fmt.Sprint(event.Debug+event.Type(random.IntN(5)), ".c", random.IntN(components))
		}
		types := event.Types(1 + random.IntN(int(event.All)))
		var wanted []string
		for _, n := range random.Perm(30)[:random.IntN(3)] {
			wanted = append(wanted, fmt.Sprint("c", n))
		}
		messages := send(NewPacker("r"), 1, topics...)
		parts, events := 0, 0
		for i, m := range messages {
			follows := slices.ContainsFunc(messages[i+1:], func(later Message) bool {
				eventType, _, component, _ := SplitSubject(later.Subject)
				return types.Has(eventType) && (wanted == nil || slices.Contains(wanted, component))
			})
			eventType, _, component, _ := SplitSubject(m.Subject)
			if forecast := orderOf(t, m).More(types, wanted, component); forecast == Possible {
				require.True(t, wanted != nil && components > maxUpcoming, "a vague forecast without need")
			} else {
				require.Equal(t, follows, forecast == Expected)
			}
			if events += m.Events; types.Has(eventType) {
				parts++
			}
		}
		require.Equal(t, len(topics), events)
		require.Equal(t, parts, orderOf(t, messages[0]).Parts(types))
	}
}

func TestEqualIDsMeanEqualBodies(t *testing.T) {
	ids := func(topics ...string) string { return send(NewPacker("r"), 1, topics...)[0].ID }
	assert.Equal(t, ids("info.a", "info.a"), ids("info.a", "info.a", "info.b"))
	assert.NotEqual(t, ids("info.a", "info.a", "info.a"), ids("info.a", "info.b", "info.a"))
}

func TestPartSetAsideIsNotAnnounced(t *testing.T) {
	p := NewPacker("r")
	p.Aside = func(subject string) bool { return strings.HasSuffix(subject, ".b") }
	messages := send(p, 1, "info.a", "warn.b")
	assert.Equal(t, Complete, orderOf(t, messages[0]).More(event.All, nil, "a"))
	assert.Equal(t, []int{1, 0}, []int{orderOf(t, messages[0]).Parts(event.All), orderOf(t, messages[1]).Parts(event.All)})
	assert.Zero(t, orderOf(t, send(p, 3, "info.a")[0]).PrevOfType(event.Warn))
}

func TestHeadersFitTheirRoom(t *testing.T) {
	var topics []string
	for i := range 6000 {
		topics = append(topics, fmt.Sprint(event.Debug+event.Type(i%5), ".c", i/5))
	}
	p := NewPacker(strings.Repeat("r", 64))
	send(p, 1, topics...)
	for _, m := range send(p, math.MaxInt64>>4, topics...) {
		require.Less(t, m.NATS().Size()-len(m.Subject)-len(m.Body), HeaderRoom)
	}
}

func TestSplitSubject(t *testing.T) {
	eventType, service, component, ok := SplitSubject("acme.logs.warn.shop.db")
	assert.Equal(t, []any{event.Warn, "shop", "db", true}, []any{eventType, service, component, ok})
	for _, subject := range []string{"", "warn.shop.db", "shout.loud.shop.db"} {
		_, _, _, ok := SplitSubject(subject)
		assert.False(t, ok, subject)
	}
}

func TestParseOrderRefusesWhatItCannotTrust(t *testing.T) {
	const zeros = " 0 0 0 0 0 0 0 0 0 0 0"
	_, ok := ParseOrder("1 r 5 0 0" + zeros)
	require.True(t, ok)
	for _, value := range []string{"", "2 r 5 0 0" + zeros, "1  5 0 0" + zeros, "1 r 0 0 0" + zeros, "1 r 5 0 5" + zeros, "1 r 5 0 0", "1 r 5 0 0" + zeros + " abc"} {
		_, ok := ParseOrder(value)
		assert.False(t, ok, value)
	}
}

func FuzzParseOrder(f *testing.F) {
	f.Add(send(NewPacker("r"), 9, "info.a", "warn.b")[0].Order)
	f.Fuzz(func(t *testing.T, value string) {
		o, ok := ParseOrder(value)
		if !ok {
			return
		}
		require.True(t, o.Prev < o.First && o.First <= o.Last)
		o.More(event.All, []string{"b"}, "a")
		again, _ := ParseOrder(string(o.append(nil)))
		require.Equal(t, o, again)
	})
}
