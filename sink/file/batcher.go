package file

import (
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/text"
)

// chunkSize is about how much of a batch goes into one system call.
const chunkSize = 128 << 10

// A batcher formats events and hands them to an output in chunks, each of
// which holds whole events and fits its file.
type batcher struct {
	format *text.Formatter
	buf    []byte
}

// write returns how many of the events it stored.
func (w *batcher) write(out *output, events []event.Event) (stored int, err error) {
	b := w.buf[:0] // starts with events[stored], once that is formatted
	for stored < len(events) {
		if len(b) == 0 {
			b = w.format.Append(b, &events[stored])
		}
		room, err := out.prepare(time.Now(), len(b))
		if err != nil {
			return stored, err
		}
		end, next := len(b), stored+1
		for ; next < len(events); next++ {
			if b = w.format.Append(b, &events[next]); int64(len(b)) > min(room, chunkSize) {
				break
			}
			end = len(b)
		}
		if err := out.write(b[:end]); err != nil {
			return stored, err
		}
		b, stored = b[:copy(b, b[end:])], next
	}
	if cap(b) <= 4*chunkSize {
		w.buf = b
	}
	return stored, nil
}
