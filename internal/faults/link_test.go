//go:build unix

package faults

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A direction is a set of the ways along a link.
type direction int32

const (
	toBroker direction = 1 << iota
	fromBroker
)

// A link is a loopback proxy that can swallow bytes, and tell neither end.
type link struct {
	url       string
	swallowed atomic.Int64
	current   atomic.Pointer[atomic.Int32] // the directions in which its connections swallow
}

func (s *scene) link(b *broker) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s, err)
	l := &link{url: "nats://" + listener.Addr().String()}
	l.current.Store(new(atomic.Int32))
	var copies sync.WaitGroup
	s.Cleanup(func() { // after the processes at its ends have gone
		listener.Close()
		copies.Wait()
	})
	copies.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", b.address)
			if err != nil {
				client.Close()
				continue
			}
			state := l.current.Load()
			copies.Go(func() { l.copy(server, client, state, toBroker) })
			copies.Go(func() { l.copy(client, server, state, fromBroker) })
		}
	})
	return l
}

func (l *link) copy(to, from net.Conn, state *atomic.Int32, way direction) {
	defer from.Close()
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if direction(state.Load())&way != 0 {
			l.swallowed.Add(int64(n))
		} else if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
		if err != nil {
			return
		}
	}
}

// fail swallows for a while. Then new connections work, and the old ones either
// go on with bytes missing or swallow for ever.
func (l *link) fail(s *scene, way direction, oldOnesRecover bool) {
	state, before := l.current.Load(), l.swallowed.Load()
	state.Store(int32(way))
	s.await("bytes on the link", func() bool { return l.swallowed.Load() > before })
	s.pause(10*time.Millisecond, scaled(300*time.Millisecond, 3*time.Second))
	if l.current.Store(new(atomic.Int32)); oldOnesRecover {
		state.Store(0)
		l.current.Store(state)
	}
}

var ways = []direction{toBroker, fromBroker, toBroker | fromBroker}

func TestWritersLinkSwallowsBytes(t *testing.T) {
	s := newScene(t)
	l := s.link(s.brokerWithStream())
	a, w := s.archive(true), s.writer(writerPlan{Name: "one", Burst: steady}, "SHOUT_URL="+l.url)
	for i := range scaled(1, 12) {
		a.awaitGrowth()
		l.fail(s, ways[i%3], i%2 == 1)
		logged := w.order("report").Stats.Logged
		s.await("the backlog", func() bool { return w.order("report").Stats.Delivered > logged })
	}
	w.finish()
	a.requireAll(w)
}

func TestSinksLinkSwallowsBytes(t *testing.T) {
	s := newScene(t)
	l := s.link(s.brokerWithStream())
	a, w := s.archive(true, "SHOUT_URL="+l.url), s.writer(writerPlan{Name: "one", Burst: 1})
	for i := range scaled(1, 6) {
		a.awaitGrowth()
		l.fail(s, ways[(i+1)%3], i%2 == 0)
	}
	w.finish()
	a.requireAll(w)
}
