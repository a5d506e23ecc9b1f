package embedded

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shout/shout/internal/local"
)

const (
	// A listener that takes longer than this over one window is not waited
	// for again until it has caught up.
	listenerPatience = 500 * time.Millisecond
	suspendedCheck   = 2 * time.Millisecond
	// One that takes no byte for this long is cut off, which frees its queue.
	writePatience = 10 * time.Second
	maxPayload    = 2 << 20
	bufferSize    = 64 << 10
)

// A bridge joins a listener's socket to the server. It follows the protocol's
// frames, so that it can slip in a PING of its own: the PONG comes behind all
// that the server had queued, and so shows when that has been written.
type bridge struct {
	socket, pipe net.Conn
	pid          int
	subscribed   atomic.Bool
	door         local.Door

	upMu sync.Mutex // for writes to pipe, and so for the order of pongs

	mu       sync.Mutex
	pongs    []chan bool // one for each PING on its way; nil for the listener's
	closed   bool
	behind   bool
	markedAt uint64 // how much had been published at the latest mark
}

func (b *bridge) close() {
	b.socket.Close()
	b.pipe.Close()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, mark := range b.pongs {
		if mark != nil {
			close(mark)
		}
	}
	b.pongs, b.closed = nil, true
}

// readControl reads a frame's first line, and returns the size of its payload
// with the line end, if it has one.
func readControl(r *bufio.Reader) (line []byte, payload int, err error) {
	if line, err = r.ReadSlice('\n'); err != nil {
		return nil, 0, err
	}
	if !isOp(line, "MSG") && !isOp(line, "HMSG") && !isOp(line, "PUB") && !isOp(line, "HPUB") {
		return line, 0, nil
	}
	words := bytes.TrimSpace(line)
	size, err := strconv.Atoi(string(words[bytes.LastIndexAny(words, " \t")+1:]))
	if err != nil || size < 0 || size > maxPayload {
		return nil, 0, errors.New("bad payload size")
	}
	return line, size + len("\r\n"), nil
}

func isOp(line []byte, op string) bool {
	return len(line) > len(op) && line[len(op)] <= ' ' && bytes.EqualFold(line[:len(op)], []byte(op))
}

// copyUp passes the listener's frames to the server, each whole.
func (b *bridge) copyUp() {
	defer b.close()
	r := bufio.NewReaderSize(b.socket, 8<<10)
	for {
		line, payload, err := readControl(r)
		if err != nil {
			return
		}
		frame := append(make([]byte, 0, len(line)+payload), line...)[:len(line)+payload]
		if _, err := io.ReadFull(r, frame[len(line):]); err != nil {
			return
		}
		if b.send(frame, nil) != nil {
			return
		}
		if isOp(frame, "SUB") {
			b.subscribed.Store(true)
		}
	}
}

func (b *bridge) send(frame []byte, mark chan bool) error {
	b.upMu.Lock()
	defer b.upMu.Unlock()
	b.mu.Lock()
	closed := b.closed
	if isOp(frame, "PING") && !closed {
		b.pongs = append(b.pongs, mark)
	}
	b.mu.Unlock()
	if closed {
		return net.ErrClosed
	}
	_, err := b.pipe.Write(frame)
	return err
}

// copyDown passes the server's frames to the listener, but for our own PONGs.
func (b *bridge) copyDown() {
	defer b.close()
	r, w := bufio.NewReaderSize(b.pipe, bufferSize), bufio.NewWriterSize(patientWriter{b.socket}, bufferSize)
	for {
		if r.Buffered() == 0 && w.Flush() != nil {
			return
		}
		line, payload, err := readControl(r)
		if err != nil {
			_ = w.Flush()
			return
		}
		if mark := b.takePong(line); mark != nil {
			b.reach(mark, w.Flush() == nil) // an error stays, for the next Flush
			continue
		}
		_, _ = w.Write(line)
		if _, err := io.CopyN(w, r, int64(payload)); err != nil {
			return
		}
	}
}

func (b *bridge) takePong(line []byte) (mark chan bool) {
	if isOp(line, "PONG") {
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.pongs) > 0 {
			mark, b.pongs = b.pongs[0], b.pongs[1:]
		}
	}
	return mark
}

type patientWriter struct{ conn net.Conn }

func (w patientWriter) Write(p []byte) (int, error) {
	_ = w.conn.SetWriteDeadline(time.Now().Add(writePatience))
	return w.conn.Write(p)
}

// mark returns a channel that gives true when what the server has queued so
// far is in the listener's socket, or nil if that is not worth waiting for.
// published counts the program's bytes so far.
func (b *bridge) mark(published uint64) <-chan bool {
	b.mu.Lock()
	behind := b.behind
	if !behind {
		b.markedAt = published
	}
	hopeless := published > b.markedAt+maxBehind
	b.mu.Unlock()
	if hopeless {
		b.close()
	}
	if behind || !b.subscribed.Load() {
		return nil
	}
	mark := make(chan bool, 1)
	if b.send([]byte("PING\r\n"), mark) != nil {
		return nil
	}
	return mark
}

// await reports whether all before the mark is in the listener's socket.
func (b *bridge) await(ctx context.Context, mark <-chan bool, deadline time.Time) (written bool) {
	for mark != nil {
		select {
		case written = <-mark:
			return written
		case <-ctx.Done():
			return false
		case now := <-time.After(suspendedCheck):
			if now.After(deadline) || local.Suspended(b.pid) {
				return b.giveUp(mark)
			}
		}
	}
	return false
}

// giveUp counts the listener as behind until its mark comes.
func (b *bridge) giveUp(mark <-chan bool) (written bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case written = <-mark:
	default:
		b.behind = true
		b.door.MarkBehind(b.pid, true)
	}
	return written
}

// reach ends the wait for a mark. The listener has caught up if all before it is written.
func (b *bridge) reach(mark chan bool, written bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	mark <- written
	if written && b.behind && !b.closed {
		b.behind = false
		b.door.MarkBehind(b.pid, false)
	}
}
