package jobboard

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/job"
)

func at(second int) time.Time { return time.Date(2027, 1, 2, 12, 0, second, 0, time.Local) }

// report returns a job's event. fields are further members, each after a comma.
func report(second int, run, id, message, fields string) *event.Event {
	return &event.Event{
		Time: at(second), Run: run, Service: "shop", Host: "web-1", Component: job.Component, Message: message,
		Fields: event.Value(`{"job":"import","job_id":"` + id + `"` + fields + `}`),
	}
}

func progress(second int, done, total int64) *event.Event {
	return report(second, "r", "a", "progress", fmt.Sprintf(`,"done":%d,"total":%d,"note":"rows"`, done, total))
}

func track(events ...*event.Event) *Tracker {
	t := new(Tracker)
	for _, e := range events {
		t.Add(e)
	}
	return t
}

func TestRateAndTimeLeftFollowThePace(t *testing.T) {
	tracker := track(report(0, "r", "a", "started", ""), progress(1, 500, 2000))
	assert.Zero(t, tracker.Rows(at(1))[0].Rate, "a job may resume in the middle")
	for s := 1; s <= 30; s++ {
		tracker.Add(progress(1+s, int64(500+10*s), 2000))
	}
	assert.Equal(t, "2027-01-02 12:00:31  import  a  running   40%  800/2000  10/s  2m0s left  rows", tracker.Rows(at(31))[0].Line())

	for s := 1; s <= 12; s++ {
		tracker.Add(progress(31+s, int64(800+50*s), 2000))
	}
	assert.InDelta(t, 50, tracker.Rows(at(43))[0].Rate, 0.01)
	assert.Less(t, tracker.Rows(at(120))[0].Rate, 10.0, "it has stalled")

	tracker.Add(progress(44, 0, 10))
	assert.Zero(t, tracker.Rows(at(44))[0].Left, "a new stage")
}

func TestAJobOfAProgramThatIsGoneIsLost(t *testing.T) {
	meta := func(second int, state string) *event.Event {
		e := control.Presence{State: state, Time: at(second), Run: "r"}.Event()
		require.True(t, Filter().Match(&e))
		return &e
	}
	tracker := track(report(0, "r", "a", "started", ""), meta(90, control.Alive))
	assert.Equal(t, Running, tracker.Rows(at(150))[0].State)
	assert.Equal(t, Lost, tracker.Rows(at(200))[0].State)
	for linked, want := range map[bool]State{false: Lost, true: Running} {
		tracker.setLinked("r", linked)
		assert.Equal(t, want, tracker.Rows(at(91))[0].State)
	}
	tracker.setLinked("r", true)
	tracker.Add(meta(91, control.Stopped))
	assert.Equal(t, Lost, tracker.Rows(at(92))[0].State)
	tracker.Add(report(93, "other", "a", "started", ""))
	assert.Equal(t, Running, tracker.Rows(at(94))[0].State)
}

func TestTheOrderOfWorkersDoesNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		workers := [][]*event.Event{
			{report(0, "failing", "a", "started", ""), report(1, "failing", "a", "failed", `,"retry_in":"1s"`)},
			{report(2, "killed", "a", "started", `,"job_attempt":2`), report(3, "killed", "a", "progress", `,"job_attempt":2,"done":9`)},
			{report(4, "last", "a", "started", `,"job_attempt":2`), report(5, "last", "a", "progress", `,"job_attempt":2,"done":1`)},
		}
		tracker := track()
		for left := 6; left > 0; {
			if w := &workers[random.IntN(3)]; len(*w) > 0 {
				tracker.Add((*w)[0])
				*w, left = (*w)[1:], left-1
			}
		}
		row := tracker.Rows(at(6))[0]
		require.Equal(t, []any{Running, 2, int64(1)}, []any{row.State, row.Attempt, row.Done})

		tracker.Add(report(7, "last", "a", "finished", ""))
		tracker.Add(report(8, "killed", "a", "finished", ""))
		require.Equal(t, Totals{Finished: 1}, tracker.Totals())
		require.Empty(t, tracker.programs)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	tracker := track()
	for i := range 2 * maxOpen {
		tracker.Add(report(0, fmt.Sprint(i), fmt.Sprint("open", i), "started", ""))
		tracker.Add(report(0, "r", fmt.Sprint("ended", i), "expired", ""))
	}
	assert.Len(t, tracker.Rows(at(1)), maxOpen+maxEnded)
	assert.Len(t, tracker.programs, maxOpen)
	assert.Equal(t, Totals{Expired: 2 * maxOpen}, tracker.Totals())
}

func TestFrame(t *testing.T) {
	tracker := track(
		report(0, "r", "b", "finished", `,"took":"1.52s","result":{"rows":3}`),
		report(1, "r", "c", "failed", `,"took":"2ms","job_attempt":2,"retry_in":"1s","error":"no\n\u001b[2Jluck"`),
		progress(1, 0, 80000), progress(2, 20000, 80000),
	)
	lines := func(width, height int) []string {
		return frame(tracker.Rows(at(2)), tracker.Totals(), width, height, false)
	}
	assert.Equal(t, []string{
		`1 running, 1 retrying, 1 finished`,
		`import  a  ██░░░░░░   25%  20k/80k  20k/s  3s left  rows`,
		`import  c  retrying  after 2ms  attempt 2  no\n\x1b[2Jluck`,
		`import  b  finished  after 1.5s  {"rows":3}`,
	}, lines(80, 24))
	assert.Len(t, lines(80, 2), 2)
	assert.Len(t, lines(1, 0), 1)
	for _, line := range lines(40, 24) {
		assert.LessOrEqual(t, len([]rune(line)), 40)
	}
}

func TestOddProgressIsShown(t *testing.T) {
	for _, odd := range [][2]int64{{-5, 10}, {20, 10}, {5, -1}, {1, 1<<63 - 1}, {1<<63 - 1, 1}} {
		tracker := track(progress(0, 0, odd[1]), progress(1, odd[0], odd[1]))
		text := strings.Join(frame(tracker.Rows(at(1)), Totals{}, 200, 10, true), "\n")
		assert.Contains(t, text, "rows")
		assert.NotRegexp(t, `NaN|Inf`, text)
	}
}

func BenchmarkTracker(b *testing.B) {
	var events []*event.Event
	for i := range 1000 {
		events = append(events, report(0, "r", fmt.Sprint(i), "started", ""), report(1, "r", fmt.Sprint(i), "finished", `,"took":"1s","result":7`))
	}
	tracker := track()
	for i := 0; b.Loop(); i++ {
		tracker.Add(events[i%len(events)])
	}
}
