package logline

import (
	"regexp"
	"strings"

	"github.com/shout/shout/event"
)

// nearJSON matches a string, and what some programs write that JSON forbids.
var nearJSON = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity|,\s*(?:[}\]]|$)`)

// objectIn returns text as a JSON object, if it is one but for Python's NaN and
// Infinity, which become strings, raw control characters, or trailing commas.
func objectIn(text string) (event.Value, bool) {
	object := event.Value(text)
	if object.Kind() != event.KindObject {
		return "", false
	}
	if object.Valid() {
		return object, true
	}
	if !strings.HasSuffix(strings.TrimSuffix(text, ","), "}") {
		return "", false
	}
	object = event.Value(nearJSON.ReplaceAllStringFunc(text, func(token string) string {
		switch token[0] {
		case '"':
			return escapeControls(token)
		case ',':
			return token[1:]
		}
		return `"` + token + `"`
	}))
	return object, object.Valid()
}

func escapeControls(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r < ' ' {
			b.WriteString(strings.Trim(string(event.String(string(r))), `"`))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// withoutColour takes out what a logger adds when it thinks it has a terminal.
func withoutColour(text string) string {
	if strings.IndexByte(text, '\x1b') < 0 {
		return text
	}
	return colour.ReplaceAllString(text, "")
}
