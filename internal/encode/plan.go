package encode

import (
	"log/slog"
	"slices"
	"sync/atomic"
)

// A Plan remembers the keys of one call site. Nearly every site has the same
// each time, so they need checking for escapes, secrets and repeats only once.
// The zero value is ready. It is safe for concurrent use.
type Plan struct{ keys atomic.Pointer[plannedKeys] }

type plannedKeys struct {
	list   []plannedKey
	depth  int
	filter keyFilter // of list, without the members of its groups
}

type plannedKey struct {
	name string
	knownKey
	depth   int
	members []plannedKey // nil unless it is a group
}

// unplanned is the plan of a site whose keys are unusual, or have changed.
var unplanned = &plannedKeys{depth: -1}

// AppendRecord appends what End would return for a record's attributes, after
// Begin(s, outer). component is the one that an attribute names, or else otherwise.
func (e *Encoder) AppendRecord(b []byte, r *slog.Record, p *Plan, s *Scope, outer []slog.Attr, otherwise string) (_ []byte, component string) {
	text, before, depth := s.text, &s.state, len(s.groups)
	if len(outer) > 0 || depth > 0 {
		e.Begin(s, outer)
		text, before = e.buf, &e.state
	}
	keys := p.keys.Load()
	if keys == nil {
		keys = e.plan(r, depth)
		p.keys.Store(keys)
	}
	const hugeMessage = 1 << 20 // a plan writes after it, so it would count against maxSize
	isOrdinary := !before.mayRepeat && (depth == 0 || !e.inSecret) && len(b) < hugeMessage
	if isOrdinary && keys.depth == depth && !before.keys.overlaps(&keys.filter) {
		if whole, ok := e.follow(b, text, r, keys); ok {
			return whole, before.Component(otherwise)
		}
		p.keys.Store(unplanned)
	}
	e.Begin(s, outer)
	for a := range r.Attrs {
		e.Add(&a)
	}
	return append(b, e.End()...), e.Component(otherwise)
}

func (e *Encoder) plan(r *slog.Record, depth int) *plannedKeys {
	if e.ReplaceAttr != nil || r.NumAttrs() == 0 && depth > 0 {
		return unplanned
	}
	room := maxSearched
	list, ok := e.planGroup(slices.Collect(r.Attrs), depth, &room)
	if !ok {
		return unplanned
	}
	keys := &plannedKeys{list: list, depth: depth}
	for _, k := range list {
		keys.filter.add(hashKey(k.name), depth)
	}
	return keys
}

// planGroup reports false if a key is unusual or repeats, if a group is empty,
// or if the keys are more than there is room for.
func (e *Encoder) planGroup(attrs []slog.Attr, depth int, room *int) (list []plannedKey, ok bool) {
	if *room -= len(attrs); *room < 0 || depth >= maxDepth {
		return nil, false
	}
	for _, a := range attrs {
		k := plannedKey{name: a.Key, depth: depth}
		if !e.spell(&k.knownKey, a.Key) || slices.ContainsFunc(list, func(k plannedKey) bool { return k.name == a.Key }) {
			return nil, false
		}
		if a.Value.Kind() == slog.KindGroup {
			if k.members, _ = e.planGroup(a.Value.Group(), depth+1, room); k.members == nil {
				return nil, false
			}
		}
		list = append(list, k)
	}
	return list, true
}

// follow appends the open object text with the record's attributes, and reports
// whether they were as planned.
func (e *Encoder) follow(b, text []byte, r *slog.Record, keys *plannedKeys) (_ []byte, ok bool) {
	switch {
	case len(text) > len("{"):
		b = append(b, text...)
	case len(keys.list) == 0:
		return b, r.NumAttrs() == 0
	default:
		b = append(b, '{')
	}
	done := 0
	for a := range r.Attrs {
		if done == len(keys.list) {
			return b, false
		}
		if b, ok = e.appendPlanned(b, &keys.list[done], &a); !ok {
			return b, false
		}
		done++
	}
	for range keys.depth + 1 {
		b = append(b, '}')
	}
	return b, done == len(keys.list)
}

func (e *Encoder) appendPlanned(b []byte, k *plannedKey, a *slog.Attr) (_ []byte, ok bool) {
	kind := a.Value.Kind()
	if a.Key != k.name || kind == slog.KindLogValuer || (kind == slog.KindGroup) != (k.members != nil) {
		return b, false
	}
	switch b = k.appendTo(b); kind {
	case slog.KindAny:
		own := e.buf
		e.buf, e.depth = b, k.depth
		e.appendAny(a.Value.Any())
		b, e.buf = e.buf, own
		return b, true
	case slog.KindGroup:
		attrs := a.Value.Group()
		b, ok = append(b, '{'), len(attrs) == len(k.members)
		for i := 0; ok && i < len(attrs); i++ {
			b, ok = e.appendPlanned(b, &k.members[i], &attrs[i])
		}
		return append(b, '}'), ok
	}
	return appendScalar(b, a.Value, kind), true
}
