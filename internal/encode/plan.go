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
	filter keyFilter
}

type plannedKey struct {
	name string
	knownKey
}

// unplanned is the plan of a site whose keys are unusual, or have changed.
var unplanned = &plannedKeys{depth: -1}

// Record returns what End would for a record's attributes, after Begin(s, outer).
func (e *Encoder) Record(r *slog.Record, p *Plan, s *Scope, outer []slog.Attr) []byte {
	e.Begin(s, outer)
	keys := p.keys.Load()
	if keys == nil {
		keys = e.plan(r)
		p.keys.Store(keys)
	}
	if keys.depth == e.depth && !e.mayRepeat && !e.inSecret && !e.keys.overlaps(&keys.filter) {
		if e.follow(r, keys.list) {
			return e.closed(e.depth)
		}
		p.keys.Store(unplanned)
		e.Begin(s, outer)
	}
	r.Attrs(func(a slog.Attr) bool {
		e.Add(&a)
		return true
	})
	return e.End()
}

func (e *Encoder) plan(r *slog.Record) *plannedKeys {
	if e.ReplaceAttr != nil || r.NumAttrs() == 0 || r.NumAttrs() > maxSearched {
		return unplanned
	}
	keys := &plannedKeys{depth: e.depth}
	r.Attrs(func(a slog.Attr) bool {
		hash := hashKey(a.Key)
		known := e.learn(a.Key, hash)
		if known == nil || slices.ContainsFunc(keys.list, func(k plannedKey) bool { return k.name == a.Key }) {
			keys = unplanned
			return false
		}
		keys.list = append(keys.list, plannedKey{a.Key, *known})
		keys.filter.add(hash, e.depth)
		return true
	})
	return keys
}

// follow writes the attributes, and reports whether they were as planned.
func (e *Encoder) follow(r *slog.Record, keys []plannedKey) bool {
	done := 0
	for a := range r.Attrs {
		kind := a.Value.Kind()
		if done == len(keys) || a.Key != keys[done].name || kind >= slog.KindGroup {
			return false
		}
		e.buf = keys[done].appendTo(e.buf)
		e.appendValue(a.Value, kind)
		done++
	}
	return done == len(keys)
}
