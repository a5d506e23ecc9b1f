package text

import "strings"

// appendPlainFields is the quick way through an object. It copies members for
// as long as they are compact, flat and in need of no escape, as most are, and
// returns how many that was and whether it was all.
func (f *Formatter) appendPlainFields(b []byte, object string) (_ []byte, done int, all bool) {
	if f.highlight != nil || object == "" {
		return b, 0, object == ""
	}
	for rest := object[1:]; ; done++ {
		key, isWord := plainString(rest)
		if !isWord || !strings.HasPrefix(rest[len(key):], ":") {
			return b, done, false
		}
		key, rest = key[1:len(key)-1], rest[len(key)+1:]
		value, isWord := plainString(rest)
		if value == "" {
			value = scalar(rest)
		}
		if value == "" || f.colorOf(key) != "" {
			return b, done, false
		}
		if rest = rest[len(value):]; isWord {
			value = value[1 : len(value)-1]
		}
		b = f.faint.end(append(append(f.startName(b), key...), '='))
		b = append(b, value...)
		if !strings.HasPrefix(rest, ",") {
			return b, done + 1, rest == "}"
		}
		rest = rest[1:]
	}
}

// plainString returns the JSON string at the start of s, quotes included, if
// it is printable ASCII with no escape; and whether it is one word.
func plainString(s string) (quoted string, isWord bool) {
	if s == "" || s[0] != '"' {
		return "", false
	}
	isWord = true
	for i := 1; i < len(s); i++ {
		switch c := s[i]; {
		case plainBytes[c]:
		case c == '"':
			return s[:i+1], isWord && i > 1
		case c == ' ' || c == '=':
			isWord = false
		default:
			return "", false
		}
	}
	return "", false
}

var plainBytes = func() [256]bool {
	set := wordBytes
	set['\\'] = false
	return set
}()

// scalar returns the number, boolean or null at the start of s, if there is one.
func scalar(s string) string {
	for i := range len(s) {
		switch c := s[i]; {
		case '0' <= c && c <= '9', 'a' <= c && c <= 'z', c == '.', c == '-', c == '+', c == 'E':
		default:
			return s[:i]
		}
	}
	return ""
}
