//go:build (linux || darwin) && !shout_noembed

package faults

import (
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/local"
)

// suspendedTail returns a listener to the local programs that has heard from a
// writer, and has then been stopped as by Ctrl-Z while that made more calls.
func suspendedTail(t *testing.T, calls uint64) (*archive, *writer) {
	s := newScene(t)
	a := s.archive(false)
	w := s.writer(writerPlan{Name: "one", Limit: 1})
	w.awaitCall(1)
	require.Equal(t, 1, a.audit().events)
	a.signal(syscall.SIGSTOP)
	s.await("the tail to stop", func() bool { return local.Suspended(a.cmd.Process.Pid) })
	w.logMore(calls)
	return a, w
}

func TestSuspendedTailThatMissesNothingReportsNothing(t *testing.T) {
	a, w := suspendedTail(t, 2000)
	a.signal(syscall.SIGCONT)
	a.await("the backlog", func() bool { return a.audit().events == 2001 })
	w.finish()
	assert.Empty(t, a.requireAll(w).gaps)
}

func TestSuspendedTailReportsItsGapAndGetsTheLastLines(t *testing.T) {
	const calls = 50_000
	a, w := suspendedTail(t, calls)
	a.signal(syscall.SIGCONT)
	var o *outcome
	a.await("the last line", func() bool {
		o = a.audit()
		return o.numbers[w.name][calls+1]
	})
	assert.NotEmpty(t, o.missing(w))
	assert.Len(t, o.gaps, 1)
	w.finish()
}

func TestSuspendedTailLearnsWhatADeadProgramHadForIt(t *testing.T) {
	for name, calls := range map[string]uint64{"behind": 2000, "cut off": 20_000} {
		t.Run(name, func(t *testing.T) {
			a, w := suspendedTail(t, calls)
			w.kill()
			a.signal(syscall.SIGCONT)
			a.await("a gap", func() bool {
				return slices.ContainsFunc(a.audit().gaps, func(g gap) bool { return g.cause == "overflow" })
			})
			assert.NotEmpty(t, a.audit().missing(w))
		})
	}
}

func TestSuspendedTailCatchesUpWithANewProgram(t *testing.T) {
	s := newScene(t)
	a := s.archive(false)
	a.signal(syscall.SIGSTOP)
	s.await("the tail to stop", func() bool { return local.Suspended(a.cmd.Process.Pid) })
	w := s.writer(writerPlan{Name: "one", Burst: 1})
	w.awaitCall(50)
	a.signal(syscall.SIGCONT)
	s.await("the first line", func() bool { return a.audit().events > 0 })
	w.awaitCalls(50)
	w.finish()
	assert.Empty(t, a.requireAll(w).gaps)
}
