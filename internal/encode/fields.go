// Package encode turns slog attributes into an event's fields. No value can
// make it fail: what JSON cannot hold, or what panics, degrades that one field.
package encode

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"

	"github.com/shout/shout/event"
)

// ComponentKey is the top-level string attribute that names the component.
const ComponentKey = "component"

// Limits past which a value is replaced by a placeholder. They stop what
// would otherwise never end, such as a LogValuer that holds itself.
const (
	maxDepth = 100
	maxSize  = 16 << 20
)

// Rules are a handler's settings for its fields.
type Rules struct {
	ReplaceAttr func(groups []string, a slog.Attr) slog.Attr
	Secrets     *Secrets
}

// A Scope holds the attributes and groups of a logger, encoded once. The zero
// Scope is empty. A Scope never changes.
type Scope struct {
	text    []byte // an object that is still open, with its open groups
	members []member
	groups  []string
	state
}

// state is the part of a Scope or an Encoder that is copied by assignment.
type state struct {
	opened       int // how many of groups are open in text
	keys         keyFilter
	mayRepeat    bool
	hasComponent bool
	component    string
}

// Component returns the component that an attribute named, or else otherwise.
func (s *state) Component(otherwise string) string {
	if s.hasComponent {
		return s.component
	}
	return otherwise
}

// WithGroup returns s with one more group.
func (s Scope) WithGroup(name string) Scope {
	s.groups = append(slices.Clip(s.groups), name)
	return s
}

// An Encoder builds the fields of one event at a time: Begin, any number of
// Add, then End or Scope. It can be used again, but not concurrently.
type Encoder struct {
	Rules
	buf     []byte
	members []member
	groups  []string
	state
	firstAdded int  // index in members
	depth      int  // of groups
	nesting    int  // of values inside the attribute being added
	inSecret   bool // one of the scope's groups has a secret's name
	path       []visit
	spare      []byte
	known      *keyCache
}

// Begin starts an object with the attributes outer, and then the scope's.
func (e *Encoder) Begin(s *Scope, outer []slog.Attr) {
	e.buf, e.members, e.groups = append(e.buf[:0], '{'), e.members[:0], e.groups[:0]
	e.depth, e.inSecret, e.known = 0, false, e.keyCache()
	if len(outer) > 0 {
		e.graft(s, outer)
	} else if e.state = s.state; len(s.text) > 0 {
		e.buf, e.members = append(e.buf[:0], s.text...), append(e.members, s.members...)
	}
	if len(s.groups) > 0 {
		e.groups, e.inSecret = append(e.groups, s.groups...), slices.ContainsFunc(s.groups, e.Secrets.Has)
		for e.depth = e.opened; e.depth < len(e.groups); e.depth++ {
			e.openGroup(e.groups[e.depth])
		}
	}
	e.firstAdded = len(e.members)
}

// graft encodes outer, and puts the scope's members after them.
func (e *Encoder) graft(s *Scope, outer []slog.Attr) {
	e.state = state{}
	for i := range outer {
		e.Add(&outer[i])
	}
	if e.opened = s.opened; s.hasComponent {
		e.hasComponent, e.component = true, s.component
	}
	if len(s.members) == 0 {
		return
	}
	e.separate()
	shift := int32(len(e.buf) - 1)
	e.buf = append(e.buf, s.text[1:]...)
	for _, m := range s.members {
		moved := e.track(int(m.key+shift), int(m.value+shift), int(m.depth), m.hash)
		moved.end, moved.group = m.end+shift, m.group
	}
}

// Add adds an attribute in the scope's innermost group.
func (e *Encoder) Add(a *slog.Attr) {
	kind := a.Value.Kind()
	if kind >= slog.KindGroup || e.ReplaceAttr != nil || e.inSecret {
		e.addUnusual(*a, kind)
	} else if m := e.appendOrdinaryKey(a.Key); m != nil {
		e.appendValue(a.Value, kind)
		m.end = int32(len(e.buf))
	} else {
		e.addUnusual(*a, kind)
	}
}

