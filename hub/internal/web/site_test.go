package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/hub/internal/web"
	"github.com/shout/shout/internal/natstest"
)

// token has characters that need escaping in a link and in a subprotocol.
const token = "made+up/token=="

// A site is a Handler on a real server, and the NATS behind it.
type site struct {
	t       *testing.T
	url     string
	natsURL string
	nc      *nats.Conn
	stream  jetstream.Stream // nil if there is no history
	handler atomic.Pointer[web.Handler]
	// intercept, if set, sees each request first, and may hold it up.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) http.ResponseWriter]
	seq       uint64
}

func newSite(t *testing.T) *site {
	s := newSiteOn(t, natstest.Run(t, natstest.JetStream))
	s.stream = natstest.CreateStream(t, s.nc, 1)
	return s
}

func newSiteOn(t *testing.T, bus *natstest.Server) *site {
	s := &site{t: t, natsURL: bus.URL(), nc: natstest.Connect(t, bus.URL())}
	s.start()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := s.intercept.Load(); intercept != nil {
			w = (*intercept)(w, r)
		}
		s.handler.Load().ServeHTTP(w, r)
	}))
	s.url = server.URL
	t.Cleanup(server.Close)
	t.Cleanup(s.stop)
	return s
}

func (s *site) start() {
	h, err := web.New(web.Config{
		Conn: s.nc, Prefix: event.DefaultPrefix, Token: token, Hosts: []string{"logs.example"}, TailArgs: []string{"-url", "nats://hub:4222"},
	})
	require.NoError(s.t, err)
	s.handler.Store(h)
}

func (s *site) stop() { require.NoError(s.t, s.handler.Load().Close()) }

// log publishes events, and returns once they are stored. It fills in what they leave blank.
func (s *site) log(events ...event.Event) {
	var (
		subject string
		body    []byte
	)
	publish := func() {
		if s.stream == nil {
			require.NoError(s.t, s.nc.Publish(subject, body))
			return
		}
		_, err := s.nc.Request(subject, body, natstest.Patience)
		require.NoError(s.t, err)
	}
	for _, e := range events {
		if e.Service == "" {
			e.Service = "shop"
		}
		if e.Time.IsZero() {
			e.Time = time.Now()
		}
		if e.Run == "" {
			s.seq++
			e.Run, e.Seq = "run-"+e.Service, s.seq
		}
		e.Level = e.Type.Level()
		if len(body) > 0 && (e.Subject(event.DefaultPrefix) != subject || len(body) > 64<<10) {
			publish()
			body = nil
		}
		subject, body = e.Subject(event.DefaultPrefix), append(e.AppendJSON(body), '\n')
	}
	publish()
}

// numbered returns the events "line first" to "line last".
func numbered(first, last int) (events []event.Event) {
	for n := first; n <= last; n++ {
		events = append(events, event.Event{Message: fmt.Sprint("line ", n), Fields: event.Value(fmt.Sprintf(`{"n":%d}`, n))})
	}
	return events
}

func messagesOf(events []event.Event) (messages []string) {
	for _, e := range events {
		messages = append(messages, e.Message)
	}
	return messages
}

// request sends the token unless headers, which are names and values, replace it.
func (s *site) request(method, path string, headers ...string) *http.Response {
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil)
	require.NoError(s.t, err)
	r.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	return response
}

// get decodes a JSON answer, and returns its status.
func (s *site) get(path string, answer any) int {
	response := s.request(http.MethodGet, path)
	require.NoError(s.t, json.NewDecoder(response.Body).Decode(answer))
	return response.StatusCode
}

// An answer is the records of a search, histogram or feed, by kind.
type answer struct {
	events    []event.Event
	fractions []float64
	skipped   int
	counted   int
	notices   []string
	histogram histogram
	ended     bool
	cursor    string
}

type histogram struct {
	Start  time.Time
	Step   float64
	Counts map[string][]int
}

func (h histogram) total(eventType string) (total int) {
	for _, n := range h.Counts[eventType] {
		total += n
	}
	return total
}

func (a *answer) add(t *testing.T, records []byte) {
	for line := range strings.Lines(string(records)) {
		var record struct {
			Event     json.RawMessage
			Progress  *struct{ Fraction float64 }
			Skipped   struct{ Count int }
			Counts    struct{ Types map[string]int }
			Notice    *struct{ Message string }
			Histogram *histogram
			End       *struct{ Cursor string }
			Error     json.RawMessage
		}
		require.NoError(t, json.Unmarshal([]byte(line), &record))
		require.Empty(t, string(record.Error))
		switch {
		case record.Event != nil:
			e, err := event.Decode(string(record.Event))
			require.NoError(t, err)
			a.events = append(a.events, e)
		case record.Progress != nil:
			a.fractions = append(a.fractions, record.Progress.Fraction)
		case record.Notice != nil:
			a.notices = append(a.notices, record.Notice.Message)
		case record.Histogram != nil:
			a.histogram = *record.Histogram
		case record.End != nil:
			a.ended, a.cursor = true, record.End.Cursor
		}
		a.skipped += record.Skipped.Count
		for _, n := range record.Counts.Types {
			a.counted += n
		}
	}
}

// scan returns the whole answer of a search or histogram.
func (s *site) scan(path string) (a answer) {
	body, err := io.ReadAll(s.request(http.MethodGet, path).Body)
	require.NoError(s.t, err)
	a.add(s.t, body)
	require.True(s.t, a.ended)
	return a
}

// A liveFeed is an open feed, and what has been read from it.
type liveFeed struct {
	answer
	t      *testing.T
	socket *websocket.Conn
}

func (s *site) feed(parameters string) *liveFeed {
	socket, _, err := websocket.Dial(s.t.Context(), s.url+"/api/feed?"+parameters,
		&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = socket.CloseNow() })
	socket.SetReadLimit(-1)
	return &liveFeed{t: s.t, socket: socket}
}

func (f *liveFeed) readUntil(message string) {
	ctx, cancel := context.WithTimeout(f.t.Context(), natstest.Patience)
	defer cancel()
	for len(f.events) == 0 || f.events[len(f.events)-1].Message != message {
		_, records, err := f.socket.Read(ctx)
		require.NoError(f.t, err)
		f.add(f.t, records)
	}
}
