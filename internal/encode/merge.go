package encode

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
