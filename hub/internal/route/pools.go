package route

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/bytesize"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/memory"
)

// rejectedPool is the name under which rejected events can be fetched.
const rejectedPool = "rejected"

type memoryArgs struct {
	Name      name          `shout:"main,required"`
	MaxEvents int           `yaml:"max_events"`
	MaxSize   bytesize.Size `yaml:"max_size"`
}

func (a memoryArgs) Validate() error {
	switch {
	case a.Name == rejectedPool:
		return errors.New("the pool " + rejectedPool + " is the hub's own: choose another name")
	case a.MaxEvents < 0:
		return errors.New("max_events must be above zero")
	}
	return nil
}

// Pools are the memory pools, by name. Sinks that name the same pool share it,
// and it keeps its events for as long as any of them is open.
type Pools struct {
	mu    sync.Mutex
	pools map[string]*pool
}

type pool struct {
	events *memory.Sink
	users  int
}

// A poolSink is one user of a pool.
type poolSink struct {
	*Pools
	name string
}

// openMemory gives the pool the limits of the last sink that has any.
func openMemory(args memoryArgs, env Env) (sink.Sink, error) {
	s := poolSink{env.Pools, string(args.Name)}
	s.mu.Lock()
	defer s.mu.Unlock()
	limited := memory.New(memory.WithMaxEvents(args.MaxEvents), memory.WithMaxBytes(int(args.MaxSize)))
	p := s.pools[s.name]
	if p == nil {
		p = &pool{events: limited}
		s.pools[s.name] = p
	} else if args.MaxEvents != 0 || args.MaxSize != 0 {
		_ = limited.Write(context.Background(), p.events.Take()) // what no longer fits goes
		p.events = limited
	}
	p.users++
	return s, nil
}

func (s poolSink) Write(ctx context.Context, events []event.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pools[s.name]
	if p == nil {
		return errors.New("the pool is closed")
	}
	return p.events.Write(ctx, events)
}

func (s poolSink) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pools[s.name].users--; s.pools[s.name].users == 0 {
		delete(s.pools, s.name)
	}
	return nil
}

func (ps *Pools) names() []string {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.Collect(maps.Keys(ps.pools))
}

func (ps *Pools) get(name string) *memory.Sink {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.pools[name]; p != nil {
		return p.events
	}
	return nil
}
