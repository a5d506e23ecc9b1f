package webhook_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/webhook"
)

// A channel takes messages as a Slack webhook does.
type channel struct {
	mu       sync.Mutex
	failWith int
	texts    []string
}

func (c *channel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var message struct{ Text string }
	switch {
	case r.Header.Get("Content-Type") != "application/json" || r.Header.Get("X-Team") != "ops" || json.NewDecoder(r.Body).Decode(&message) != nil:
		w.WriteHeader(http.StatusForbidden)
	case c.failWith != 0:
		w.WriteHeader(c.failWith)
	default:
		c.texts = append(c.texts, message.Text)
	}
}

// RoundTrip serves without a network, so that the clock can be faked.
func (c *channel) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	c.ServeHTTP(w, r)
	return w.Result(), nil
}

func (c *channel) fail(status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failWith = status
}

func (c *channel) stored() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Join(c.texts, "\n")
}

func direct(t *testing.T) (*channel, *webhook.Sink) {
	c := new(channel)
	s, err := webhook.New("http://127.0.0.1/hook", webhook.WithHeader("X-Team", "ops"), webhook.WithClient(&http.Client{Transport: c}))
	require.NoError(t, err)
	return c, s
}

func TestContract(t *testing.T) {
	shouttest.TestSink(t, func(t *testing.T) shouttest.Fixture {
		c := new(channel)
		server := httptest.NewServer(c)
		t.Cleanup(server.Close)
		s, err := webhook.New(server.URL, webhook.WithHeader("X-Team", "ops"), webhook.WithInterval(0))
		require.NoError(t, err)
		return shouttest.Fixture{Sink: s, Stored: c.stored, Concurrent: true, Summarizes: true, Break: func() func() {
			c.fail(http.StatusTooManyRequests)
			return func() { c.fail(0) }
		}}
	})
}

func posted(t *testing.T, events ...event.Event) string {
	c, s := direct(t)
	require.NoError(t, s.Write(t.Context(), events))
	require.Len(t, c.texts, 1)
	return c.texts[0]
}

func TestGroupsWithTheWorstFirst(t *testing.T) {
	slow := event.Event{Type: event.Warn, Service: "shop", Host: "web-1", Message: "slow", Fields: `{"took":"2s"}`}
	slower := slow
	slower.Host, slower.Fields = "web-2", `{"took":"9s"}`
	assert.Equal(t,
		"*1 error, 2 warn*\n```\n(bank) ERROR: down\n2× web-1 (shop) WARN : slow took=2s\n```",
		posted(t, slow, event.Event{Type: event.Error, Service: "bank", Message: "down"}, slower))
}

func TestTextStaysText(t *testing.T) {
	assert.Equal(t,
		"*1 info*\n```\n(&lt;@U1&gt;) INFO : ''' &lt;!channel&gt; &amp;amp;\n```",
		posted(t, event.Event{Service: "<@U1>", Message: "``` <!channel> &amp;"}))
}

func TestFloodIsOneShortMessageThatCountsAll(t *testing.T) {
	events := make([]event.Event, 5000)
	for i := range events {
		events[i].Message = fmt.Sprint("order ", i)
	}
	events[4999] = event.Event{Type: event.Fatal, Message: strings.Repeat("&", 100_000)}
	text := posted(t, events...)
	assert.Less(t, len(text), 4000)
	assert.Regexp(t, `FATAL: (&amp;)+…\n`, text)
	assert.Contains(t, text, fmt.Sprintf("and %d more", 4999-strings.Count(text, "order")))
}

func TestThrottle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := direct(t)
		assert.Equal(t, 10*time.Second, s.Interval())
		for range 2 {
			start := time.Now()
			for _, want := range []time.Duration{0, 0, 10 * time.Second, 20 * time.Second} {
				require.NoError(t, s.Write(t.Context(), make([]event.Event, 1)))
				assert.Equal(t, want, time.Since(start))
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			assert.ErrorIs(t, s.Write(ctx, make([]event.Event, 1)), context.DeadlineExceeded)
			cancel()
			time.Sleep(time.Hour)
		}
		assert.Len(t, c.texts, 8)
	})
}

func TestInvalidMessageIsRejected(t *testing.T) {
	c, s := direct(t)
	c.fail(http.StatusBadRequest)
	var rejected *sink.RejectedError
	require.ErrorAs(t, s.Write(t.Context(), make([]event.Event, 3)), &rejected)
	assert.Equal(t, 3, rejected.Count)
}
