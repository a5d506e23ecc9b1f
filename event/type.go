package event

import (
	"fmt"
	"iter"
	"log/slog"
	"strings"
)

// A Type is the coarse severity that routes an event. The zero value is Info.
type Type int8

// The types. Those from Debug to Fatal are in order of severity.
const (
	Debug Type = iota - 1
	Info
	Warn
	Error
	Fatal
	Meta // shout's own: starts, heartbeats and stops
)

// LevelFatal is the lowest level whose type is Fatal.
const LevelFatal slog.Level = 12

var typeNames = [...]string{"debug", "info", "warn", "error", "fatal", "meta"}

// TypeOf returns the type of events at a level. It is never Meta.
func TypeOf(level slog.Level) Type {
	return Type(min(max(level>>2, slog.Level(Debug)), slog.Level(Fatal)))
}

// Level returns the usual level of events of this type.
func (t Type) Level() slog.Level {
	if t == Meta {
		return slog.LevelInfo
	}
	return slog.Level(t) << 2
}

// String returns the name used in events and subjects.
func (t Type) String() string {
	if t < Debug || t > Meta {
		return fmt.Sprintf("type%d", int(t))
	}
	return typeNames[t-Debug]
}

// MarshalText implements [encoding.TextMarshaler].
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Type) UnmarshalText(name []byte) (err error) {
	*t, err = ParseType(string(name))
	return err
}

// ParseType returns the type with a name, in any letter case.
func ParseType(name string) (Type, error) {
	for t := Debug; t <= Meta; t++ {
		if len(name) == len(t.String()) && strings.EqualFold(name, t.String()) {
			return t, nil
		}
	}
	return Info, fmt.Errorf("unknown type %q: use one of %s", name, strings.Join(typeNames[:], ", "))
}

// Types is a set of types. Sets combine with | and &.
type Types uint8

// The named groups. None of them holds Meta.
const (
	Problems Types = 1<<(Warn-Debug) | 1<<(Error-Debug) | 1<<(Fatal-Debug)
	Common   Types = Problems | 1<<(Info-Debug)
	All      Types = Common | 1
)

var groups = map[string]Types{"common": Common, "problems": Problems, "all": All}

// Only returns the set of the given types.
func Only(types ...Type) Types {
	var set Types
	for _, t := range types {
		set |= 1 << uint8(t-Debug)
	}
	return set
}

// Has reports whether t is in the set.
func (s Types) Has(t Type) bool { return s>>uint8(t-Debug)&1 != 0 }

// Each yields the set's types, from Debug to Meta.
func (s Types) Each() iter.Seq[Type] {
	return func(yield func(Type) bool) {
		for t := Debug; t <= Meta; t++ {
			if s.Has(t) && !yield(t) {
				return
			}
		}
	}
}

// String returns the set in the form that [ParseTypes] reads.
func (s Types) String() string {
	for name, group := range groups {
		if s == group {
			return name
		}
	}
	var names []string
	for t := range s.Each() {
		names = append(names, t.String())
	}
	return strings.Join(names, ",")
}

// ParseTypes reads a comma-separated list of types and groups, in any letter
// case. A blank list is the empty set.
func ParseTypes(list string) (Types, error) {
	var set Types
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if group, ok := groups[strings.ToLower(name)]; ok || name == "" {
			set |= group
			continue
		}
		t, err := ParseType(name)
		if err != nil {
			return 0, fmt.Errorf("%w, or a group: common, problems, all", err)
		}
		set |= Only(t)
	}
	return set, nil
}
