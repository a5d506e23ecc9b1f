package ingest

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/shout/shout/internal/ctxtime"
)

const (
	// maxIdleClients is how many addresses with no connection are remembered,
	// so that connecting again does not renew their allowances.
	maxIdleClients = 4096
	// maxTold is how many connections over the limit may be open to be told so.
	maxTold = 16
)

// A client is one address, with what it has used of its limits.
type client struct {
	addr               netip.Addr
	events, complaints allowance
	unheard            atomic.Int64 // complaints held back since the last one

	connections, overLimit int // guarded by clients.mu
}

type clients struct {
	mu     sync.Mutex
	active map[netip.Addr]*client
	idle   *simplelru.LRU[netip.Addr, *client]
}

func newClients() *clients {
	idle, _ := simplelru.NewLRU[netip.Addr, *client](maxIdleClients, nil) // fails only for no size
	return &clients{active: make(map[netip.Addr]*client), idle: idle}
}

type admission uint8

const (
	admitted   admission = iota
	toBeTold             // over the limit
	turnedAway           // over the limit, and so are too many others
)

// join counts a connection, whatever its admission, until leave.
func (cs *clients) join(from net.Addr, limit int) (*client, admission) {
	addrPort, _ := netip.ParseAddrPort(from.String())
	addr := addrPort.Addr().Unmap()
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.active[addr]
	if c == nil {
		if c, _ = cs.idle.Peek(addr); c == nil {
			c = &client{addr: addr}
		}
		cs.idle.Remove(addr)
		cs.active[addr] = c
	}
	if c.connections < limit {
		c.connections++
		return c, admitted
	}
	if c.overLimit++; c.overLimit <= maxTold {
		return c, toBeTold
	}
	return c, turnedAway
}

func (cs *clients) leave(c *client, overLimit bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if overLimit {
		c.overLimit--
	} else {
		c.connections--
	}
	if c.connections+c.overLimit == 0 {
		delete(cs.active, c.addr)
		cs.idle.Add(c.addr, c)
	}
}

// An allowance is a rate limit that follows the settings.
type allowance struct{ current atomic.Pointer[rate.Limiter] }

// of returns a limiter for n in each period, all of which may come at once.
func (a *allowance) of(n int, period time.Duration) *rate.Limiter {
	for {
		limiter := a.current.Load()
		if limiter != nil && limiter.Burst() == n {
			return limiter
		}
		a.current.CompareAndSwap(limiter, rate.NewLimiter(rate.Limit(float64(n)/period.Seconds()), n))
	}
}

// backlog returns how long the client's next event would have to wait.
func (c *client) backlog(perSecond int) time.Duration {
	return time.Duration(-c.events.of(perSecond, time.Second).Tokens() / float64(perSecond) * float64(time.Second))
}

// pace waits until the client may send n more events or ctx ends, and reports
// whether it had to.
func (c *client) pace(ctx context.Context, n, perSecond int) (waited bool) {
	limiter := c.events.of(perSecond, time.Second)
	for ; n > 0; n -= perSecond {
		if delay := limiter.ReserveN(time.Now(), min(n, perSecond)).Delay(); delay > 0 {
			ctxtime.Sleep(ctx, delay)
			waited = true
		}
	}
	return waited
}
