package web_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
)

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func TestSearchPagesNewestFirst(t *testing.T) {
	s := newSite(t)
	s.log(numbered(1, 2500)...)

	var found []event.Event
	for cursor, more := "", true; more; more = cursor != "" {
		page := s.scan("/api/events?limit=700&where=n>500&cursor=" + cursor)
		assert.LessOrEqual(t, len(page.events), 700)
		found, cursor = append(found, page.events...), page.cursor
	}
	slices.Reverse(found)
	assert.Equal(t, messagesOf(numbered(501, 2500)), messagesOf(found))
	assert.Len(t, s.scan("/api/events").events, 100)
	assert.Len(t, s.scan("/api/events?limit=0").events, 2500)
}

func TestSearchTellsItsProgress(t *testing.T) {
	s := newSite(t)
	for _, e := range numbered(1, 1000) {
		s.log(e)
	}
	fractions := s.scan("/api/events?grep=nowhere").fractions
	assert.IsNonDecreasing(t, fractions)
	assert.Less(t, fractions[0], 1.0)
	assert.Equal(t, 1.0, fractions[len(fractions)-1])
}

func TestHistoryAndFeedJoinAtTheHead(t *testing.T) {
	for _, before := range []int{0, 50} {
		s := newSite(t)
		if before > 0 {
			s.log(numbered(1, before)...)
		}
		var query struct{ Head *uint64 }
		s.get("/api/query", &query)
		require.NotNil(t, query.Head)
		s.log(numbered(before+1, 70)...)

		history := s.scan(fmt.Sprint("/api/events?head=", *query.Head)).events
		assert.Equal(t, before, s.scan(fmt.Sprint("/api/histogram?head=", *query.Head)).histogram.total("info"))
		feed := s.feed(fmt.Sprint("after=", *query.Head))
		s.log(numbered(71, 90)...)
		feed.readUntil("line 90")
		slices.Reverse(history)
		assert.Equal(t, messagesOf(numbered(1, 90)), messagesOf(append(history, feed.events...)))
	}
}

func TestFeedFilters(t *testing.T) {
	s := newSite(t)
	feed := s.feed("types=problems&service=!pay*&where=" + url.QueryEscape("took > 250ms"))
	s.log(
		event.Event{Message: "only info", Fields: `{"took":"1s"}`},
		event.Event{Type: event.Warn, Service: "payments", Message: "excluded", Fields: `{"took":"1s"}`},
		event.Event{Type: event.Warn, Message: "quick", Fields: `{"took":"1ms"}`},
		event.Event{Type: event.Warn, Message: "slow", Fields: `{"took":"1s"}`},
	)
	feed.readUntil("slow")
	assert.Len(t, feed.events, 1)
}

func TestFeedWithARateTellsWhatItSkipped(t *testing.T) {
	s := newSite(t)
	feed := s.feed("rate=100")
	s.log(numbered(1, 5000)...)
	feed.readUntil("line 5000")
	assert.Positive(t, feed.skipped)
	assert.Equal(t, 5000, len(feed.events)+feed.skipped)
	assert.Equal(t, 5000, feed.counted)
}

func TestSlowClientHoldsUpNobodyAndIsToldWhatItMissed(t *testing.T) {
	s := newSite(t)
	slow, quick := s.feed("after=0"), s.feed("after=0&where=n==2000")
	events := numbered(1, 2000)
	for i := range events {
		events[i].Extra = event.Object(event.Member{Key: "ballast", Value: event.String(strings.Repeat("x", 24<<10))})
	}
	s.log(events...)
	quick.readUntil("line 2000")

	slow.readUntil("line 2000")
	assert.Positive(t, slow.skipped)
	assert.Equal(t, 2000, len(slow.events)+slow.skipped)
}

func TestFeedShowsALineThatIsNoEvent(t *testing.T) {
	s := newSite(t)
	feed := s.feed("")
	require.NoError(t, s.nc.Publish("shout.info.shop._", []byte("not JSON\n")))
	s.log(numbered(1, 1)...)
	feed.readUntil("line 1")
	require.Len(t, feed.notices, 1)
	assert.Contains(t, feed.notices[0], "not JSON")
}

func TestHistogramCountsEachEventInItsBucket(t *testing.T) {
	s, random := newSite(t), rand.New(rand.NewPCG(1, 2))
	now := time.Now()
	events := make([]event.Event, 400)
	for i := range events {
		events[i] = event.Event{Type: event.Type(random.IntN(4)), Time: now.Add(-time.Duration(random.Int64N(int64(time.Hour))))}
	}
	// Large messages make the count take the stream in several stretches.
	for i := range 10 {
		events[i*40].Message = strings.Repeat("x", 900<<10)
	}
	s.log(events...)

	for range 20 {
		since := now.Add(-time.Duration(random.Int64N(int64(2 * time.Hour))))
		until, n := since.Add(time.Duration(random.Int64N(int64(time.Hour)))), 1+random.IntN(300)
		got := s.scan(fmt.Sprintf("/api/histogram?since=%s&until=%s&buckets=%d", stamp(since), stamp(until), n)).histogram
		step := time.Duration(got.Step*1000+0.5) * time.Millisecond
		length := int(until.Sub(got.Start)/step) + 1
		want := make(map[string][]int)
		for _, e := range events {
			if name := e.Type.String(); !e.Time.Before(since) && !e.Time.After(until) {
				if want[name] == nil {
					want[name] = make([]int, length)
				}
				want[name][e.Time.Sub(got.Start)/step]++
			}
		}
		assert.Equal(t, want, got.Counts)
		assert.LessOrEqual(t, length, n+1)
	}
}

