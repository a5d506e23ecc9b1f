//go:build unix

package faults

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

// An exitPlan is a program with default settings that ends in some way.
type exitPlan struct{ Way, Words string }

// plainExits are the ways that need neither Install, Close nor a later start, with their exit codes.
var plainExits = map[string]int{"return": 0, "error": 3, "fatal after a flood": 1}

// ranOut is what a program says if a wait took as long as the design allows.
// Nothing is promised then, and an overloaded machine can bring it about.
const ranOut = "a wait ran out"

func within(limit time.Duration, f func()) {
	start := time.Now()
	if f(); time.Since(start) >= limit {
		fmt.Fprintln(os.Stderr, ranOut)
	}
}

func runExit(plan exitPlan) {
	const callLimit, knockLimit = 95 * time.Millisecond, 450 * time.Millisecond
	if _, isPlain := plainExits[plan.Way]; isPlain {
		within(knockLimit, func() { slog.SetDefault(slog.New(shout.NewHandler())) })
	} else {
		defer shout.Install(shout.WithLevel(slog.LevelError)).Close()
	}
	switch plan.Way {
	case "return":
		within(callLimit, func() {
			slog.Info("first")
			slog.Info(plan.Words)
		})
	case "error":
		within(callLimit, func() { slog.Error(plan.Words) })
		os.Exit(3)
	case "fatal after a flood":
		for i := range 10_000 {
			slog.Info("flood", "n", i)
		}
		log.Fatal(plan.Words)
	case "log.Fatal":
		log.Fatal(plan.Words)
	case "log.Panic":
		defer func() { _ = recover() }()
		log.Panic(plan.Words)
	case "panic in main":
		panic(plan.Words)
	case "panic in a goroutine":
		go panic(plan.Words)
		time.Sleep(patience)
	case "nil pointer":
		var p *int
		*p = 1
	case "runtime fault":
		new(sync.Mutex).Unlock()
	}
}

// A tail listens in the test's own process.
type tail struct {
	*scene
	sub    *sink.Subscription
	mu     sync.Mutex
	events []event.Event // but for the flood
}

func (t *tail) Write(_ context.Context, events []event.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range events {
		if e.Message != "flood" {
			t.events = append(t.events, e)
		}
	}
	return nil
}

// tail listens to url, or to the local programs if that is blank.
func (s *scene) tail(url string) *tail {
	t := &tail{scene: s}
	onError := sink.WithErrorHandler(func(err error) { s.Errorf("the tail: %v", err) })
	var err error
	if url == "" {
		t.sub, err = sink.SubscribeLocal(t, event.Filter{}, sink.WithDir(s.path("shout")), onError)
	} else {
		s.use(url)
		t.sub, err = sink.Subscribe(natstest.Connect(s, url), t, event.Filter{}, onError)
	}
	require.NoError(s, err)
	s.Cleanup(func() { _ = t.sub.Close() })
	return t
}

func (t *tail) matching(match func(event.Event) bool) []event.Event {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.events), func(e event.Event) bool { return !match(e) })
}

func (t *tail) awaitMessage(message string) event.Event {
	t.Helper()
	var found []event.Event
	t.await(message, func() bool {
		found = t.matching(func(e event.Event) bool { return e.Message == message })
		return len(found) > 0
	})
	return found[0]
}

// exit runs a program to its end.
func (s *scene) exit(way, words string, env ...string) (*process, int) {
	p := s.start(s.command("exit", exitPlan{way, words}, env...))
	return p, p.wait()
}

// forEachBus runs a test on each kind of bus that this build has.
func forEachBus(t *testing.T, test func(s *scene, tl *tail)) {
	for _, bus := range buses {
		t.Run(bus, func(t *testing.T) {
			s, url := newScene(t), ""
			switch bus {
			case "core":
				b := s.newBroker("broker", false)
				b.up()
				url = b.url()
			case "stream":
				url = s.brokerWithStream().url()
			}
			test(s, s.tail(url))
		})
	}
}

func TestLastLineArrivesWithoutClose(t *testing.T) {
	forEachBus(t, func(s *scene, tl *tail) {
		want, void := scaled(4, 200), 0
		for way, wantCode := range plainExits {
			for i := 0; i < want; {
				words := fmt.Sprint(way, " ", i+void)
				// No later start can send it: each program is a service of its own.
				p, code := s.exit(way, words, "SHOUT_SERVICE="+words)
				require.Equal(s, wantCode, code)
				require.Contains(s, p.said(), words)
				if strings.Contains(p.said(), ranOut) {
					void++
					require.Less(s, void, 12+want/4, "waits run out too often to blame the machine")
				} else {
					tl.awaitMessage(words)
					i++
				}
				require.NoError(s, os.Remove(p.stderr))
			}
		}
		s.Logf("%d exits of each kind, and %d more in which a wait ran out", want, void)
	})
}

func TestInstallMakesFatalEvents(t *testing.T) {
	forEachBus(t, func(s *scene, tl *tail) {
		for _, way := range []string{"log.Fatal", "log.Panic"} {
			s.exit(way, way)
			assert.Equal(s, event.Fatal, tl.awaitMessage(way).Type)
		}
	})
}

func TestCrashBecomesOneFatalEventAtTheNextStart(t *testing.T) {
	forEachBus(t, func(s *scene, tl *tail) {
		for way, message := range map[string]string{
			"panic in main": "out of stock", "panic in a goroutine": "out of stock", "nil pointer": "nil pointer dereference", "runtime fault": "",
		} {
			p, code := s.exit(way, "out of stock")
			require.Equal(s, 2, code)
			s.exit("close", "")
			s.exit("log.Fatal", way)
			tl.awaitMessage(way)
			crashes := tl.matching(func(e event.Event) bool { return e.PID == p.cmd.Process.Pid })
			require.Len(s, crashes, 1, way)
			stack, _ := crashes[0].Fields.Get("stack")
			assert.Equal(s, event.Fatal, crashes[0].Type)
			assert.Contains(s, crashes[0].Message, message)
			assert.NotEmpty(s, crashes[0].Message)
			assert.Contains(s, stack.Text(), "runExit")
		}
		assert.Len(s, tl.matching(func(event.Event) bool { return true }), 8, "a clean end is no crash")
	})
}

func TestExitIsNotHeldUpByABrokenBroker(t *testing.T) {
	s := newScene(t)
	b := s.brokerWithStream()
	tl := s.tail(b.url())
	b.signal(syscall.SIGSTOP)
	for way := range plainExits {
		start := time.Now()
		p, _ := s.exit(way, way)
		assert.Less(t, time.Since(start), 8*time.Second, "it waited as if for a broker that makes progress")
		assert.Contains(t, p.said(), way)
		t.Logf("%s: %v", way, time.Since(start))
	}
	b.signal(syscall.SIGCONT)
	s.salvage(b.url())
	for way := range plainExits {
		tl.awaitMessage(way)
	}
}
