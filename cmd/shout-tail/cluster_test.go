package main

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/internal/natstest"
)

// logNumbers logs each number as a message, across types and components.
func logNumbers(log *slog.Logger, from, to int) {
	for i := from; i < to; i++ {
		if i%7 == 0 {
			log.Warn(fmt.Sprint(i), "component", "db", "n", i)
		} else {
			log.Info(fmt.Sprint(i), "component", "http", "n", i)
		}
	}
}

func numbers(from, to int) string {
	var lines strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintln(&lines, i)
	}
	return lines.String()
}

func TestHistoryJoinsLiveOnThreeNodes(t *testing.T) {
	t.Parallel()
	cluster := natstest.RunCluster(t, 3, natstest.JetStream)
	natstest.CreateStream(t, natstest.Connect(t, cluster.URL()), 3)
	w := newWorld(t, cluster[0].URL())
	log, h := w.logger("shop")
	logNumbers(log, 0, 500)
	w.flush(h)

	w.url = cluster[1].URL()
	assert.Equal(t, numbers(0, 500), w.tail("-follow=false", onlyMessage).result())
	assert.Equal(t, numbers(97, 100), w.tail("-follow=false", "-n", "3", "-where", "n < 100", onlyMessage).result())
	assert.Empty(t, w.tail("-since", "2h", "-until", "1h").result())
	assert.Regexp(t, `\nshop +web-1 `, w.shout("ps").result())

	w.url = cluster[2].URL()
	p := w.tail("-since", "1h", "-count", "3000", onlyMessage)
	require.NoError(t, p.Start())
	for i := 500; i < 2000; i += 5 {
		logNumbers(log, i, i+5)
		time.Sleep(time.Millisecond)
	}
	p.await(&p.stdout, "\n1999\n")
	cluster[2].Stop()
	logNumbers(log, 2000, 3000)
	assert.Equal(t, numbers(0, 3000), p.result())
	assert.Contains(t, p.stderr.String(), "reconnected")
}

func TestABrokerRestartLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	broker := natstest.Run(t, natstest.JetStream)
	natstest.CreateStream(t, natstest.Connect(t, broker.URL()), 1)
	w := newWorld(t, broker.URL())
	p := w.tail("-count", "300", onlyMessage).follow()
	log, _ := w.logger("shop")
	logNumbers(log, 0, 100)
	p.await(&p.stdout, "\n99\n")

	broker.Stop()
	p.await(&p.stderr, "lost the connection")
	logNumbers(log, 100, 200)
	broker.Start()
	p.await(&p.stderr, "reconnected")
	logNumbers(log, 200, 300)
	assert.Equal(t, numbers(0, 300), p.result())
}

func TestWithNoStream(t *testing.T) {
	t.Parallel()
	broker := natstest.Run(t)
	w := newWorld(t, broker.URL())
	assert.Contains(t, w.tail("-since", "1h").failure(1), "shout serve")

	p := w.tail().follow()
	nc := natstest.Connect(t, broker.URL())
	require.NoError(t, nc.Publish("shout.warn.script._", []byte("no \x1b[2J event\n"+`{"message":"by hand"}`)))
	p.await(&p.stdout, `WARN : no \x1b[2J event not_an_event=true`)
	p.await(&p.stdout, "by hand")

	broker.Stop()
	broker.Start()
	p.await(&p.stderr, "gap:")
}

func TestRefusalsEndItAndNameNoSecret(t *testing.T) {
	t.Parallel()
	broker := natstest.Run(t, func(o *server.Options) {
		o.Users = []*server.User{{Username: "writer", Password: "hunter2", Permissions: &server.Permissions{
			Subscribe: &server.SubjectPermission{Deny: []string{">"}},
			Publish:   &server.SubjectPermission{Allow: []string{"shout.>"}},
		}}}
	})
	for password, want := range map[string]string{"hunter2": "does not let this user read", "hunter3": "Authorization Violation"} {
		w := newWorld(t, strings.Replace(broker.URL(), "//", "//writer:"+password+"@", 1))
		got := w.tail().failure(1)
		assert.Contains(t, got, want)
		assert.Contains(t, w.tail("-n", "1").failure(1), want)
		assert.NotContains(t, got+w.shout("ps").failure(1), "hunter")
	}
}

func TestDebugOnAClusterNeedsConsent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, natstest.Run(t).URL())
	wary, _ := w.logger("wary")
	p := w.tail("-types", "all", "-format", "{{.Service}} {{.Message}}").follow()
	p.await(&p.stderr, "wary (pid")
	assert.Contains(t, p.stderr.String(), "SHOUT_REMOTE_LEVELS=1")

	willing, _ := w.logger("willing", shout.WithRemoteLevels())
	require.Eventually(t, func() bool {
		willing.Debug("secret")
		return strings.Contains(p.stdout.String(), "willing secret")
	}, natstest.Patience, 10*time.Millisecond)
	wary.Debug("secret")
	wary.Info("done")
	p.await(&p.stdout, "wary done")
	assert.NotContains(t, p.stdout.String(), "wary secret")

	refused := w.shout("level", "wary", "debug")
	assert.Contains(t, refused.failure(1), "no program took")
	assert.Contains(t, refused.stdout.String(), "declined")
}
