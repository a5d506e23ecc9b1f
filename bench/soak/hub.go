//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/internal/ctxtime"
)

// settings has small limits, so that the disk levels off early.
const settings = `
nats: %s
listen: %s
history: {max_size: 32MiB}
routes:
  - name: count
    sinks: [socket: "tcp://%s"]
  - name: archive
    sinks:
      - file: {path: "logs/{service}.log", max_size: 256KiB, compress: true, max_total_size: 2MiB}
  - name: alerts
    filter: {types: problems, where: n >= 0}
    steps: [redact: [path], rate_limit: {events: 10, per: 1s, by: service}]
    sinks: [memory: {name: recent, max_events: 1000}]
`

// A hub is a process of shout serve, with a SHOUT_DIR of its own.
type hub struct {
	*process
	nats, listen, token string
}

// startHub starts a hub that routes every event to a TCP address.
func startHub(dir, routeTo string) *hub {
	h := &hub{nats: freeAddress(), listen: freeAddress()}
	rig.Check(os.Mkdir(dir, 0o700))
	rig.Check(os.WriteFile(filepath.Join(dir, "hub.yaml"), fmt.Appendf(nil, settings, h.nats, h.listen, routeTo), 0o600))
	h.process = (&process{
		name: "hub", dir: dir, args: []string{filepath.Join(*commands, "shout"), "serve", "-config", "hub.yaml"},
		read: func(r io.Reader) { _, _ = io.Copy(io.Discard, r) },
	}).start()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		if _, err := answer(http.Get("http://" + h.listen + "/healthz")); err == nil || time.Now().After(deadline) {
			rig.Check(err)
			break
		}
	}
	h.token = strings.TrimSpace(string(rig.Must(os.ReadFile(filepath.Join(dir, "hub", "token")))))
	return h
}

func freeAddress() string {
	l := rig.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

// answer returns the body of a response that has the status 200.
func answer(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Request.URL, response.Status)
	}
	return io.ReadAll(response.Body)
}

var goroutineMetric = regexp.MustCompile(`(?m)^go_goroutines (\d+)`)

func (h *hub) goroutines() float64 {
	metrics := rig.Must(answer(http.Get("http://" + h.listen + "/metrics")))
	return rig.Must(strconv.ParseFloat(string(goroutineMetric.FindSubmatch(metrics)[1]), 64))
}

func (h *hub) startTail(seen *ledger) *process {
	return (&process{
		name: "tail", dir: h.dir, read: seen.read,
		args: []string{filepath.Join(*commands, "shout-tail"), "-url", "nats://" + h.nats, "-format", "json"},
	}).start()
}

// readFeed follows the web page's feed until the hub ends it.
func (h *hub) readFeed(seen *ledger) {
	ctx := context.Background()
	socket, _, err := websocket.Dial(ctx, "ws://"+h.listen+"/api/feed", &websocket.DialOptions{
		HTTPHeader: http.Header{"Authorization": {"Bearer " + h.token}},
	})
	rig.Check(err)
	seen.read(websocket.NetConn(ctx, socket, websocket.MessageText))
}

// sendHTTP posts lines, each time on a new connection.
func (h *hub) sendHTTP(ctx context.Context, sent *ledger) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	sendLines(ctx, "http", sent, func(lines []byte) error {
		_, err := answer(client.Post("http://"+h.listen+"/ingest?service=http", "application/x-ndjson", bytes.NewReader(lines)))
		return err
	})
}

func (h *hub) sendTCP(ctx context.Context, sent *ledger) {
	conn := rig.Must(net.Dial("tcp", h.listen))
	defer conn.Close()
	sendLines(ctx, "tcp", sent, func(lines []byte) error {
		_, err := conn.Write(lines)
		return err
	})
}

func sendLines(ctx context.Context, name string, sent *ledger, send func([]byte) error) {
	for n := 0; ctxtime.Sleep(ctx, tick); {
		var lines []byte
		for range burst() {
			lines = fmt.Appendf(lines, `{"level":"info","msg":"request served","status":200,"sender":"%s/0","n":%d}`+"\n", name, n)
			n++
		}
		for err := send(lines); err != nil; err = send(lines) {
			fmt.Println(name, "tries again:", err)
			if !ctxtime.Sleep(ctx, time.Second) {
				return
			}
		}
		sent.markBelow(name+"/0", n)
	}
}