func TestHistogramCountsOnlyWhatIsNewTheSecondTime(t *testing.T) {
	s := newSite(t)
	for _, e := range numbered(1, 500) {
		s.log(e)
	}
	require.Equal(t, 500, s.scan("/api/histogram").histogram.total("info"))
	assert.Equal(t, 100, s.scan("/api/histogram?head=100").histogram.total("info"))
	require.Equal(t, 500, s.scan("/api/histogram").histogram.total("info"))
	assert.Equal(t, 7, s.scan("/api/histogram?where=n<=7").histogram.total("info"))

	// What the stream no longer has can only come from the earlier count.
	require.NoError(t, s.stream.Purge(t.Context()))
	s.log(numbered(501, 520)...)
	assert.Equal(t, 520, s.scan("/api/histogram?types=info").histogram.total("info"))
	assert.Equal(t, 520, s.scan("/api/histogram").histogram.total("info"))
	assert.Empty(t, s.scan("/api/histogram?types=problems").histogram.Counts)
	assert.Equal(t, 20, s.scan("/api/histogram?types=all").histogram.total("info"))
	assert.Equal(t, 20, s.scan("/api/histogram?since=16m").histogram.total("info"))
}

func TestHistogramSpansAnyRange(t *testing.T) {
	s := newSite(t)
	s.log(numbered(1, 3)...)
	assert.Equal(t, 3, s.scan("/api/histogram?since=0100-01-01&until=9999-12-30").histogram.total("info"))
	assert.Empty(t, s.scan("/api/histogram?since=9000-01-01").histogram.Counts)
}

func TestMistakesNameTheirParameter(t *testing.T) {
	s := newSite(t)
	for path, parameter := range map[string]string{
		"/api/query?types=loud": "types", "/api/query?grep=(": "grep", "/api/query?since=soon": "since",
		"/api/events?since=1m&until=2m": "until", "/api/events?limit=-1": "limit", "/api/events?cursor=x": "cursor",
		"/api/events?services=shop": "services", "/api/events?head=x": "head", "/api/histogram?buckets=99999": "buckets",
		"/api/feed?rate=0": "rate", "/api/feed?since=1h": "since", "/api/query?where=a%3D1": "where",
	} {
		var answer struct {
			Error struct {
				Message, Parameter string
				Position           int
			}
		}
		assert.Equal(t, http.StatusBadRequest, s.get(path, &answer), path)
		assert.Equal(t, parameter, answer.Error.Parameter, path)
		if parameter == "where" {
			assert.Equal(t, 1, answer.Error.Position)
			assert.Contains(t, answer.Error.Message, "use ==")
		}
	}
}

func TestWithoutAStreamTheFeedWorksAndSearchSaysWhy(t *testing.T) {
	s := newSiteOn(t, natstest.Run(t))
	var answer struct {
		Head  *uint64
		Error struct{ Message string }
	}
	assert.Equal(t, http.StatusOK, s.get("/api/query", &answer))
	assert.Nil(t, answer.Head)
	assert.Equal(t, http.StatusServiceUnavailable, s.get("/api/events", &answer))
	assert.Contains(t, answer.Error.Message, "no stream")

	feed := s.feed("")
	s.log(numbered(1, 1)...)
	feed.readUntil("line 1")
}

func TestTailCommandReachesTheShellUnchanged(t *testing.T) {
	s := newSite(t)
	command := func(values url.Values) string {
		var answer struct{ Command string }
		require.Equal(t, http.StatusOK, s.get("/api/query?"+values.Encode(), &answer))
		return answer.Command
	}
	assert.Equal(t, `shout-tail -url nats://hub:4222 -service 'pay*' -where 'status >= 500' -since 1h`,
		command(url.Values{"service": {"pay*"}, "where": {"status >= 500"}, "since": {"1h"}}))

	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("no bash to read the command")
	}
	for _, text := range []string{`it's "$HOME" ~ !! ; #`, "`echo x`", "two\nlines\x1b\u202e", `\\'é`} {
		line := command(url.Values{"grep": {text}})
		assert.NotRegexp(t, `\pC`, line)
		words, err := exec.Command(bash, "-c", `printf '%s\0' `+line).Output()
		require.NoError(t, err)
		assert.Equal(t, []string{"shout-tail", "-url", "nats://hub:4222", "-grep", text, "-n", "100", ""}, strings.Split(string(words), "\x00"))
	}
}

func TestCloseDoesNotWaitForAClientThatReadsNothing(t *testing.T) {
	s := newSite(t)
	s.log(slices.Repeat([]event.Event{{Message: strings.Repeat("x", 512<<10)}}, 60)...)
	s.feed("after=0")
	response := s.request("GET", "/api/events")

	var closed atomic.Bool
	go func() { closed.Store(s.handler.Load().Close() == nil) }()
	require.Eventually(t, closed.Load, natstest.Patience, 10*time.Millisecond)
	body, _ := io.ReadAll(response.Body)
	assert.False(t, strings.Contains(string(body), `{"end":`), "a search that was cut off must not look whole")
}

func TestCloseEndsFeedsAndTheirConsumers(t *testing.T) {
	s := newSite(t)
	feed := s.feed("after=0")
	s.log(numbered(1, 1)...)
	feed.readUntil("line 1")
	s.stop()

	_, _, err := feed.socket.Read(t.Context())
	assert.Error(t, err)
	assert.Equal(t, http.StatusServiceUnavailable, s.request("GET", "/api/events").StatusCode)
	assert.Eventually(t, func() bool {
		info, err := s.stream.Info(t.Context())
		return err == nil && info.State.Consumers == 0
	}, natstest.Patience, 10*time.Millisecond)
}
