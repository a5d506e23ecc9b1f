package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shout/shout/event"
)

// maxPath is the longest run of group names that is repeated before each key.
// A group beyond it is shown as JSON, so a line stays in proportion to its event.
const maxPath = 100

// appendFields appends " key=value" for each member of an object, and for
// those of its groups under dotted keys.
func (f *Formatter) appendFields(b []byte, object event.Value) []byte {
	b, done, all := f.appendPlainFields(b, string(object))
	if all {
		return b
	}
	for key, value := range object.Members() {
		if done--; done >= 0 {
			continue
		}
		outer := len(f.path)
		if value[0] == '{' && outer+len(key) < maxPath && hasMembers(value) {
			f.path = append(appendKey(f.path, key), '.')
			b = f.appendFields(b, value)
			f.path = f.path[:outer]
		} else {
			b = f.appendField(b, key, value)
		}
	}
	return b
}

func hasMembers(object event.Value) bool { return strings.IndexByte(string(object), '"') >= 0 }

func (f *Formatter) appendField(b []byte, key string, value event.Value) []byte {
	if value[0] == '"' {
		return f.appendString(b, key, value.Text())
	}
	return f.appendText(f.appendName(b, key), string(value), "", appendEscaped)
}

// appendString appends a field whose value is s: bare if it is one word, else
// quoted. If s has several lines it is held to follow the event's first.
func (f *Formatter) appendString(b []byte, key, s string) []byte {
	color := f.colorOf(key)
	if isWord(s) {
		return f.appendText(f.appendName(b, key), s, color, appendVerbatim)
	}
	if i := strings.IndexByte(s, '\n'); 0 <= i && i < len(s)-1 {
		f.blocks = append(f.appendName(append(f.blocks, "   "...), key), '\n')
		f.holdLines(s)
		return b
	}
	b = append(f.appendName(b, key), '"')
	return append(f.appendText(b, s, color, appendInQuotes), '"')
}

func (f *Formatter) colorOf(key string) style {
	if key == "err" || key == "error" {
		return f.failure
	}
	return ""
}

// appendName appends " key=", with the key's groups.
func (f *Formatter) appendName(b []byte, key string) []byte {
	return f.faint.end(append(appendKey(f.startName(b), key), '='))
}

func (f *Formatter) startName(b []byte) []byte {
	b = f.faint.start(append(b, ' '))
	if len(f.path) > 0 {
		b = append(b, f.path...)
	}
	return b
}

// appendEnvelope appends, as fields, what the start of the line does not show.
func (f *Formatter) appendEnvelope(b []byte, e *event.Event) []byte {
	if e.Level != e.Type.Level() && event.TypeOf(e.Level) == e.Type {
		b = f.appendString(b, "level", e.Level.String())
	}
	if e.Source != "" {
		b = f.appendString(b, "source", shortPath(e.Location()))
	}
	if e.TraceID != "" {
		b = f.appendString(b, "trace_id", e.TraceID)
	}
	if e.SpanID != "" {
		b = f.appendString(b, "span_id", e.SpanID)
	}
	if e.Extra != "" {
		b = f.appendFields(b, e.Extra)
	}
	return b
}

// shortPath keeps a file's name and that of its directory.
func shortPath(path string) string {
	dir := path[:max(strings.LastIndexByte(path, '/'), 0)]
	return path[strings.LastIndexByte(dir, '/')+1:]
}

func appendKey(b []byte, key string) []byte {
	if isWord(key) {
		return append(b, key...)
	}
	return append(appendInQuotes(append(b, '"'), key), '"')
}

var wordBytes = func() (set [256]bool) {
	for c := '!'; c <= '~'; c++ {
		set[c] = c != '"' && c != '='
	}
	return set
}()

// isWord reports whether s can stand without quotes or escapes.
func isWord(s string) bool {
	for i := range len(s) {
		if !wordBytes[s[i]] {
			return s[i] >= utf8.RuneSelf && !strings.ContainsFunc(s[i:], endsWord)
		}
	}
	return s != ""
}

func endsWord(r rune) bool {
	if r < utf8.RuneSelf {
		return !wordBytes[r]
	}
	return unsafeRune(r, 1) || unicode.IsSpace(r)
}

func appendVerbatim(b []byte, s string) []byte { return append(b, s...) }

// appendInQuotes is appendEscaped for text between quotes.
func appendInQuotes(b []byte, s string) []byte {
	start := 0
	for i := range len(s) {
		if c := s[i]; c == '"' || c == '\\' {
			b = append(appendEscaped(b, s[start:i]), '\\')
			start = i
		}
	}
	return appendEscaped(b, s[start:])
}
