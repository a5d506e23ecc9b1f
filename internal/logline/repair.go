package logline

import (
	"regexp"
	"strings"

	"github.com/shout/shout/event"
)

// nearJSON matches a string, and what some programs write that JSON forbids.
// A string that never ends matches too, or it would be scanned again and again.
var nearJSON = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|NaN|-?Infinity|,\s*(?:[}\]]|$)`)

// repair makes strings of Python's NaN and Infinity, escapes raw control
// characters, and drops trailing commas.
func repair(text string) string {
	return nearJSON.ReplaceAllStringFunc(text, func(token string) string {
		switch token[0] {
		case '"':
			return escapeControls(token)
		case ',':
			return token[1:]
		}
		return `"` + token + `"`
	})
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
