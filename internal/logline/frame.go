package logline

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

const jsonSpace = " \t\r\n"

// A frame is the text of one event.
type frame struct {
	text string
	cut  int // how many bytes were left off its end
}

// A framer finds where events begin and end. It remembers how far it has
// looked, so a line that arrives byte by byte is still scanned only once.
type framer struct {
	inArray bool
	object  objectScanner
	// asLines is how many bytes of the input turned out to hold no JSON that
	// spans lines, and are not to be tried again.
	asLines int
	// noLF and noCR are how many bytes of the input are known to lack each.
	noLF, noCR int
	// long is the start of a line that is over the limit, while its rest is
	// skipped. counted is what is left to skip of such a syslog frame.
	long    frame
	counted int
}

// next cuts a frame, perhaps a blank one, off the input. It reports false if
// that needs more input, or there is none left.
func (f *framer) next(in *input, limit int) (frame, bool) {
	switch {
	case f.counted > 0:
		return f.skipCounted(in)
	case f.long.cut > 0 && f.inArray:
		return f.skipElement(in)
	case f.long.cut > 0:
		return f.line(in, limit)
	case in.text == "":
		return frame{}, false
	case f.inArray:
		return f.element(in, limit)
	case f.asLines > 0:
	case in.text[0] == '[':
		return f.array(in, limit)
	case in.text[0] == '{' && (len(in.text) == 1 || in.text[1] != '"') && opensLine(in.text[1:]):
		return f.spanning(in, limit)
	case '1' <= in.text[0] && in.text[0] <= '9':
		if start, size, ok := frameCount(in.text); ok {
			return f.countedFrame(in, start, size, limit)
		}
	}
	return f.line(in, limit)
}

func (f *framer) advance(in *input, n int) {
	in.text = in.text[n:]
	f.noLF, f.noCR, f.asLines = max(f.noLF-n, 0), max(f.noCR-n, 0), max(f.asLines-n, 0)
	f.object = objectScanner{}
}

// find moves from to the next c in text, or to its end.
func find(text string, c byte, from *int) int {
	if i := strings.IndexByte(text[*from:], c); i >= 0 {
		*from += i
	} else {
		*from = len(text)
	}
	return *from
}

func (f *framer) line(in *input, limit int) (frame, bool) {
	text := in.text
	end := min(find(text, '\n', &f.noLF), find(text, '\r', &f.noCR))
	complete := end < len(text) || in.err != nil
	line := frame{text: text[:end]}
	switch {
	case f.long.cut > 0:
		line = frame{f.long.text, f.long.cut + end}
	case end > limit:
		line = frame{text[:limit], end - limit}
	case !complete:
		return frame{}, false
	}
	f.advance(in, min(end+1, len(text)))
	if f.long = (frame{}); !complete {
		f.long = line
	}
	return line, complete
}

// opensLine reports whether nothing but space follows on the line.
func opensLine(rest string) bool {
	rest = strings.TrimLeft(rest[:min(len(rest), 8)], " \t")
	return rest != "" && (rest[0] == '\n' || rest[0] == '\r')
}

// array enters an array of objects. Many plain lines start with a bracket too.
func (f *framer) array(in *input, limit int) (frame, bool) {
	const lookAhead = 256
	head := in.text[:min(len(in.text), lookAhead)]
	rest := strings.TrimLeft(head[1:], jsonSpace)
	if after, ok := strings.CutPrefix(rest, "]"); ok && (opensLine(after) || after == "" && in.err != nil) {
		f.advance(in, len(head)-len(after))
		return frame{}, true
	}
	rest, isObject := strings.CutPrefix(rest, "{")
	rest = strings.TrimLeft(rest, jsonSpace)
	switch {
	case rest == "" && in.err == nil && len(head) < lookAhead:
		return frame{}, false
	case isObject && rest != "" && (rest[0] == '"' || rest[0] == '}'):
		f.inArray = true
		f.advance(in, 1)
		return frame{}, true
	}
	return f.line(in, limit)
}

// element cuts the next object off an array. Whatever else comes is lines.
func (f *framer) element(in *input, limit int) (frame, bool) {
	if gap := len(in.text) - len(strings.TrimLeft(in.text, jsonSpace+",")); gap > 0 {
		f.advance(in, gap)
		return frame{}, true
	}
	switch in.text[0] {
	case '{', '"':
		return f.spanning(in, limit)
	case ']':
		f.advance(in, 1)
	}
	f.inArray = false
	return frame{}, true
}

// spanning cuts off a JSON value that may span lines, and puts it on one.
func (f *framer) spanning(in *input, limit int) (frame, bool) {
	state := f.object.scan(in.text[:min(len(in.text), limit)])
	if state == unfinished && in.err == nil && len(in.text) <= limit {
		return frame{}, false
	}
	text := in.text[:f.object.end]
	if state == unfinished && f.inArray && len(in.text) > limit {
		f.long = frame{text: text}
		return f.skipElement(in)
	}
	if state == finished && f.object.multiline {
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(text)) != nil && json.Compact(&compact, []byte(repair(text))) != nil {
			state = malformed
		}
		text = compact.String()
	}
	if state != finished {
		f.inArray, f.asLines = false, max(f.object.lastLine, 1)
		f.object = objectScanner{}
		return frame{}, true
	}
	if text[0] == '"' {
		text = unquote(text)
	}
	f.advance(in, f.object.end)
	return frame{text: text}, true
}

// skipElement skips the rest of an element that is over the limit.
func (f *framer) skipElement(in *input) (frame, bool) {
	from := f.object.end
	state := f.object.scan(in.text)
	scanner := f.object
	f.long.cut += scanner.end - from
	f.advance(in, scanner.end)
	if state == unfinished && in.err == nil {
		scanner.end = 0
		f.object = scanner
		return frame{}, false
	}
	long := f.long
	f.long = frame{}
	return long, true
}

// frameCount reads the length that RFC 6587 puts before a syslog message.
func frameCount(text string) (start, size int, ok bool) {
	space := strings.IndexByte(text[:min(len(text), 8)], ' ')
	if space < 0 {
		return 0, 0, false
	}
	if _, _, ok := cutPriority(text[space+1:]); !ok {
		return 0, 0, false
	}
	size, err := strconv.Atoi(text[:space])
	return space + 1, size, err == nil && size > len("<0>")
}

func (f *framer) countedFrame(in *input, start, size, limit int) (frame, bool) {
	keep := min(size, limit)
	if len(in.text)-start < keep && in.err == nil {
		return frame{}, false
	}
	text := in.text[start:min(start+keep, len(in.text))]
	f.advance(in, start+len(text))
	if size > limit {
		f.long, f.counted = frame{text, size - limit}, size-limit
		return frame{}, true
	}
	return frame{text: text}, true
}

func (f *framer) skipCounted(in *input) (frame, bool) {
	n := min(f.counted, len(in.text))
	f.advance(in, n)
	if f.counted -= n; f.counted > 0 && in.err == nil {
		return frame{}, false
	}
	long := f.long
	f.long, f.counted = frame{}, 0
	return long, true
}
