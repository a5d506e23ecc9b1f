package hub_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

// A site is a directory with a settings file, in which hubs run one after another.
type site struct {
	t   *testing.T
	dir string
	// Of the latest hub:
	url, token string
	client     *http.Client
}

func newSite(t *testing.T, settings string) *site {
	s := &site{t: t, dir: t.TempDir(), client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	s.configure(settings)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// configure writes the settings file, in which DIR stands for the site's directory.
func (s *site) configure(settings string) {
	settings = "version: 1\n" + strings.ReplaceAll(settings, "DIR", filepath.ToSlash(s.dir))
	require.NoError(s.t, os.WriteFile(s.path("hub.yaml"), []byte(settings), 0o600))
}

func (s *site) options(opts ...hub.Option) []hub.Option {
	return append([]hub.Option{
		hub.WithDir(s.dir), hub.WithFile(s.path("hub.yaml")), hub.WithNATS("127.0.0.1:0"), hub.WithListen("127.0.0.1:0"),
		hub.WithLogger(slog.New(slog.NewTextHandler(s.t.Output(), nil))),
	}, opts...)
}

func (s *site) start(opts ...hub.Option) *hub.Hub {
	h, err := hub.Start(s.t.Context(), s.options(opts...)...)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, h.Close()) })
	s.url, s.token = h.URL(), h.Token()
	return h
}

func (s *site) request(method, path, token, body string) (status int, answer string) {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	require.NoError(s.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.client.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(text)
}

func (s *site) ok(method, path, body string) string {
	status, answer := s.request(method, path, s.token, body)
	require.Equal(s.t, http.StatusOK, status, answer)
	return answer
}

func (s *site) send(lines ...string) { s.ok("POST", "/ingest", strings.Join(lines, "\n")+"\n") }

func (s *site) status() (status admin.Status) {
	require.NoError(s.t, json.Unmarshal([]byte(s.ok("GET", admin.StatusPath, "")), &status))
	return status
}

func (s *site) pool(name string) []event.Event {
	return decode(s.t, s.ok("GET", admin.PoolsPath+name, ""))
}

// file returns the whole lines of a file sink so far.
func (s *site) file(name string) []event.Event {
	text, _ := os.ReadFile(s.path(name))
	return decode(s.t, string(text[:strings.LastIndexByte(string(text), '\n')+1]))
}

func decode(t *testing.T, lines string) (events []event.Event) {
	for line := range strings.Lines(lines) {
		e, err := event.Decode(strings.TrimSpace(line))
		require.NoError(t, err)
		events = append(events, e)
	}
	return events
}

func messages(events []event.Event) (texts []string) {
	for _, e := range events {
		texts = append(texts, e.Message)
	}
	return texts
}

func numbered(from, to int) (lines []string) {
	for n := from; n < to; n++ {
		lines = append(lines, fmt.Sprint("line ", n))
	}
	return lines
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(natstest.Patience); !condition(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
	}
}

// awaitMessages waits for as many events as are wanted, and compares their messages.
func awaitMessages(t *testing.T, want []string, events func() []event.Event) {
	t.Helper()
	await(t, fmt.Sprint(len(want), " events"), func() bool { return len(events()) >= len(want) })
	require.Equal(t, want, messages(events()))
}

func (s *site) awaitPool(name string, want ...string) {
	s.t.Helper()
	awaitMessages(s.t, want, func() []event.Event { return s.pool(name) })
}

func (s *site) awaitFile(name string, want ...string) {
	s.t.Helper()
	awaitMessages(s.t, want, func() []event.Event { return s.file(name) })
}

func reader(t *testing.T, h *hub.Hub) *nats.Conn {
	return natstest.Connect(t, h.NATSURL(), nats.Token(h.Token()))
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), natstest.Patience)
	t.Cleanup(cancel)
	return ctx
}

func sinkOf(each func(event.Event)) sink.Sink {
	return sink.Func(func(_ context.Context, events []event.Event) error {
		for _, e := range events {
			each(e)
		}
		return nil
	})
}
