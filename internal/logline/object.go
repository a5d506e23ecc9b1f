package logline

import "strings"

type scanState uint8

const (
	unfinished scanState = iota
	finished
	malformed
)

// An objectScanner finds the end of an object or string, in growing text.
type objectScanner struct {
	end, depth        int
	lastLine          int // where the last line that it has looked at starts
	previous          byte
	inString, escaped bool
	multiline         bool
}

// scan gives up at the first sign that the text is not JSON, so that the plain
// lines after a lone brace are not held back.
func (s *objectScanner) scan(text string) scanState {
	for s.end < len(text) {
		c := text[s.end]
		s.end++
		switch {
		case c == '\n' || c == '\r':
			if s.inString {
				return malformed
			}
			s.multiline, s.lastLine = true, s.end
			continue
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.inString, s.escaped = c != '"', c == '\\'
		case c == ' ' || c == '\t':
			continue
		case c == '"':
			s.inString = true
		case c == '{' || c == '[':
			if s.depth++; s.depth > 1 && strings.IndexByte(":,[", s.previous) < 0 {
				return malformed
			}
		case c == '}' || c == ']':
			s.depth--
		case s.previous == '{' || strings.IndexByte(":,0123456789+-.EtruefalsnNIiy", c) < 0:
			return malformed
		}
		if s.previous = c; s.depth == 0 && !s.inString {
			return finished
		}
	}
	return unfinished
}
