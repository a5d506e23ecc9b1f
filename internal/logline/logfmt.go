package logline

import (
	"strconv"
	"strings"

	"github.com/shout/shout/event"
)

// parseLogfmt reads key=value pairs. It leaves e alone if the line is more
// likely prose that has an equals sign in it.
func (p *Parser) parseLogfmt(text string, e *event.Event) bool {
	r := &p.record
	r.reset()
	hasProse := false
	for rest := text; rest != ""; rest = strings.TrimLeft(rest, " \t") {
		name, after, ok := cutLogfmtWord(rest, " \t=\"")
		if !ok || name == "" {
			return false
		}
		value, prose := event.Value("true"), true
		if rest, ok = strings.CutPrefix(after, "="); ok {
			value, rest, prose, ok = cutLogfmtValue(rest)
		} else {
			ok = len(r.members) > 0 // a key by itself
		}
		if !ok || rest != "" && rest[0] != ' ' && rest[0] != '\t' {
			return false
		}
		r.add(name, value, "")
		hasProse = hasProse || prose
	}
	hasLevel, hasMessage := r.has(keyLevel), r.has(keyMsg) || r.has(keyMessage)
	if hasProse && (!hasLevel || !hasMessage) || len(r.members) < 2 && !hasMessage {
		return false
	}
	p.interpret(e)
	return true
}

// cutLogfmtWord cuts a quoted string off s, or else the text before a stop.
func cutLogfmtWord(s, stops string) (word, rest string, ok bool) {
	if !strings.HasPrefix(s, `"`) {
		end := strings.IndexAny(s, stops)
		if end < 0 {
			end = len(s)
		}
		return s[:end], s[end:], true
	}
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return unquote(s[:i+1]), s[i+1:], true
		}
	}
	return "", "", false
}

// unquote reads Go's escapes or JSON's. A text with others, such as a Windows
// path, was not escaped at all.
func unquote(quoted string) string {
	if text, err := strconv.Unquote(quoted); err == nil {
		return strings.ToValidUTF8(text, "\ufffd")
	}
	if value := event.Value(quoted); value.Valid() {
		return value.Text()
	}
	return quoted[1 : len(quoted)-1]
}

// cutLogfmtValue takes the words up to the next key into a value that has no
// quotes, and reports whether there were any.
func cutLogfmtValue(s string) (value event.Value, rest string, prose, ok bool) {
	word, rest, ok := cutLogfmtWord(s, " \t")
	if strings.HasPrefix(s, `"`) {
		return event.String(word), rest, false, ok
	}
	for {
		next := strings.TrimLeft(rest, " \t")
		end := strings.IndexAny(next, " \t=\"")
		if end < 0 {
			end = len(next)
		} else if next[end] == '=' || next[end] == '"' {
			break
		}
		if end == 0 {
			break
		}
		rest, prose = next[end:], true
	}
	if value = event.Value(s[:len(s)-len(rest)]); !isNumberOrBool(value) {
		value = event.String(string(value))
	}
	return value, rest, prose, true
}

// isNumberOrBool leaves out what is rather an id: 007, or 12e45.
func isNumberOrBool(v event.Value) bool {
	kind := v.Kind()
	if kind == event.KindNumber && strings.ContainsAny(string(v), "eE") && !strings.ContainsAny(string(v[1:]), ".+-") {
		return false
	}
	return (kind == event.KindNumber || kind == event.KindBool) && v.Valid()
}