// addUnusual can add any attribute.
func (e *Encoder) addUnusual(a slog.Attr, kind slog.Kind) {
	if kind == slog.KindLogValuer {
		a.Value = resolve(a.Value)
		kind = a.Value.Kind()
	}
	secret := e.inSecret || e.Secrets.Has(a.Key)
	if e.ReplaceAttr != nil && kind != slog.KindGroup {
		a = e.Replace(e.groups, a)
		kind, secret = a.Value.Kind(), secret || e.Secrets.Has(a.Key) // by either name
	}
	switch {
	case kind == slog.KindGroup && !secret && !e.exhausted():
		e.addGroup(a.Key, a.Value.Group())
		return
	case kind == slog.KindGroup && len(a.Value.Group()) == 0,
		kind == slog.KindAny && a.Key == "" && a.Value.Any() == nil:
		return
	case kind == slog.KindString && e.depth == 0 && a.Key == ComponentKey:
		e.hasComponent, e.component = true, a.Value.String()
		return
	}
	m := e.appendMember(a.Key)
	if secret {
		e.buf = append(e.buf, masked...)
	} else {
		e.appendValue(a.Value, kind)
	}
	m.end = int32(len(e.buf))
}

// Replace returns what ReplaceAttr makes of a, resolved.
func (e *Encoder) Replace(groups []string, a slog.Attr) (replaced slog.Attr) {
	defer func() {
		if p := recover(); p != nil {
			replaced = slog.String(a.Key, fmt.Sprint("!PANIC in ReplaceAttr: ", p))
		}
	}()
	if len(groups) == 0 {
		groups = nil // as slog's handlers pass it
	}
	replaced = e.ReplaceAttr(groups, a)
	replaced.Value = resolve(replaced.Value)
	return replaced
}

func (e *Encoder) addGroup(name string, attrs []slog.Attr) {
	if name == "" {
		e.nesting++
		for i := range attrs {
			e.Add(&attrs[i])
		}
		e.nesting--
		return
	}
	size, count := len(e.buf), len(e.members)
	e.openGroup(name)
	e.groups = append(e.groups, name)
	e.depth++
	for i := range attrs {
		e.Add(&attrs[i])
	}
	e.depth--
	e.groups = e.groups[:len(e.groups)-1]
	if len(e.members) == count+1 {
		e.buf, e.members = e.buf[:size], e.members[:count]
	} else {
		e.buf = append(e.buf, '}')
	}
}

func (e *Encoder) openGroup(name string) {
	e.appendMember(name).group = true
	e.buf = append(e.buf, '{')
}

func (e *Encoder) separate() {
	if e.buf[len(e.buf)-1] != '{' {
		e.buf = append(e.buf, ',')
	}
}

func (e *Encoder) exhausted() bool { return e.depth+e.nesting > maxDepth || len(e.buf) > maxSize }

// settleGroups takes back the groups that Begin opened, if they stayed empty.
func (e *Encoder) settleGroups() {
	if unused := e.depth - e.opened; unused > 0 && len(e.members) == e.firstAdded {
		first := len(e.members) - unused
		e.buf = bytes.TrimSuffix(e.buf[:e.members[first].key], []byte(","))
		e.members, e.depth = e.members[:first], e.opened
	}
	e.opened = e.depth
}

// Scope ends the object, and returns it as a Scope to begin others with.
func (e *Encoder) Scope(parent *Scope) Scope {
	e.settleGroups()
	return Scope{text: slices.Clone(e.buf), members: slices.Clone(e.members), groups: parent.groups, state: e.state}
}

// End ends the object and returns its JSON, or nil if it is empty. The bytes
// are valid until the next Begin.
func (e *Encoder) End() []byte {
	e.settleGroups()
	if len(e.members) == 0 {
		return nil
	}
	if e.mayRepeat {
		return e.merged()
	}
	for range e.opened + 1 {
		e.buf = append(e.buf, '}')
	}
	return e.buf
}

// Footprint returns roughly the bytes that e holds on to.
func (e *Encoder) Footprint() int { return cap(e.buf) + cap(e.spare) + 16*cap(e.members) }

// Value returns the JSON of one value. It may not be called between Begin and End.
func (e *Encoder) Value(v slog.Value) event.Value {
	e.buf, e.depth = e.buf[:0], 0
	e.appendValue(v, v.Kind())
	return event.Value(e.buf)
}
