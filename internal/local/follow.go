package local

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/dirs"
)

// rescanEvery is how soon a follower comes back to a program that cut it off,
// or finds one that started while it was suspended.
const rescanEvery = 500 * time.Millisecond

// A Link is a connection to one program's embedded server. It does not
// reconnect: a follower makes a new Link to the same Run.
type Link struct {
	Run  string
	PID  int
	Conn *nats.Conn
	// Done is closed after Conn has. The client then drops what it still holds
	// for callback subscriptions, so subscribe with channels.
	Done <-chan struct{}
	// Initial is set if the program was running when Follow was called.
	Initial bool
	// Lost reports, after Done, whether the link ended with messages still to
	// come, because the follower was suspended or far behind.
	Lost func() bool
}

// A Follower stays linked to every program of this user.
type Follower struct {
	attach func(Link)
	ctx    context.Context
	stop   context.CancelFunc
	tasks  sync.WaitGroup

	mu       sync.Mutex
	attached map[string]chan struct{} // by socket path; closed once attach has returned
}

// Follow calls attach, in a goroutine of its own, for each program that runs
// now or starts later. A starting program waits until attach returns, so
// attach should subscribe, flush and return. Follow returns when those that run
// now are attached, but for any that is suspended or does not answer.
func Follow(root dirs.Root, attach func(Link)) (*Follower, error) {
	watch, err := watched(root)
	if err != nil {
		return nil, err
	}
	f := &Follower{attach: attach, attached: make(map[string]chan struct{})}
	f.ctx, f.stop = context.WithCancel(context.Background())
	var initial []<-chan struct{}
	for _, dir := range watch {
		s, err := f.announce(dir)
		if err != nil {
			f.Close()
			return nil, err
		}
		initial = append(initial, f.scan(dir, true)...)
		f.tasks.Go(func() { f.watch(dir, s) })
	}
	for _, attached := range initial {
		<-attached
	}
	return f, nil
}

// Close closes every link, and waits for the calls of attach to return.
func (f *Follower) Close() {
	f.stop()
	f.tasks.Wait()
}

func (f *Follower) announce(dir string) (*socket, error) {
	s, err := listen(dir, strings.ToLower(rand.Text()[:8]), listenerSuffix)
	if err != nil {
		return nil, err
	}
	f.tasks.Go(func() {
		for {
			c, err := s.Accept()
			if err != nil {
				_ = os.Remove(s.path) // so that watch announces again
				return
			}
			f.tasks.Go(func() { f.answer(dir, c) })
		}
	})
	return s, nil
}

func (f *Follower) watch(dir string, s *socket) {
	ticker := time.NewTicker(rescanEvery)
	defer ticker.Stop()
	for {
		select {
		case <-f.ctx.Done():
			s.Close()
			return
		case <-ticker.C:
		}
		if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
			again, err := f.announce(dir)
			if err != nil {
				continue // the directory is not ours to trust now
			}
			s.Close()
			s = again
		}
		f.scan(dir, false)
	}
}

func (f *Follower) scan(dir string, initial bool) (attached []<-chan struct{}) {
	for _, program := range peersIn(dir, programSuffix) {
		if !Suspended(program.pid) {
			attached = append(attached, f.link(program, initial))
		}
	}
	return attached
}

func (f *Follower) answer(dir string, knock net.Conn) {
	defer knock.Close()
	_ = knock.SetDeadline(time.Now().Add(time.Second))
	name, _ := bufio.NewReader(io.LimitReader(knock, 128)).ReadString('\n')
	if program, ok := peerAt(filepath.Clean(dir), strings.TrimSpace(name), programSuffix); ok {
		<-f.link(program, false)
	}
}

// link links to a program unless that is done or under way. The channel is
// closed when attach has returned, or the attempt has failed.
func (f *Follower) link(program peer, initial bool) <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if attached, ok := f.attached[program.path]; ok {
		return attached
	}
	attached := make(chan struct{})
	f.attached[program.path] = attached
	f.tasks.Go(func() {
		defer func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.attached, program.path)
		}()
		done := make(chan struct{})
		lost := sync.OnceValue(func() bool { return os.Remove(program.behindMark(os.Getpid())) == nil })
		nc, err := nats.Connect("", nats.InProcessServer(dialer{program}), nats.NoReconnect(),
			nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
			nats.ClosedHandler(func(*nats.Conn) { close(done) }))
		if err != nil {
			close(attached)
			return
		}
		defer context.AfterFunc(f.ctx, nc.Close)()
		f.attach(Link{Run: program.id, PID: program.pid, Conn: nc, Done: done, Initial: initial, Lost: lost})
		close(attached)
		<-done
		lost()
	})
	return attached
}

// A dialer makes nats.go use a Unix socket, with no look-up of any host.
type dialer struct{ peer }

func (d dialer) InProcessConn() (net.Conn, error) { return d.dial() }
