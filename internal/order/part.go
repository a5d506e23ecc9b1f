package order

import (
	"strings"

	"github.com/shout/shout/event"
)

// A part is what is left to deliver of one message.
type part struct {
	subject *subject
	at      uint64 // the message's position
	line    string // the next line; blank when none is left
	seq     uint64 // of line
	rest    string
	// Each part has a copy, since a Decoder is quickest on lines that are alike.
	decoder event.Decoder
}

// advance moves to the next line that is not blank.
func (p *part) advance() {
	p.line, p.rest = cutLine(p.rest)
	p.seq = seqOf(p.line)
}

// cutLine returns the first line that is not blank, and the text after it.
func cutLine(text string) (line, rest string) {
	for rest = text; rest != ""; {
		end := strings.IndexByte(rest, '\n')
		if end < 0 {
			line, rest = rest, ""
		} else {
			line, rest = rest[:end], rest[end+1:]
		}
		if line != "" && (line[0] == '{' || strings.TrimSpace(line) != "") {
			return line, rest
		}
	}
	return "", ""
}

// seqOf returns a line's seq, or 0. shout writes it last, so that lines can be
// put in order first and then decoded straight into their place.
func seqOf(line string) uint64 {
	seq, ok := finalSeq(line)
	if !ok && line != "" {
		e, _ := event.Decode(line)
		return e.Seq
	}
	return seq
}

// finalSeq reads a seq at the very end of text.
func finalSeq(text string) (seq uint64, ok bool) {
	const maxDigits = 19
	text, ok = strings.CutSuffix(text, "}")
	i := len(text)
	for scale := uint64(1); i > max(0, len(text)-maxDigits) && text[i-1]-'0' <= 9; scale *= 10 {
		i--
		seq += uint64(text[i]-'0') * scale
	}
	return seq, ok && strings.HasSuffix(text[:i], `,"seq":`)
}

// A partHeap has the part with the lowest seq first. It does without
// container/heap, whose indirect calls would be paid for each event.
type partHeap []*part

func (h partHeap) init() {
	for i := len(h)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
}

// sink moves the part at i down to its place.
func (h partHeap) sink(i int) {
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].seq < h[child].seq {
			child++
		}
		if h[i].seq <= h[child].seq {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}
