package encode

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/shout/shout/event"
)

// Each key appears once in an object: the last value wins, and groups of one
// name merge. Since that is rare, the encoder only watches for it as it
// writes, and rewrites the object at the end if it has to.

// A member is where one attribute or group lies in the encoder's buffer.
// The members of a group follow it in the list, one level deeper.
type member struct {
	key, value, end int32 // end is not set for a group
	depth           uint16
	hash            uint8 // of the key
	group           bool
}

// A keyFilter is a Bloom filter of the keys so far, with their depths.
type keyFilter [4]uint64

// add reports whether the key may have been there already.
func (f *keyFilter) add(hash uint8, depth int) bool {
	spot := hash + uint8(depth)*97
	word, bit := &f[spot/64], uint64(1)<<(spot%64)
	before := *word
	*word |= bit
	return before&bit != 0
}

func (f *keyFilter) overlaps(g *keyFilter) bool { return f[0]&g[0]|f[1]&g[1]|f[2]&g[2]|f[3]&g[3] != 0 }

// maxSearched bounds the search for a repeat, which is quadratic.
const maxSearched = 128

func hashKey(key string) uint8 {
	n := len(key)
	if n == 0 {
		return 0
	}
	mixed := uint32(n) ^ uint32(key[0])<<8 ^ uint32(key[n/2])<<16 ^ uint32(key[n-1])<<24
	return uint8(mixed * 0x9e3779b1 >> 24)
}

// A keyCache remembers ordinary keys: those that are short, need no escape,
// and are neither blank, a secret nor the component. A key may be in the slot
// of its hash or in the one beside it.
type keyCache [256]knownKey

func (e *Encoder) keyCache() *keyCache {
	if e.known == nil {
		e.known = new(keyCache)
	}
	return e.known
}

type knownKey struct {
	text [32]byte // "key":
	size uint8
}

const keyPunctuation = len(`"":`)

func (k *knownKey) is(key string) bool {
	return int(k.size) == len(key)+keyPunctuation && string(k.text[1:1+len(key)]) == key
}

// appendTo appends the key to an open object. Copying all of text is quicker
// than copying a part.
func (k *knownKey) appendTo(b []byte) []byte {
	end := len(b)
	if cap(b)-end <= len(k.text) {
		b = slices.Grow(b, 1+len(k.text))
	}
	room := (*[1 + len(k.text)]byte)(b[end : end+1+len(k.text)])
	if b[end-1] == '{' {
		*(*[len(k.text)]byte)(room[:]) = k.text
		return b[:end+int(k.size)]
	}
	room[0], *(*[len(k.text)]byte)(room[1:]) = ',', k.text
	return b[:end+1+int(k.size)]
}

// appendOrdinaryKey is a quicker appendMember. It does nothing, and returns
// nil, unless the key is ordinary.
func (e *Encoder) appendOrdinaryKey(key string) *member {
	hash := hashKey(key)
	k := &e.known[hash]
	if !k.is(key) {
		if k = &e.known[hash^1]; !k.is(key) {
			if k = e.learn(key, hash); k == nil {
				return nil
			}
		}
	}
	e.buf = k.appendTo(e.buf)
	return e.track(len(e.buf)-int(k.size), len(e.buf), e.depth, hash)
}

func (e *Encoder) learn(key string, hash uint8) *knownKey {
	var k knownKey
	if !e.spell(&k, key) {
		return nil
	}
	e.known[hash^1], e.known[hash] = e.known[hash], k
	return &e.known[hash]
}

// spell fills in k, and reports whether the key is ordinary.
func (e *Encoder) spell(k *knownKey, key string) bool {
	if len(key)+keyPunctuation > len(k.text) || key == "" || key == ComponentKey || e.Secrets.Has(key) {
		return false
	}
	text := append(event.AppendString(k.text[:0], key), ':')
	k.size = uint8(len(text))
	return len(text) == len(key)+keyPunctuation
}

// appendMember appends a key. The member that it returns is valid until the next.
func (e *Encoder) appendMember(key string) *member {
	if m := e.appendOrdinaryKey(key); m != nil {
		return m
	}
	e.separate()
	start := len(e.buf)
	e.buf = append(event.AppendString(e.buf, key), ':')
	if !utf8.ValidString(key) { // two such keys can come out the same
		key = event.Value(e.buf[start : len(e.buf)-1]).Text()
	}
	return e.track(start, len(e.buf), e.depth, hashKey(key))
}

// track adds a member whose key lies between two offsets.
func (e *Encoder) track(key, value, depth int, hash uint8) *member {
	e.members = append(e.members, member{})
	m := &e.members[len(e.members)-1]
	m.key, m.value, m.depth, m.hash = int32(key), int32(value), uint16(depth), hash
	if e.keys.add(hash, depth) && !e.mayRepeat {
		e.mayRepeat = len(e.members) > maxSearched || e.hasSibling(m)
	}
	return m
}

func (e *Encoder) hasSibling(of *member) bool {
	for i := len(e.members) - 2; i >= 0 && e.members[i].depth >= of.depth; i-- {
		if m := &e.members[i]; m.hash == of.hash && m.depth == of.depth && bytes.Equal(e.buf[m.key:m.value], e.buf[of.key:of.value]) {
			return true
		}
	}
	return false
}
