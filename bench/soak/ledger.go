//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/shout/shout/bench/internal/rig"
)

// A ledger knows which events have passed one point. An event is named by its
// fields sender, which is one life of a program, and n.
type ledger struct {
	mu      sync.Mutex
	seen    map[string][]bool
	repeats int
}

// reach returns the marks of a sender, at least n of them.
func (l *ledger) reach(sender string, n int) []bool {
	if l.seen == nil {
		l.seen = make(map[string][]bool)
	}
	marks := l.seen[sender]
	marks = append(marks, make([]bool, max(0, n-len(marks)))...)
	l.seen[sender] = marks
	return marks
}

func (l *ledger) mark(sender string, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	marks := l.reach(sender, n+1)
	if marks[n] {
		l.repeats++
	}
	marks[n] = true
}

func (l *ledger) markBelow(sender string, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	marks := l.reach(sender, n)
	for i := n - 1; i >= 0 && !marks[i]; i-- {
		marks[i] = true
	}
}

// read marks the events in JSON lines, and passes over other lines.
func (l *ledger) read(r io.Reader) {
	for lines := bufio.NewScanner(r); lines.Scan(); {
		_, rest, _ := bytes.Cut(lines.Bytes(), []byte(`"sender":"`))
		sender, rest, _ := bytes.Cut(rest, []byte(`","n":`))
		if number, _, whole := bytes.Cut(rest, []byte("}")); whole {
			l.mark(string(sender), rig.Must(strconv.Atoi(string(number))))
		}
	}
}

// listen reads whatever is sent to the TCP address that it returns.
func (l *ledger) listen() string {
	listener := rig.Must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		for {
			conn := rig.Must(listener.Accept())
			go func() {
				defer conn.Close()
				l.read(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func (l *ledger) total() (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, marks := range l.seen {
		n += countTrue(marks)
	}
	return n
}

func countTrue(marks []bool) (n int) {
	for _, marked := range marks {
		if marked {
			n++
		}
	}
	return n
}

// A reader is a point that all events should reach, but for one program's.
type reader struct {
	name string
	*ledger
	except string
}

// missing counts, by program, what the reader lacks. The senders must have stopped.
func (r reader) missing(sent *ledger) map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	missing := make(map[string]int)
	for sender, marks := range sent.seen {
		name, _, _ := strings.Cut(sender, "/")
		if n := len(marks) - countTrue(r.reach(sender, len(marks))[:len(marks)]); n > 0 && name != r.except {
			missing[name] += n
		}
	}
	return missing
}

func allArrived(sent *ledger, readers []reader) bool {
	for _, r := range readers {
		if len(r.missing(sent)) > 0 {
			return false
		}
	}
	return sent.total() > 0
}

func printCounts(sent *ledger, readers []reader) {
	for _, r := range readers {
		fmt.Printf("%-6s got %d, and %d again", r.name, r.total(), r.repeats)
		for name, n := range r.missing(sent) {
			fmt.Printf("; LOST %d of %s", n, name)
		}
		fmt.Println()
	}
}
