package logfiles

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/shout/shout/internal/ctxtime"
)

const pollEvery = 100 * time.Millisecond

// A growing file waits at its end for more, and stays with its name when it is
// rotated or truncated.
type growing struct {
	ctx    context.Context
	file   *os.File
	atEnd  func() // called before each wait
	paused bool   // the end is the end, for now
}

func (g *growing) Read(p []byte) (int, error) {
	for {
		// Looked at first, so that the old file's last lines are read after it.
		replaced := g.replaced()
		if n, err := g.file.Read(p); n > 0 || !errors.Is(err, io.EOF) || g.paused {
			return n, err
		}
		if replaced {
			if next, err := os.Open(g.file.Name()); err == nil {
				g.file.Close()
				g.file = next
				continue
			}
		}
		g.atEnd()
		if !ctxtime.Sleep(g.ctx, pollEvery) {
			return 0, g.ctx.Err()
		}
	}
}

// replaced reports whether the name now belongs to another file that is in
// use: until it is, the writer may still be adding to the old one. It also
// rewinds a file that has shrunk.
func (g *growing) replaced() bool {
	current, err := g.file.Stat()
	if err != nil {
		return false
	}
	if offset, err := g.file.Seek(0, io.SeekCurrent); err == nil && offset > current.Size() {
		_, _ = g.file.Seek(0, io.SeekStart) // as the Seek above, it cannot fail
	}
	named, err := os.Stat(g.file.Name())
	return err == nil && !os.SameFile(current, named) && named.Size() > 0
}
