package event

import (
	"encoding/json"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Value is one JSON value, kept as its text so that numbers stay exact and
// nothing is parsed until it is needed. The blank Value means "absent".
//
// A Value must be valid JSON on one line, with no space around it. Convert
// only constants to it; make the others with [String] and [Object], or check
// them with [Value.Valid].
type Value string

// A Kind is the JSON type of a Value.
type Kind uint8

// The kinds.
const (
	KindAbsent Kind = iota
	KindNull
	KindBool
	KindNumber
	KindString
	KindArray
	KindObject
)

// A Member is one key of an object, with its value.
type Member struct {
	Key   string
	Value Value
}

// String returns the Value for a string.
func String(s string) Value { return Value(AppendString(make([]byte, 0, len(s)+2), s)) }

// Object returns an object of the members in order, leaving out absent values.
func Object(members ...Member) Value {
	size := len("{}")
	for _, m := range members {
		size += len(`,"":`) + len(m.Key) + len(m.Value)
	}
	b := append(make([]byte, 0, size), '{')
	for _, m := range members {
		if m.Value == "" {
			continue
		}
		if len(b) > 1 {
			b = append(b, ',')
		}
		b = append(append(AppendString(b, m.Key), ':'), m.Value...)
	}
	return Value(append(b, '}'))
}

// Valid reports whether v is what the type requires.
func (v Value) Valid() bool {
	return skipValue(string(v), 0, 1) == len(v) && utf8.ValidString(string(v))
}

// CutValue returns the Value that text starts with, or the absent one, and the
// text after it. text must be valid UTF-8. The Value is not too deeply nested to
// be a member of an object.
func CutValue(text string) (v Value, rest string) {
	end := max(skipValue(text, 0, 2), 0)
	return Value(text[:end]), text[end:]
}

// Kind returns v's JSON type.
func (v Value) Kind() Kind {
	switch at(string(v), 0) {
	case 0:
		return KindAbsent
	case 'n':
		return KindNull
	case 't', 'f':
		return KindBool
	case '"':
		return KindString
	case '[':
		return KindArray
	case '{':
		return KindObject
	}
	return KindNumber
}

// Text returns the contents of a string, and the JSON of any other value.
func (v Value) Text() string {
	if len(v) < 2 || v[0] != '"' {
		return string(v)
	}
	if inner := string(v[1 : len(v)-1]); strings.IndexByte(inner, '\\') < 0 {
		return inner
	}
	return unescape(v)
}

func unescape(v Value) (text string) {
	// Go's syntax reads the usual escapes alike, and is much quicker. It
	// refuses the two that differ: \/ and surrogate pairs.
	if text, err := strconv.Unquote(string(v)); err == nil {
		return text
	}
	if json.Unmarshal([]byte(v), &text) != nil {
		return string(v)
	}
	return text
}

// Int returns v if it is an integer that fits.
func (v Value) Int() (int64, bool) {
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}

// Float returns the nearest float to v, if v is a number in range.
func (v Value) Float() (float64, bool) {
	if v.Kind() != KindNumber {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(v), 64)
	return f, err == nil
}

// Members yields the keys and values of an object, in order.
// It yields nothing for another kind.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		s := string(v)
		for i, more := skipSpace(s, 1), at(s, 0) == '{'; more; {
			keyEnd := skipString(s, i)
			start := skipColon(s, keyEnd)
			end := skipValue(s, start, 1)
			if end < 0 || !yield(v[i:keyEnd].Text(), v[start:end]) {
				return
			}
			i, more = nextItem(s, end)
		}
	}
}

// Elements yields the values of an array, in order.
// It yields nothing for another kind.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		s := string(v)
		for i, more := skipSpace(s, 1), at(s, 0) == '['; more; {
			end := skipValue(s, i, 1)
			if end < 0 || !yield(v[i:end]) {
				return
			}
			i, more = nextItem(s, end)
		}
	}
}

// Get returns the value at a path in an object. Dots in the path reach into
// nested objects, and also match keys that themselves hold dots.
func (v Value) Get(path string) (Value, bool) {
	if value := v.plainMember(path); value != "" {
		return value, true
	}
	for key, value := range v.Members() {
		if key == path {
			return value, true
		}
		if at(path, len(key)) == '.' && path[:len(key)] == key {
			if inner, ok := value.Get(path[len(key)+1:]); ok {
				return inner, true
			}
		}
	}
	return "", false
}

// plainMember finds a key by searching the text, which is quicker than walking
// the members. It returns blank unless it is sure: the first hit is a whole key,
// with nothing nested or escaped before it.
func (v Value) plainMember(key string) Value {
	s := string(v)
	i := strings.Index(s, key)
	end := i + len(key)
	if i < 2 || s[0] != '{' || s[i-1] != '"' || i > 2 && s[i-2] != ',' || at(s, end) != '"' || at(s, end+1) != ':' ||
		at(key, 0) < 'A' || strings.IndexByte(key, '"') >= 0 || strings.IndexByte(s[1:i], '{') >= 0 || strings.IndexByte(s[:end], '\\') >= 0 {
		return ""
	}
	start := skipSpace(s, end+2)
	return v[start:max(skipValue(s, start, 1), start)]
}

// MarshalJSON implements [json.Marshaler]. An absent value is null.
func (v Value) MarshalJSON() ([]byte, error) {
	if v == "" {
		v = "null"
	}
	return []byte(v), nil
}
