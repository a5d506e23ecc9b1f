package logline

import (
	"strings"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
)

// maxHoleText bounds what one hole adds to a message, and so how much larger
// than its line a message can get. A longer value is read among the fields.
const maxHoleText = 256

// secrets are not rendered, since a message is never masked.
var secrets = encode.NewSecrets(encode.DefaultSecrets)

// render fills the holes of a Serilog message template, such as {User} or
// {@Order:j}, from the record. A hole that it has no short scalar for stays.
func (r *record) render(template string) string {
	if !strings.ContainsAny(template, "{}") {
		return template
	}
	values := make(map[string]event.Value, 8)
	for _, m := range r.members {
		values[m.Key] = m.Value
	}
	var message strings.Builder
	for rest := template; ; {
		i := strings.IndexAny(rest, "{}")
		if i < 0 {
			return message.String() + rest
		}
		message.WriteString(rest[:i])
		brace := rest[i : i+1]
		rest = rest[i+1:]
		if end := strings.IndexAny(rest, "{}"); brace == "{" && end > 0 && rest[end] == '}' {
			text, ok := holeText(rest[:end], values)
			if !ok || message.Len() > len(template)+64*maxHoleText {
				text = brace + rest[:end+1]
			}
			message.WriteString(text)
			rest = rest[end+1:]
			continue
		}
		message.WriteString(brace)
		rest = strings.TrimPrefix(rest, brace) // a doubled brace stands for one
	}
}

func holeText(hole string, values map[string]event.Value) (string, bool) {
	name := strings.TrimLeft(hole, "@$")
	if end := strings.IndexAny(name, ":,"); end >= 0 {
		name = name[:end]
	}
	value := values[name]
	if value == "" || value.Kind() >= event.KindArray || len(value) > maxHoleText || secrets.Has(name) {
		return "", false
	}
	return value.Text(), true
}
