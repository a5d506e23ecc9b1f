package logline

import (
	"unsafe"

	"github.com/shout/shout/event"
)

// maxKeptMembers bounds what a record holds on to after an unusually wide line.
const maxKeptMembers = 256

const arenaSize, minArenaRoom = 4 << 10, 256

// A record is the members of one line. Those that go into the envelope are
// taken out by making their value absent; the rest become the fields.
type record struct {
	members []member
	// first holds, for each key, 1 + the index of its first member. A logger
	// writes its own keys before a user's field of the same name.
	first [numKeys]int32
	// hashes has a bit for each name, and mayRepeat is set when two share one.
	hashes    [numHashes / 64]uint64
	mayRepeat bool
	// arena is only ever appended to, so one allocation serves many lines' fields.
	arena []byte
}

type member struct {
	event.Member
	text string // the key and the value as the line has them, if that is JSON
}

func (r *record) reset() {
	members := r.members[:0]
	if cap(members) > maxKeptMembers {
		members = nil
	}
	r.members, r.mayRepeat = members, false
	clear(r.first[:])
	clear(r.hashes[:])
}

func (r *record) add(name string, value event.Value, text string) {
	r.members = append(r.members, member{event.Member{Key: name, Value: value}, text})
	hash := hashName(name)
	if k := keyOf(name, hash); r.first[k] == 0 {
		r.first[k] = int32(len(r.members))
	}
	word, bit := &r.hashes[hash/64], uint64(1)<<(hash%64)
	r.mayRepeat = r.mayRepeat || *word&bit != 0
	*word |= bit
}

func (r *record) has(k key) bool { return r.first[k] != 0 }

// get returns the value of a key, which is absent if the line has none.
func (r *record) get(k key) event.Value {
	if !r.has(k) {
		return ""
	}
	return r.members[r.first[k]-1].Value
}

// take leaves a key that the line has out of the fields.
func (r *record) take(k key) { r.members[r.first[k]-1].Value = "" }

// lift replaces an object by its members. One whose name is in use gets the
// object's name in front.
func (r *record) lift(k key) {
	object := r.members[r.first[k]-1]
	r.take(k)
	used := make(map[string]bool, 8)
	for _, m := range r.members {
		used[m.Key] = m.Value != ""
	}
	for name, value := range object.Value.Members() {
		if used[name] {
			name = object.Key + "." + name
		}
		r.add(name, value, "")
	}
}

// fields returns what was not taken. Of members with one name, the last stays.
func (r *record) fields() event.Value {
	if r.mayRepeat {
		r.dropRepeats()
	}
	if cap(r.arena) < minArenaRoom {
		r.arena = make([]byte, 0, arenaSize)
	}
	b := r.arena
	for i := range r.members {
		m := &r.members[i]
		switch {
		case m.Value == "":
		case m.text != "":
			b = append(append(b, ','), m.text...)
		default:
			b = append(append(event.AppendString(append(b, ','), m.Key), ':'), m.Value...)
		}
	}
	if len(b) == 0 {
		return ""
	}
	b = append(b, '}')
	b[0], r.arena = '{', b[len(b):]
	return event.Value(unsafe.String(&b[0], len(b)))
}

func (r *record) dropRepeats() {
	latest := make(map[string]int, 8)
	for i, m := range r.members {
		if m.Value == "" {
			continue
		}
		if earlier, ok := latest[m.Key]; ok {
			r.members[earlier].Value = ""
		}
		latest[m.Key] = i
	}
}
