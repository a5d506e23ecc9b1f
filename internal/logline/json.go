package logline

import (
	"strings"

	"github.com/shout/shout/event"
)

// readJSON fills the record from an object, which it returns, repaired if need
// be. For any other text it leaves the record empty.
func (r *record) readJSON(text string) (object string, ok bool) {
	if r.reset(); !strings.HasPrefix(text, "{") {
		return "", false
	}
	if r.addMembers(text) {
		return text, true
	}
	if r.reset(); !strings.HasSuffix(strings.TrimSuffix(text, ","), "}") {
		return "", false
	}
	object = repair(text)
	if ok = r.addMembers(object); !ok {
		r.reset()
	}
	return object, ok
}

// addMembers checks an object and takes it apart in one pass.
func (r *record) addMembers(object string) bool {
	rest := skipSpace(object[1:])
	if rest == "}" {
		return true
	}
	for {
		start := rest
		name, afterName := cutName(rest)
		if rest = skipSpace(afterName); rest == "" || rest[0] != ':' {
			return false
		}
		valueStart := skipSpace(rest[1:])
		value, afterValue := event.CutValue(valueStart)
		if rest = skipSpace(afterValue); value == "" || rest == "" {
			return false
		}
		var text string
		if isCompact := len(afterName)-len(valueStart) == len(":"); isCompact {
			text = start[:len(start)-len(afterValue)]
		}
		if r.add(name, value, text); rest[0] != ',' {
			return rest == "}"
		}
		rest = skipSpace(rest[1:])
	}
}

// cutName cuts a string off s, and returns nothing after it if there is none.
// Names are short and plain, so a loop beats the scanner for values.
func cutName(s string) (name, rest string) {
	if s == "" || s[0] != '"' {
		return "", ""
	}
	for i := 1; i < len(s) && s[i] >= ' ' && s[i] != '\\'; i++ {
		if s[i] == '"' {
			return s[1:i], s[i+1:]
		}
	}
	quoted, rest := event.CutValue(s)
	return quoted.Text(), rest
}

func skipSpace(s string) string {
	for s != "" && s[0] <= ' ' && (s[0] == ' ' || s[0] == '\t' || s[0] == '\r') {
		s = s[1:]
	}
	return s
}
