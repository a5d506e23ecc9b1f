// Package wire packs event lines into NATS messages, and reads the header
// with which a subscriber puts them back in order. See docs/wire.md.
package wire

import (
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/shout/shout/event"
)

// OrderHeader is the name of the header that holds an [Order].
const OrderHeader = "Shout-Order"

const (
	orderVersion = "1"
	numTypes     = int(event.Fatal-event.Debug) + 1 // meta events are not numbered
	maxUpcoming  = 12
	hashDigits   = 4
	hashRange    = 32 * 32 * 32 * 32
)

// An Order says where a message stands in its run. A send is a stretch of a
// run's events; it goes out as one message, or part, for each subject in it,
// sorted by component token.
type Order struct {
	Run string
	// First and Last bound the send. The part holds every event of its
	// subject between them, in order.
	First, Last uint64
	// Prev is the last seq that earlier sends had on this subject, and
	// prevByType the last they had of each type. Zero is none, or not known.
	Prev       uint64
	prevByType [numTypes]uint64
	// partsByType counts the send's parts, but for those set aside.
	partsByType [numTypes]uint32
	// Beyond holds the types of the later parts that upcoming has no room for.
	beyond event.Types
	// Upcoming lists the later parts: for each component a digit for its set
	// of types, then a hash of its token.
	upcoming string
}

// PrevOfType returns the last seq of a type that earlier sends had, or 0.
func (o *Order) PrevOfType(t event.Type) uint64 {
	if t < event.Debug || t > event.Fatal {
		return 0
	}
	return o.prevByType[t-event.Debug]
}

// Parts returns how many parts the send has of the types. It shows a reader of
// all components that an earlier part is missing, which [Order.More] cannot.
// It is 0 in a part that was set aside.
func (o *Order) Parts(types event.Types) (n int) {
	for i, count := range o.partsByType {
		if types.Has(event.Debug + event.Type(i)) {
			n += int(count)
		}
	}
	return n
}

// A Forecast tells whether a reader is to get more parts of a send.
type Forecast uint8

// The forecasts.
const (
	Complete Forecast = iota // no later part is for this reader
	Expected                 // a later part is for it
	Possible                 // one may be: the header had no room to tell
)

// More tells whether a part follows that has one of the types and one of the
// component tokens (or any component, if there are none). current is the
// component token of the message that o came with. About one pair of tokens
// in a million shares a hash, which makes a part wrongly Expected.
func (o *Order) More(types event.Types, components []string, current string) Forecast {
	unlisted := 0
	for _, component := range components {
		if component > current {
			unlisted++
		}
	}
	for rest := o.upcoming; rest != ""; rest = rest[1+hashDigits:] {
		theirTypes, _ := strconv.ParseUint(rest[:1], 32, 8)
		hash, _ := strconv.ParseUint(rest[1:1+hashDigits], 32, 32)
		wanted := len(components) == 0
		for _, component := range components {
			if component >= current && hashToken(component) == hash {
				wanted = true
				if component > current {
					unlisted--
				}
			}
		}
		if wanted && event.Types(theirTypes)&types != 0 {
			return Expected
		}
	}
	switch {
	case o.beyond&types == 0:
		return Complete
	case len(components) == 0:
		return Expected
	case unlisted > 0:
		return Possible
	}
	return Complete
}

func hashToken(token string) uint64 { return uint64(crc32.ChecksumIEEE([]byte(token)) % hashRange) }

// appendUpcoming appends one entry of Order.upcoming.
func appendUpcoming(b []byte, types event.Types, hash uint64) []byte {
	start := len(b)
	b = strconv.AppendUint(b, hashRange+hash, 32) // a leading digit, then the padded hash
	b[start] = strconv.FormatUint(uint64(types), 32)[0]
	return b
}

// append writes the header's value. Earlier seqs are written as their
// distance from First, which keeps them short.
func (o *Order) append(b []byte) []byte {
	number := func(n uint64) { b = strconv.AppendUint(append(b, ' '), n, 32) }
	earlier := func(seq uint64) {
		if seq != 0 {
			seq = o.First - seq
		}
		number(seq)
	}
	b = append(append(b, orderVersion+" "...), o.Run...)
	number(o.First)
	number(o.Last - o.First)
	earlier(o.Prev)
	for _, seq := range o.prevByType {
		earlier(seq)
	}
	for _, count := range o.partsByType {
		number(uint64(count))
	}
	number(uint64(o.beyond))
	if o.upcoming != "" {
		b = append(append(b, ' '), o.upcoming...)
	}
	return b
}

// ParseOrder reads the value of an OrderHeader. It reports false if that is
// missing, malformed or of another version; the message's lines are events
// all the same, in no promised order.
func ParseOrder(value string) (o Order, ok bool) {
	value, ok = strings.CutPrefix(value, orderVersion+" ")
	word := func() (w string) {
		w, value, _ = strings.Cut(value, " ")
		return w
	}
	number := func() (n uint64) {
		const maxDigits = 12
		i := 0
		for ; i < len(value) && value[i] != ' '; i++ {
			digit := digitValue(value[i])
			n, ok = n<<5|digit, ok && digit < 32
		}
		value, ok = value[min(i+1, len(value)):], ok && 0 < i && i <= maxDigits
		return n
	}
	earlier := func() uint64 {
		distance := number()
		if ok = ok && distance < o.First; distance == 0 {
			return 0
		}
		return o.First - distance
	}
	o.Run = word()
	o.First = number()
	o.Last = o.First + number()
	o.Prev = earlier()
	for i := range o.prevByType {
		o.prevByType[i] = earlier()
	}
	for i := range o.partsByType {
		o.partsByType[i] = uint32(number())
	}
	o.beyond = event.Types(number())
	o.upcoming = word()
	if !ok || o.Run == "" || len(o.upcoming)%(1+hashDigits) != 0 {
		return Order{}, false
	}
	return o, true
}

// digitValue returns what a digit of base 32 stands for, or 32 or more.
func digitValue(c byte) uint64 {
	if c-'0' <= 9 {
		return uint64(c - '0')
	}
	return uint64(c-'a') + 10
}
