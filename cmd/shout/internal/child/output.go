package child

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/shout/shout/internal/shipped"
)

// stragglerWait is how long, in all, an output is waited for after the child
// has ended. Processes that it left behind can keep the pipe open for ever.
const stragglerWait = time.Second

// An output is one of the child's pipes. Reading it passes all of it on, as it
// comes, and returns what the child does not ship itself.
type output struct {
	name         string
	pipe, inlet  *os.File
	to           io.Writer
	splitter     shipped.Splitter
	childEnded   atomic.Bool
	waitedAtEnd  time.Duration
	broken       atomic.Bool // passing it on has failed
	piece, shown []byte
	unshipped    []byte
	unread       []byte // the end of unshipped
	err          error
}

func newOutput(name string, to io.Writer, mark shipped.Mark) (*output, error) {
	pipe, inlet, err := os.Pipe()
	return &output{name: name, pipe: pipe, inlet: inlet, to: to, splitter: shipped.Splitter{Mark: mark}, piece: make([]byte, 64<<10)}, err
}

func (o *output) Read(b []byte) (int, error) {
	for len(o.unread) == 0 {
		if o.err != nil {
			return 0, o.err
		}
		o.shown, o.unshipped = o.splitter.Split(o.nextPiece(), o.shown[:0], o.unshipped[:0])
		o.unread = o.unshipped
		if len(o.shown) > 0 && !o.broken.Load() {
			if _, err := o.to.Write(o.shown); err != nil {
				// The child is to find its reader gone, as it would without us.
				o.broken.Store(true)
				o.pipe.Close()
			}
		}
	}
	n := copy(b, o.unread)
	o.unread = o.unread[n:]
	return n, nil
}

// nextPiece returns nil at the end.
func (o *output) nextPiece() []byte {
	start, late := time.Now(), o.childEnded.Load()
	if late {
		_ = o.pipe.SetReadDeadline(start.Add(stragglerWait - o.waitedAtEnd))
	}
	n, err := o.pipe.Read(o.piece)
	if late {
		o.waitedAtEnd += time.Since(start)
	}
	if n > 0 {
		return o.piece[:n]
	}
	if o.err = err; errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, os.ErrClosed) {
		o.err = io.EOF
	}
	return nil
}

// noteEnd tells the reader that the child has ended.
func (o *output) noteEnd() {
	o.childEnded.Store(true)
	_ = o.pipe.SetReadDeadline(time.Now().Add(stragglerWait)) // Windows has none, and waits for all writers
}
