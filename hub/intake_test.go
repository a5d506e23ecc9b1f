package hub_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/logline"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/internal/pipe"
	"github.com/shout/shout/internal/trouble"
)

// A flood is a sender that goes on until the hub is gone.
type flood struct {
	name      string
	confirmed atomic.Int64 // its first lines, of which the hub has said that they are stored
}

const floodStep = 100

func (f *flood) lines(from int) string {
	var text strings.Builder
	for n := from; n < from+floodStep; n++ {
		fmt.Fprintf(&text, `{"level":%q,"msg":"%s %d"}`+"\n", []string{"info", "warn"}[n%2], f.name, n)
	}
	return text.String()
}

func (f *flood) post(s *site) {
	for n := 0; ; n += floodStep {
		answer, err := s.client.Post(s.url+"/ingest", "application/x-ndjson", strings.NewReader(f.lines(n)))
		if err != nil {
			return
		}
		if answer.Body.Close(); answer.StatusCode != http.StatusOK {
			return
		}
		f.confirmed.Add(floodStep)
	}
}

func (f *flood) stream(s *site) {
	c, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	if !assert.NoError(s.t, err) {
		return
	}
	defer c.Close()
	go func() {
		_, err := fmt.Fprintln(c, "Shout-Replies: on")
		for n := 0; err == nil; n += floodStep {
			_, err = fmt.Fprint(c, f.lines(n))
		}
	}()
	var reply struct{ Stored int64 }
	for replies := json.NewDecoder(c); replies.Decode(&reply) == nil; {
		f.confirmed.Store(reply.Stored)
	}
}

func TestHubKilledInAFloodLosesNothingThatItConfirmed(t *testing.T) {
	s := newSite(t, "routes: [{name: a, sinks: [{file: DIR/a.log}]}]")
	missing := make(map[string]bool)
	for round := range 3 {
		process := s.serve("-nats", "127.0.0.1:0")
		var (
			floods  [4]flood
			senders sync.WaitGroup
		)
		for i := range floods {
			f := &floods[i]
			f.name = fmt.Sprint(round, "-", i)
			senders.Go(func() { []func(*site){f.post, f.stream}[i%2](s) })
		}
		for i := range floods {
			await(t, "confirmations", func() bool { return floods[i].confirmed.Load() >= 5*floodStep })
		}
		require.NoError(t, process.Process.Kill())
		require.Error(t, process.Wait())
		senders.Wait()
		for i := range floods {
			for n := range floods[i].confirmed.Load() {
				missing[fmt.Sprint(floods[i].name, " ", n)] = true
			}
		}
	}
	s.serve("-nats", "127.0.0.1:0")
	await(t, "every confirmed line", func() bool {
		text, _ := os.ReadFile(s.path("a.log"))
		for line := range strings.Lines(string(text)) {
			if e, err := event.Decode(line); err == nil { // a kill can tear a line, which is then written again
				delete(missing, e.Message)
			}
		}
		return len(missing) == 0
	})
}

func TestPipedLinesReachTheHubWithAURLAndWithout(t *testing.T) {
	s := newSite(t, "routes: [{name: a, sinks: [{file: DIR/a.log}]}]")
	h := s.start()
	const each = 5000
	for i, url := range []string{"", h.NATSURL()} {
		lines := logline.NewReader(strings.NewReader(strings.Join(numbered(i*each, (i+1)*each), "\n")))
		require.NoError(t, pipe.Run(t.Context(), lines, pipe.Options{
			Settings: conn.Settings{URL: url, Prefix: event.DefaultPrefix, Dir: dirs.Root(s.dir)},
			Patience: natstest.Patience, Trouble: trouble.New(func(error) {}),
			Unheard: sinkOf(func(e event.Event) { t.Error("the hub was not listening for", e.Message) }),
		}))
		s.awaitFile("a.log", numbered(0, (i+1)*each)...)
	}
}
