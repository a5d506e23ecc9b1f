package logfiles

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/logline"
	"github.com/shout/shout/internal/unpack"
)

// A source is one file. Its goroutine cuts it into stretches, each of which is
// parsed and filtered in a goroutine of its own, and taken in order.
type source struct {
	*Options
	name    string
	regular bool
	parsers sync.Pool

	stretches chan *stretch // nil until it is started; closed at the file's present end
	err       error         // set before that

	// These belong to the goroutine that takes the stretches.
	head     time.Time // of the next entry, or before the start, of the first line
	current  *stretch
	rest     []entry
	lastTime time.Time
}

// A stretch is the lines that one read gave.
type stretch struct {
	from     *source
	lines    []logline.Line
	parsed   sync.WaitGroup
	entries  []entry
	lastTime time.Time
}

// An entry is a line that the filters have not ruled out.
type entry struct {
	event.Event
	at    time.Time // its own time, or that of the line before it
	stray bool      // no event, and not to be shown as one
}

var spareStretches = sync.Pool{New: func() any { return new(stretch) }}

// maxAhead is how many stretches of a file may be parsed before their turn.
var maxAhead = min(4*runtime.GOMAXPROCS(0), 16)

func newSource(name string, options *Options) (*source, error) {
	s := &source{Options: options, name: name}
	s.parsers.New = func() any { return &logline.Parser{Defaults: event.Event{Service: serviceOf(name)}} }
	if name == Stdin {
		return s, nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a directory: name the files in it", name)
	}
	s.regular = info.Mode().IsRegular()
	return s, nil
}

// firstTime returns the time of the file's first line, or zero.
func (s *source) firstTime() time.Time {
	var first event.Event
	if file, err := os.Open(s.name); err == nil { // reading the file will report any error
		defer file.Close()
		_, _ = logline.NewReader(unpack.NewReader(file)).Next(&first)
	}
	return first.Time
}

// start reads the file in the background. What is added to it later goes to
// live, as does the failure to read that.
func (s *source) start(ctx context.Context, live *followed) {
	s.stretches = make(chan *stretch, maxAhead)
	out := s.stretches
	live.files.Go(func() {
		err := s.read(ctx, &out, func() {
			if out == s.stretches {
				close(out)
				out = live.stretches
			}
		})
		if err != nil {
			err = fmt.Errorf("%s: %w", s.name, err)
		}
		if out == s.stretches {
			s.err = err
			close(out)
		} else if err != nil {
			live.fail(err)
		}
	})
}

// read sends the file's stretches to *out. When following, it calls atEnd
// where it would have to wait for a writer.
func (s *source) read(ctx context.Context, out *chan *stretch, atEnd func()) error {
	file, err := open(s.name)
	if err != nil {
		return errors.Unwrap(err)
	}
	var raw io.Reader = file
	follower := &growing{ctx: ctx, file: file, atEnd: atEnd, paused: true}
	defer func() { follower.file.Close() }()
	if s.Follow && s.regular {
		raw = follower
	} else if s.Follow {
		atEnd()
	}
	text, format, err := unpack.Open(raw)
	if err != nil {
		return err
	}
	follower.paused = format != unpack.Plain

	for lines := logline.NewReader(text); ; {
		line, err := lines.NextLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		st := spareStretches.Get().(*stretch)
		st.from, st.lines = s, append(st.lines, line)
		for lines.Ready() {
			line, _ = lines.NextLine()
			st.lines = append(st.lines, line)
		}
		st.parsed.Go(st.parse)
		select {
		case *out <- st:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (st *stretch) parse() {
	s := st.from
	parser := s.parsers.Get().(*logline.Parser)
	defer s.parsers.Put(parser)
	e := new(event.Event)
	for _, line := range st.lines {
		format := parser.ParseLine(line, e)
		if !e.Time.IsZero() {
			st.lastTime = e.Time
		}
		if !s.inRange(st.lastTime) {
			continue
		}
		if matches := s.Match(e); matches || s.Stray != nil && (format == logline.Plain || format == logline.Cut) {
			st.entries = append(st.entries, entry{*e, st.lastTime, !matches})
		}
	}
}

// take waits for a stretch to be parsed, and makes its entries the source's next.
func (s *source) take(st *stretch) {
	if old := s.current; old != nil {
		clear(old.lines)
		clear(old.entries)
		old.lines, old.entries, old.lastTime = old.lines[:0], old.entries[:0], time.Time{}
		spareStretches.Put(old)
	}
	st.parsed.Wait()
	s.current, s.rest = st, st.entries
	timeless := 0
	for ; timeless < len(s.rest) && s.rest[timeless].at.IsZero(); timeless++ {
		s.rest[timeless].at = s.lastTime
	}
	if !s.inRange(s.lastTime) {
		s.rest = s.rest[timeless:]
	}
	if !st.lastTime.IsZero() {
		s.lastTime = st.lastTime
	}
}
