//go:build unix

package faults

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBrokerKilledFrozenAndRestarted(t *testing.T) {
	s := newScene(t)
	b, a := s.brokerWithStream(), s.archive(true)
	one, two := s.writer(writerPlan{Name: "one", Burst: steady}), s.writer(writerPlan{Name: "two", Burst: 1})
	outage := func() {
		s.pause(100*time.Millisecond, scaled(time.Second, 8*time.Second)) // the longer ones outlast every timeout
		one.awaitCalls(100)
	}
	faults := []func(){
		func() { b.kill(); outage(); b.up() },
		func() { b.signal(syscall.SIGSTOP); outage(); b.signal(syscall.SIGCONT) },
		func() { b.stop(); outage(); b.up() },
		func() { b.signal(syscall.SIGSTOP); outage(); b.kill(); b.up() },
	}
	for range scaled(1, 4) {
		for _, i := range s.random.Perm(len(faults)) {
			a.awaitGrowth()
			s.pause(50*time.Millisecond, 500*time.Millisecond)
			faults[i]()
			one.order("report")
		}
	}
	one.finish()
	two.finish()
	a.requireAll(one, two)
}

// Without a stream, what a broker held when it died is gone. It must not go unreported.
func TestCoreNATSReportsWhatItLoses(t *testing.T) {
	s := newScene(t)
	b := s.newBroker("broker", false)
	b.up()
	s.use(b.url())
	a, w := s.archive(false), s.writer(writerPlan{Name: "one", Burst: steady})
	kills := scaled(1, 10)
	for range kills {
		a.awaitGrowth()
		s.pause(50*time.Millisecond, 300*time.Millisecond)
		b.kill()
		w.awaitCalls(500)
		b.up()
		s.await("the backlog", func() bool { return w.order("report").Stats.Pending < 400 })
	}
	w.finish()
	o := a.audit()
	assert.GreaterOrEqual(t, len(o.gaps), kills)
	missing := o.missing(w)
	t.Logf("the sink: %d events, %d gaps, %d late, %d lost", o.events, len(o.gaps), o.late, len(missing))
	assert.Less(t, len(missing), o.events)
	assert.Zero(t, o.skips, "losses with no gap reported in their place")
}

func TestRollingRestartAndLeaderKill(t *testing.T) {
	s := newScene(t)
	c, a := s.cluster(), s.archive(true)
	one, two := s.writer(writerPlan{Name: "one", Burst: scaled(3, steady)}), s.writer(writerPlan{Name: "two", Burst: 1})
	for range scaled(1, 5) {
		for _, b := range c.brokers {
			c.leader()
			a.awaitGrowth()
			b.stop()
			s.pause(0, 300*time.Millisecond)
			b.up()
		}
		leader := c.leader()
		a.awaitGrowth()
		leader.kill()
		stored := one.order("report").Stats.Logged
		s.await("the other two to take over", func() bool { return one.order("report").Stats.Delivered > stored })
		leader.up()
	}
	one.finish()
	two.finish()
	a.requireAll(one, two)
}

func isRaceBuild() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestMemoryStaysSmallThroughAnOutage(t *testing.T) {
	s := newScene(t)
	b, a := s.brokerWithStream(), s.archive(true)
	b.kill()
	events := scaled[uint64](150_000, 600_000) // of some 350 bytes
	w := s.writer(writerPlan{Name: "one", Limit: events})
	w.awaitCall(events)
	during := w.order("report")
	assert.Equal(t, events, during.Stats.Pending)
	b.up()
	after := w.finish()
	t.Logf("peak resident memory: %d KiB in the outage, %d KiB after catching up", during.Resident>>10, after.Resident>>10)
	if runtime.GOOS == "linux" && !isRaceBuild() {
		assert.Positive(t, during.Resident)
		assert.Less(t, during.Resident, 32<<20)
	}
	a.requireAll(w)
}

func TestFullSpoolAccountsForEveryEvent(t *testing.T) {
	s := newScene(t)
	b, a := s.brokerWithStream(), s.archive(true)
	b.signal(syscall.SIGSTOP)
	const calls = 20_000
	w := s.writer(writerPlan{Name: "one", Limit: calls, SpoolSize: 2 << 20})
	w.awaitCall(calls)
	full := w.order("report").Stats
	require.NotZero(t, full.Dropped)
	b.signal(syscall.SIGCONT)
	assert.Empty(t, w.order("flush").Err)
	end := w.order("close").Stats

	o := a.audit()
	missing := o.missing(w)
	assert.EqualValues(t, full.Dropped, len(missing))
	assert.EqualValues(t, full.Pending, o.events)
	assert.Equal(t, full.Dropped, o.dropped, "the warning on the bus")
	assert.Equal(t, [2]uint64{0, full.Dropped}, [2]uint64{end.Pending, end.Dropped})
	assert.False(t, slices.ContainsFunc(missing, func(n uint64) bool { return levelOf(n) > 0 }), "a problem went before all info had")
	assert.Contains(t, w.said(), "dropping debug and info")
}

func TestWhatCloseLeavesPendingIsRecovered(t *testing.T) {
	s := newScene(t)
	b, a := s.brokerWithStream(), s.archive(true)
	w := s.writer(writerPlan{Name: "one", Burst: steady})
	a.awaitGrowth()
	b.kill()
	w.awaitCalls(2000)
	closed := w.order("close")
	assert.Contains(t, closed.Err, "they stay in the spool")
	w.kill()
	b.up()
	assert.GreaterOrEqual(t, s.salvage(b.url()).Events, closed.Stats.Pending)
	a.requireAll(w)
	assert.Empty(t, s.spoolFiles())
}

func TestBadDiskIsToldOnceAndCostsNothing(t *testing.T) {
	for _, d := range []disk{fullDisk, quotaDisk, blockedDisk} {
		t.Run(string(d), func(t *testing.T) {
			if d == fullDisk && runtime.GOOS != "linux" {
				t.Skip("needs a private mount")
			}
			s := newScene(t)
			b, a := s.brokerWithStream(), s.archive(true)
			b.kill()
			w := s.writer(writerPlan{Name: "one", Limit: 10_000, Disk: d})
			w.awaitCall(10_000)
			b.up()
			w.finish()
			a.requireAll(w)
			assert.Equal(t, 1, strings.Count(w.said(), "spooling in memory"))
		})
	}
}

func TestTruncatedSpoolCostsOnlyWhatItHeld(t *testing.T) {
	s := newScene(t)
	b, a := s.brokerWithStream(), s.archive(true)
	b.kill()
	w := s.writer(writerPlan{Name: "one", Burst: steady})
	w.awaitCall(2000)
	for _, file := range s.spoolFiles() {
		require.NoError(t, os.Truncate(file, 0))
	}
	truncated := w.returned.Load()
	w.awaitCalls(2000)
	b.up()
	assert.Empty(t, w.order("flush").Err)
	stats := w.order("close").Stats

	o := a.audit()
	missing := o.missing(w)
	require.NotEmpty(t, missing)
	assert.LessOrEqual(t, slices.Max(missing), truncated+1)
	assert.EqualValues(t, len(missing), stats.Dropped)
	assert.Equal(t, stats.Dropped, o.dropped, "the warning on the bus")
}
