//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/command"
	"github.com/shout/shout/sink/file"
	"github.com/shout/shout/sink/loopback"
	"github.com/shout/shout/sink/memory"
	"github.com/shout/shout/sink/otlp"
	"github.com/shout/shout/sink/socket"
	"github.com/shout/shout/sink/text"
	"github.com/shout/shout/sink/webhook"
)

// batch is what a busy subscription writes at once.
const batch = 512

// A peer that is "bare" sends each batch's JSON lines, made beforehand, the same way.
var sinkRows = []row{
	{name: "sink: text", run: writing(batch, toText())},
	{name: "sink: text, JSON", run: writing(batch, toText(text.WithJSON()))},
	{"sink: file", writing(batch, toFile), "bare write", writing(batch, toBareFile)},
	{name: "sink: file, singly", run: writing(1, toFile)},
	{"sink: tree of 12", writing(batch, toTree), "one file", writing(batch, toFile)},
	{"sink: tree of 12, singly", writing(1, toTree), "one file", writing(1, toFile)},
	{"sink: socket", writing(batch, toSocket), "bare TCP", writing(batch, toBareSocket)},
	{"sink: otlp", writing(batch, toOTLP), "bare gzipped post", writing(batch, toBarePost)},
	{name: "sink: webhook", run: writing(batch, toWebhook)},
	{"sink: command", writing(batch, toCommand), "bare run", writing(batch, toBareCommand)},
	{name: "sink: memory", run: writing(batch, toMemory)},
	{name: "sink: loopback", run: writing(batch, toLoopback)},
}

// A destination opens a sink in an empty directory. arrived counts the events
// that it has got, once it is closed.
type destination func(s *site, dir string) (out sink.Sink, arrived func() int)

var sample = sync.OnceValue(func() []event.Event { return slices.Collect(traffic(20 * batch)) })

// writing writes a site's number of events in batches of a size, after one that opens what is needed.
func writing(size int, open destination) trial {
	return func(s *site) cost {
		dir := rig.Must(os.MkdirTemp(s.dir, ""))
		defer os.RemoveAll(dir)
		out, arrived := open(s, dir)
		events, ctx := sample(), context.Background()
		rig.Check(out.Write(ctx, events[:batch]))
		c := measure(os.Getpid(), s.n, func() {
			for i := 0; i < s.n; i += size {
				rig.Check(out.Write(ctx, events[i%len(events):][:min(size, s.n-i)]))
			}
		})
		if closer, ok := out.(io.Closer); ok {
			rig.Check(closer.Close())
		}
		expect(fmt.Sprintf("%T", out), arrived(), batch+s.n)
		return c
	}
}

// A lineCounter counts the lines written to it, but for those that go on an event's first.
type lineCounter struct {
	count  atomic.Int64
	inLine bool
}

func (c *lineCounter) Write(p []byte) (int, error) {
	var n int64
	for line := range bytes.Lines(p) {
		if !c.inLine && line[0] != ' ' {
			n++
		}
		c.inLine = line[len(line)-1] != '\n'
	}
	c.count.Add(n)
	return len(p), nil
}

func (c *lineCounter) lines() int { return int(c.count.Load()) }

func linesIn(pattern string) func() int {
	return func() int {
		var c lineCounter
		for _, path := range rig.Must(filepath.Glob(pattern)) {
			f := rig.Must(os.Open(path))
			rig.Must(io.Copy(&c, f))
			f.Close()
		}
		return c.lines()
	}
}

// A bareSink sends as many ready-made lines as it is given events.
type bareSink struct {
	send  func(lines []byte) error
	close func() error
}

var readyLines = sync.OnceValue(func() (first [][]byte) {
	var lines []byte
	for _, e := range sample()[:batch] {
		lines = append(e.AppendJSON(lines), '\n')
		first = append(first, lines)
	}
	return first
})

func (b bareSink) Write(_ context.Context, events []event.Event) error {
	return b.send(readyLines()[len(events)-1])
}
func (b bareSink) Close() error { return b.close() }

func bareWriter(w io.WriteCloser) bareSink {
	return bareSink{func(lines []byte) error { _, err := w.Write(lines); return err }, w.Close}
}

func toText(opts ...text.Option) destination {
	return func(*site, string) (sink.Sink, func() int) {
		c := new(lineCounter)
		return text.New(c, opts...), c.lines
	}
}

