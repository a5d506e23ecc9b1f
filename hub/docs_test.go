package hub_test

import (
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/memory"
)

// blocks returns a page's code blocks in one language.
func blocks(t *testing.T, page, language string) (texts []string) {
	text, err := os.ReadFile("../docs/" + page)
	require.NoError(t, err)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\r?\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		texts = append(texts, block[1])
	}
	require.NotEmpty(t, texts)
	return texts
}

func TestDocumentedSettingsAreValid(t *testing.T) {
	for _, text := range append(blocks(t, "hub.md", "yaml"), blocks(t, "routes.md", "yaml")...) {
		s := newSite(t, strings.TrimPrefix(strings.Replace(text, "[sh,", "[go,", 1), "version: 1"))
		routes, err := hub.Check(s.path("hub.yaml"))
		assert.NoError(t, err, text)
		assert.NotEmpty(t, routes)
	}
}

func TestDocumentedPermissionsAreEnough(t *testing.T) {
	t.Parallel()
	accounts := regexp.MustCompile(`\$\w+_PASSWORD`).ReplaceAllString(blocks(t, "hub.md", "conf")[0], "pw")
	cluster := natstest.RunCluster(t, 3, natstest.JetStream, func(o *server.Options) {
		require.NoError(t, o.ProcessConfigString(accounts))
	})
	as := func(user string, node int) string {
		return strings.Replace(cluster[node].URL(), "//", "//"+user+":pw@", 1)
	}
	refusals := make(chan error, 100)
	noteRefusals := nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err })

	s := newSite(t, toPool+"history: {max_size: 16MiB}")
	h := s.start(hub.WithURL(as("hub", 0), noteRefusals))
	assert.NotContains(t, h.NATSURL(), "pw")
	program := shout.NewHandler(shout.WithURL(as("writer", 1)), shout.WithDir(s.dir), shout.WithService("shop"),
		shout.WithConsole(shout.ConsoleOff), shout.WithErrorHandler(func(err error) { t.Error(err) }))
	defer program.Close()
	slog.New(program).Info("one")
	require.NoError(t, program.Flush(patient(t)))
	s.send("two")
	s.awaitPool("all", "one", "two")
	assert.Contains(t, s.ok("GET", "/api/events", ""), `"message":"one"`)

	nc, history := natstest.Connect(t, as("reader", 2), noteRefusals), memory.New()
	sub, err := sink.Subscribe(nc, history, event.Filter{}, sink.WithLast(10))
	require.NoError(t, err)
	awaitMessages(t, []string{"one", "two"}, history.Events)
	assert.Equal(t, "shop", ask(t, nc, control.RollCallSubject("shout"), "").Service)
	require.NoError(t, sub.Close())
	require.NoError(t, h.Close())
	assert.Empty(t, refusals)

	_, err = hub.Start(t.Context(), s.options(hub.WithURL(as("writer", 0)))...)
	assert.ErrorContains(t, err, "does not let the hub read")
}
