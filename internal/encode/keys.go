package encode

import "bytes"

// Each key appears once in an object: the last value wins, and groups of one
// name merge. Since that is rare, the encoder only watches for it as it
// writes, and rewrites the object at the end if it has to.

// A member is where one attribute or group lies in the encoder's buffer.
// The members of a group follow it in the list, one level deeper.
type member struct {
	key, value, end int // end is not set for a group
	depth           int32
	group           bool
}

// A keyFilter is a Bloom filter of the keys so far, with their depths.
type keyFilter [4]uint64

// maxSearched bounds the search for a repeat, which is quadratic.
const maxSearched = 128

func (e *Encoder) track(m member) {
	key := e.buf[m.key:m.value] // with its quotes and colon
	n := len(key)
	mixed := uint32(n) + uint32(m.depth)<<5 ^ uint32(key[1])<<8 ^ uint32(key[n/2])<<16 ^ uint32(key[n-3])<<24
	hash := uint8(mixed * 0x9e3779b1 >> 24)
	word, bit := &e.keys[hash/64], uint64(1)<<(hash%64)
	if *word&bit != 0 && !e.mayRepeat {
		e.mayRepeat = len(e.members) > maxSearched || e.hasSibling(key, m.depth)
	}
	*word |= bit
	e.members = append(e.members, m)
}

func (e *Encoder) hasSibling(key []byte, depth int32) bool {
	for i := len(e.members) - 1; i >= 0 && e.members[i].depth >= depth; i-- {
		if m := &e.members[i]; m.depth == depth && bytes.Equal(e.buf[m.key:m.value], key) {
			return true
		}
	}
	return false
}

// A node is a key of the merged object, linked by index to its first and last
// child and its next sibling. Node 0 is the object itself.
type node struct {
	member
	first, last, next int
}

// merged returns the object with each key once, where it first stood.
func (e *Encoder) merged() []byte {
	type place struct {
		parent int
		key    string
	}
	text := string(e.buf)
	nodes := make([]node, 1, len(e.members)+1)
	places := make(map[place]int, len(e.members))
	// For each open depth: the node, and the owner of its children's places.
	// A group that replaces a value gets a new owner, so that the children
	// of a still earlier group are not found again.
	type parent struct{ node, owner int }
	parents := []parent{{}}
	owners := make([]int, len(e.members)+1)
	for order, m := range e.members {
		parents = parents[:m.depth+1]
		up := parents[m.depth]
		at := place{up.owner, text[m.key:m.value]}
		i, found := places[at]
		if !found {
			i = len(nodes)
			places[at], nodes = i, append(nodes, node{})
			if p := &nodes[up.node]; p.first == 0 {
				p.first = i
			} else {
				nodes[p.last].next = i
			}
			nodes[up.node].last = i
		}
		if n := &nodes[i]; !m.group || !n.group {
			n.member, n.first, owners[i] = m, 0, order+1
		}
		parents = append(parents, parent{i, owners[i]})
	}
	e.spare = appendNodes(e.spare[:0], text, nodes, nodes[0].first)
	return e.spare
}

func appendNodes(b []byte, text string, nodes []node, first int) []byte {
	b = append(b, '{')
	for i := first; i != 0; i = nodes[i].next {
		if i != first {
			b = append(b, ',')
		}
		if n := nodes[i]; n.group {
			b = appendNodes(append(b, text[n.key:n.value]...), text, nodes, n.first)
		} else {
			b = append(b, text[n.key:n.end]...)
		}
	}
	return append(b, '}')
}