func toFile(_ *site, dir string) (sink.Sink, func() int) {
	return rig.Must(file.New(dir + "/app.log")), linesIn(dir + "/*.log")
}

func toBareFile(_ *site, dir string) (sink.Sink, func() int) {
	return bareWriter(rig.Must(os.Create(dir + "/app.log"))), linesIn(dir + "/*.log")
}

func toTree(_ *site, dir string) (sink.Sink, func() int) {
	return rig.Must(file.NewTree(dir + "/{service}/{component}-{date}.log")), linesIn(dir + "/*/*.log")
}

// listen counts the lines of one connection.
func listen() (address string, arrived func() int) {
	listener, count := rig.Must(net.Listen("tcp", "127.0.0.1:0")), make(chan int)
	go func() {
		defer listener.Close()
		var c lineCounter
		conn := rig.Must(listener.Accept())
		defer conn.Close()
		rig.Must(io.Copy(&c, conn))
		count <- c.lines()
	}()
	return listener.Addr().String(), func() int { return <-count }
}

func toSocket(*site, string) (sink.Sink, func() int) {
	address, arrived := listen()
	return rig.Must(socket.New(address)), arrived
}

func toBareSocket(*site, string) (sink.Sink, func() int) {
	address, arrived := listen()
	return bareWriter(rig.Must(net.Dial("tcp", address))), arrived
}

// serve keeps the bodies that are posted to it, and counts their events afterwards.
func serve(count func(body []byte) int) (url string, arrived func() int) {
	var bodies [][]byte
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		bodies = append(bodies, rig.Must(io.ReadAll(r.Body)))
	}))
	return server.URL, func() (n int) {
		server.Close()
		for _, body := range bodies {
			n += count(body)
		}
		return n
	}
}

func countPacked(body []byte) int {
	return bytes.Count(rig.Must(io.ReadAll(rig.Must(gzip.NewReader(bytes.NewReader(body))))), []byte("@example.com"))
}

func toOTLP(*site, string) (sink.Sink, func() int) {
	url, arrived := serve(countPacked)
	return rig.Must(otlp.New(url)), arrived
}

func toBarePost(*site, string) (sink.Sink, func() int) {
	url, arrived := serve(countPacked)
	packer := rig.Must(gzip.NewWriterLevel(nil, gzip.BestSpeed))
	return bareSink{func(lines []byte) error {
		var body bytes.Buffer
		packer.Reset(&body)
		rig.Must(packer.Write(lines))
		rig.Check(packer.Close())
		return rig.Must(http.Post(url, "application/x-ndjson", &body)).Body.Close()
	}, packer.Close}, arrived
}

var number = regexp.MustCompile(`\d+`)

func toWebhook(*site, string) (sink.Sink, func() int) {
	url, arrived := serve(func(body []byte) (n int) {
		var message struct{ Text string }
		rig.Check(json.Unmarshal(body, &message))
		headline, _, _ := strings.Cut(message.Text, "\n")
		for _, count := range number.FindAllString(headline, -1) {
			n += rig.Must(strconv.Atoi(count))
		}
		return n
	})
	return rig.Must(webhook.New(url, webhook.WithInterval(0))), arrived
}

func appender(dir string) []string { return []string{"tee", "-a", dir + "/app.log"} }

func toCommand(_ *site, dir string) (sink.Sink, func() int) {
	return rig.Must(command.New(appender(dir))), linesIn(dir + "/*.log")
}

func toBareCommand(_ *site, dir string) (sink.Sink, func() int) {
	return bareSink{func(lines []byte) error {
		cmd := exec.Command(appender(dir)[0], appender(dir)[1:]...)
		cmd.Stdin = bytes.NewReader(lines)
		return cmd.Run()
	}, func() error { return nil }}, linesIn(dir + "/*.log")
}

func toMemory(*site, string) (sink.Sink, func() int) {
	pool := memory.New()
	return pool, func() int { return len(pool.Events()) + int(pool.Evicted()) }
}

func toLoopback(s *site, _ string) (sink.Sink, func() int) {
	h := s.startHub(noRoutes)
	nc := rig.Must(nats.Connect(h.NATS))
	return loopback.New(nc, "again"), func() int {
		defer h.stop()
		nc.Close()
		return h.stored()
	}
}
