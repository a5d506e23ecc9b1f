package tail

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/shout/shout/sink/text"
)

// A screen writes notes, and a table that is redrawn in place below them.
type screen struct {
	mu          sync.Mutex
	out, status io.Writer
	drawn       int // lines of the table that the cursor is below
}

// note writes a line of status. Its arguments need not be safe for a terminal.
func (s *screen) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn > 0 {
		fmt.Fprintf(s.out, "\r\x1b[%dA\x1b[J", s.drawn)
		s.drawn = 0
	}
	fmt.Fprintln(s.status, "shout-tail:", text.Escape(fmt.Sprintf(format, args...)))
}

// draw replaces the table. Wrapping is off meanwhile, so each line takes one row.
func (s *screen) draw(lines []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	up := ""
	if s.drawn > 0 {
		up = fmt.Sprintf("\x1b[%dA", s.drawn)
	}
	s.drawn = len(lines)
	_, err := fmt.Fprintf(s.out, "\r%s\x1b[?7l\x1b[K%s\n\x1b[J\x1b[?7h", up, strings.Join(lines, "\n\x1b[K"))
	return err
}
