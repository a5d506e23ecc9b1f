// Package shipped lets a shouting program tell "shout run" which lines of its
// output it ships itself, so that they are not published twice.
//
// "shout run" names its pipes and its destination in a variable. A handler for
// that destination whose console is one of those pipes puts a random mark before
// each console line. "shout run" takes the marks out, so nobody sees them, and
// output that goes anywhere else has none.
package shipped

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
)

const (
	variable = "SHOUT_RUN_PIPES"
	version  = "1"
	// markStart is a byte that text does not hold.
	markStart = '\x1e'
)

// A Mark is what one "shout run" has its child put before lines.
type Mark []byte

// NewMark returns a Mark that no output holds by chance.
func NewMark() Mark { return Mark(string(markStart) + rand.Text()[:12]) }

// Variable returns the entry for the environment of a child that writes to pipes.
func (m Mark) Variable(destination string, pipes ...*os.File) string {
	words := []string{version, string(m[1:]), destination}
	for _, pipe := range pipes {
		words = append(words, identify(pipe))
	}
	return variable + "=" + strings.Join(words, " ")
}

// Console returns the console of a handler that ships to destination: a sink
// from open on file. If "shout run" reads that, numbered events get the mark.
func Console(file *os.File, destination string, open func(io.Writer) sink.Sink) sink.Sink {
	plain := open(file)
	words := strings.Fields(os.Getenv(variable))
	if len(words) < 4 || words[0] != version || words[2] != destination || !slices.Contains(words[3:], identify(file)) {
		return plain
	}
	marked := open(marker{file, Mark(string(markStart) + words[1])})
	return sink.Func(func(ctx context.Context, events []event.Event) (err error) {
		for i := 0; i < len(events) && err == nil; i++ {
			if events[i].Seq != 0 {
				err = marked.Write(ctx, events[i:i+1])
			} else { // the bus did not take it
				err = plain.Write(ctx, events[i:i+1])
			}
		}
		return err
	})
}

// A marker puts a mark before each line. Each write must be whole lines.
type marker struct {
	file *os.File
	mark Mark
}

func (m marker) Write(lines []byte) (int, error) {
	var marked []byte
	for line := range bytes.Lines(lines) {
		marked = append(append(marked, m.mark...), line...)
	}
	if _, err := m.file.Write(marked); err != nil {
		return 0, err
	}
	return len(lines), nil
}

// A Splitter takes the marks out of a child's output, piece by piece.
type Splitter struct {
	Mark Mark

	held     []byte // may be the start of a mark
	inMarked bool
}

// Split appends the next piece of output, without marks, to shown, and what is
// not part of a marked line to unshipped. Call it with nil at the end.
func (s *Splitter) Split(piece, shown, unshipped []byte) (_, _ []byte) {
	last := piece == nil
	if len(s.held) > 0 {
		piece, s.held = append(s.held, piece...), nil
	}
	for len(piece) > 0 {
		// A mark can come in the middle of a line that another writer has begun.
		text, rest, marked := bytes.Cut(piece, s.Mark)
		for n := min(len(text), len(s.Mark)-1); n > 0 && !marked && !last; n-- {
			if bytes.HasSuffix(text, s.Mark[:n]) {
				text, s.held = text[:len(text)-n], bytes.Clone(s.Mark[:n])
				break
			}
		}
		shown = append(shown, text...)
		if s.inMarked {
			var ended bool
			_, text, ended = bytes.Cut(text, []byte("\n"))
			s.inMarked = !ended
		}
		unshipped = append(unshipped, text...)
		piece, s.inMarked = rest, s.inMarked || marked
	}
	return shown, unshipped
}
