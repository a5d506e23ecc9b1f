package pipe_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/logline"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/internal/pipe"
	"github.com/shout/shout/internal/trouble"
	"github.com/shout/shout/sink"
)

// texts is a sink that keeps each event's message and fields.
type texts struct {
	mu  sync.Mutex
	all []string
}

func (k *texts) Write(_ context.Context, events []event.Event) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range events {
		k.all = append(k.all, e.Message+string(e.Fields))
	}
	return nil
}

func (k *texts) await(t *testing.T, n int) (all []string) {
	require.Eventually(t, func() bool {
		k.mu.Lock()
		defer k.mu.Unlock()
		all = k.all
		return len(all) >= n
	}, natstest.Patience, time.Millisecond)
	return all
}

func options(t *testing.T, url string) pipe.Options {
	return pipe.Options{
		Settings: conn.Settings{URL: url, Prefix: event.DefaultPrefix, Dir: dirs.Root(t.TempDir())},
		Secrets:  encode.DefaultSecrets, Patience: natstest.Patience, Unheard: new(texts), Trouble: trouble.New(func(error) {}),
	}
}

func run(ctx context.Context, input string, o pipe.Options) error {
	return pipe.Run(ctx, logline.NewReader(strings.NewReader(input)), o)
}

// mixed returns lines that are spread over many subjects, and their messages.
func mixed(n int) (input string, messages []string) {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "level=%s component=c%d msg=m%d\n", []string{"info", "warn", "error"}[i%3], i%7, i)
		messages = append(messages, fmt.Sprint("m", i))
	}
	return b.String(), messages
}

func TestALocalListenerGetsEveryLineInOrder(t *testing.T) {
	o, got := options(t, ""), new(texts)
	sub, err := sink.SubscribeLocal(got, event.Filter{}, sink.WithDir(string(o.Settings.Dir)))
	require.NoError(t, err)
	defer sub.Close()
	input, want := mixed(50_000)
	require.NoError(t, run(t.Context(), input, o))
	assert.Equal(t, want, got.await(t, len(want)))
	assert.Zero(t, sub.Stats().Gaps)
}

func TestWithNobodyListeningLinesAreShown(t *testing.T) {
	o := options(t, "")
	require.NoError(t, run(t.Context(), "msg=a password=p", o))
	assert.Equal(t, []string{`a{"password":"[REDACTED]"}`}, o.Unheard.(*texts).all)
	_, notice := o.Trouble.Stats()
	assert.ErrorContains(t, notice, "only shown here")
}

// subscribeRaw connects to the one program under dir, and reads no further than its subscription's PONG.
func subscribeRaw(t *testing.T, dir dirs.Root) *bufio.Reader {
	var c net.Conn
	require.Eventually(t, func() bool {
		_ = filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, _ error) error {
			if entry.Type() == fs.ModeSocket {
				c, _ = net.Dial("unix", path)
			}
			return nil
		})
		return c != nil
	}, natstest.Patience, time.Millisecond)
	t.Cleanup(func() { c.Close() })
	fmt.Fprint(c, "CONNECT {\"verbose\":false}\r\nSUB shout.> 1\r\nPING\r\n")
	r := bufio.NewReader(c)
	for line := ""; line != "PONG\r\n"; {
		var err error
		line, err = r.ReadString('\n')
		require.NoError(t, err)
	}
	return r
}

func TestLinesThatAStuckListenerMissesAreShown(t *testing.T) {
	dir, err := os.MkdirTemp("", "shout") // short enough for a socket
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	o, ended := options(t, ""), make(chan error)
	o.Settings.Dir = dirs.Root(dir)
	r, w := io.Pipe()
	go func() { ended <- pipe.Run(t.Context(), logline.NewReader(r), o) }()
	listener := subscribeRaw(t, o.Settings.Dir)
	input, want := mixed(50_000)
	fmt.Fprint(w, input)
	w.Close()
	require.NoError(t, <-ended)

	arrived := make(map[string]bool)
	for _, message := range o.Unheard.(*texts).all {
		arrived[message] = true
	}
	for lines := bufio.NewScanner(listener); lines.Scan(); {
		if e, err := event.Decode(lines.Text()); err == nil {
			arrived[e.Message] = true
		}
	}
	assert.Equal(t, len(want), len(arrived))
}

func TestOwnEventsThatComeAgainAreRepeats(t *testing.T) {
	s, got := natstest.Run(t), new(texts)
	sub, err := sink.Subscribe(natstest.Connect(t, s.URL()), got, event.Filter{},
		sink.WithGapHandler(func(gap sink.Gap) { assert.Equal(t, sink.Late, gap.Cause, "what the input left out is no loss") }))
	require.NoError(t, err)
	defer sub.Close()
	require.NoError(t, sub.Flush(t.Context()))
	for _, seqs := range [][]int{{1, 2, 5, 6}, {1, 2, 3, 4, 5, 6, 7}} {
		var input []byte
		for _, seq := range seqs {
			e := event.Event{Type: event.Type(seq % 2), Service: "s", Run: "r", Seq: uint64(seq), Message: fmt.Sprint(seq)}
			input = append(e.AppendJSON(input), '\n')
		}
		require.NoError(t, run(t.Context(), string(input), options(t, s.URL())))
	}
	assert.Equal(t, []string{"1", "2", "5", "6", "3", "4", "7"}, got.await(t, 7))
}

func TestLastWordsAreReadAfterAnInterrupt(t *testing.T) {
	s := natstest.Run(t, natstest.JetStream)
	stream := natstest.CreateStream(t, natstest.Connect(t, s.URL()), 1)
	ctx, interrupt := context.WithCancel(t.Context())
	r, w := io.Pipe()
	go func() {
		fmt.Fprintln(w, "running")
		interrupt()
		fmt.Fprint(w, "stopping")
		w.Close()
	}()
	require.NoError(t, pipe.Run(ctx, logline.NewReader(r), options(t, s.URL())))
	last, err := stream.GetLastMsgForSubject(t.Context(), "shout.>")
	require.NoError(t, err)
	assert.Contains(t, string(last.Data), "stopping")
}

func TestWhatIsNotPublishedIsAnError(t *testing.T) {
	s := natstest.New(t, func(o *server.Options) { o.Authorization = "right" })
	o := options(t, s.URL())
	o.Patience = 200 * time.Millisecond
	assert.ErrorIs(t, run(t.Context(), "a", o), nats.ErrNoServers)

	s.Start()
	assert.ErrorIs(t, run(t.Context(), "a", o), nats.ErrAuthorization)

	o.Settings.Options = []nats.Option{nats.Token("right")}
	watcher, err := natstest.Connect(t, s.URL(), nats.Token("right")).SubscribeSync("shout.>")
	require.NoError(t, err)
	r, w := io.Pipe()
	go func() {
		for err := nats.ErrTimeout; err != nil; _, err = watcher.NextMsg(10 * time.Millisecond) {
			fmt.Fprintln(w, "a")
		}
		s.Stop()
		fmt.Fprintln(w, "b")
		w.Close()
	}()
	assert.ErrorContains(t, pipe.Run(t.Context(), logline.NewReader(r), o), "events were not published")
}
