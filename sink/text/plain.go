package text

import (
	"math/bits"
	"strings"
)

// appendPlainFields is the quick way through an object. It copies members for
// as long as they are compact, flat and in need of no escape, as most are, and
// returns how many that was and whether it was all.
func (f *Formatter) appendPlainFields(b []byte, object string) (_ []byte, done int, all bool) {
	if f.highlight != nil || object == "" {
		return b, 0, object == ""
	}
	for rest := object[1:]; strings.HasPrefix(rest, `"`); done++ {
		end := skipPlain(rest, 1, '=', '=')
		if end == 1 || !strings.HasPrefix(rest[end:], `":`) || f.colorOf(rest[1:end]) != "" {
			break
		}
		key := rest[1:end]
		value, size := plainValue(rest[end+2:])
		if rest = rest[end+2+size:]; size == 0 || rest == "" || rest[0] != ',' && rest[0] != '}' {
			break
		}
		b = append(f.faint.end(append(append(f.startName(b), key...), '=')), value...)
		if rest[0] == '}' {
			return b, done + 1, rest == "}"
		}
		rest = rest[1:]
	}
	return b, done, false
}

// plainValue returns the text and the size of the JSON value at the start of s,
// or a size of 0 unless it is a scalar that needs no escape.
func plainValue(s string) (text string, size int) {
	if !strings.HasPrefix(s, `"`) {
		if s == "" || s[0] == '{' || s[0] == '[' {
			return "", 0
		}
		size = skipPlain(s, 0, ',', '}')
		return s[:size], size
	}
	isWord := true
	for i := 1; ; i++ {
		switch i = skipPlain(s, i, '=', '='); {
		case i == len(s):
			return "", 0
		case s[i] == '"' && isWord && i > 1:
			return s[1:i], i + 1
		case s[i] == '"':
			return s[:i+1], i + 1
		case s[i] == ' ' || s[i] == '=':
			isWord = false
		case strings.HasPrefix(s[i:], "µ"): // of a duration
			i++
		default:
			return "", 0
		}
	}
}

// skipPlain returns the index, from i on, of the first byte that is a space, a
// quote, a backslash, one of two more, or not printable ASCII; or len(s).
func skipPlain(s string, i int, stop1, stop2 byte) int {
	for ; i+8 <= len(s); i += 8 {
		w := word([]byte(s[i : i+8]))
		if found := unprintable(w) | matches(w, ' ') | matches(w, '"') | matches(w, '\\') | matches(w, stop1) | matches(w, stop2); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && wordBytes[s[i]] && s[i] != '\\' && s[i] != stop1 && s[i] != stop2 {
		i++
	}
	return i
}

// matches sets the top bit of the first byte of w that is c, and of no ASCII byte before it.
func matches(w uint64, c byte) uint64 { return (w ^ ones*uint64(c) - ones) & highs }
