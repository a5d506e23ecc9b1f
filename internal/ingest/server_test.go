package ingest_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/ingest"
	"github.com/shout/shout/internal/natstest"
)

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	w.Close()
	return b.String()
}

func TestOnePortTellsProtocolsApart(t *testing.T) {
	forServer, forClient := tlsPair()
	for _, clientTLS := range []*tls.Config{nil, forClient} {
		p := newPort(t, ingest.Config{TLS: forServer, Settings: ingest.Settings{AllowPlaintext: true}})
		p.tls = clientTLS
		assert.Equal(t, `200 {"stored":2}`, p.post("{\"msg\":\"a\"}\r\nb"))
		assert.Equal(t, `200 {"stored":2}`, p.post("[\n {\"msg\": \"c\"},\n {\"msg\": \"d\"}\n]"))
		assert.Equal(t, `200 {"stored":1}`, p.post(zipped("e\n"), "Content-Encoding", "gzip"))
		assert.Equal(t, `200 {"stored":1}`, p.post(zipped("f\n")))
		assert.Equal(t, `200 {"stored":0}`, p.post(""))
		assert.Empty(t, p.send("GET /g 200\nsome h"))
		assert.Empty(t, p.send(""))
		ws, err := p.websocket("/ingest?replies=on", nil, "and i")
		require.NoError(t, err)
		assert.Equal(t, `{"stored":1}`, p.next(ws))
		require.NoError(t, ws.Write(patiently(t), websocket.MessageBinary, []byte(`[{"msg":"j"},{"msg":"k"}]`)))
		assert.Equal(t, `{"stored":3}`, p.next(ws))

		assert.Equal(t, fmt.Sprint("200 other, TLS ", clientTLS != nil), p.request(http.MethodGet, "/"+strings.Repeat("x", 5000), ""))
		assert.Equal(t, `405 {"error":"invalid input"}`, p.request(http.MethodGet, "/ingest", ""))
		assert.Equal(t, []string{"a", "b", "c", "d", "e", "f", "GET /g 200", "some h", "and i", "j", "k"}, p.storedTexts())
		assert.EqualValues(t, 11, p.ingest.Stats().Events)
	}
}

func TestSendersNameTheirService(t *testing.T) {
	p := newPort(t, withSettings(ingest.Settings{Secrets: []string{"pin"}}))
	p.post("pin=1 token=2 n=3")
	p.request(http.MethodPost, "/ingest?service=a&component=b", "x")
	p.send("Authorization: Bearer \nShout-Service: c\r\nshout-component: d\r\nx\nShout-Service: e\n")
	var got []string
	for _, e := range p.stored() {
		got = append(got, fmt.Sprint(e.Host, " ", e.Service, "/", e.Component, " ", e.Message, string(e.Fields)))
	}
	assert.Equal(t, []string{
		`192.0.2.7 ingest/ {"pin":"[REDACTED]","token":"[REDACTED]","n":3}`, "192.0.2.7 a/b x", "192.0.2.7 c/d x", "192.0.2.7 c/d Shout-Service: e",
	}, got)
}

func TestTLSIsNeededOnceItIsSetUp(t *testing.T) {
	forServer, forClient := tlsPair()
	p := newPort(t, ingest.Config{TLS: forServer})
	assert.Equal(t, `403 {"error":"refused"}`, p.post("a"))
	assert.Equal(t, `403 {"error":"refused"}`, p.request(http.MethodGet, "/", ""))
	assert.Equal(t, `{"error":"refused"}`, p.send("a\n"))

	p.ingest.Update(ingest.Config{})
	p.tls = forClient
	_, err := p.client().Get(p.url("/"))
	assert.Error(t, err)
	assert.Contains(t, p.log.String(), "TLS, which is not set up")
	assert.Empty(t, p.stored(), "a handshake is no log line")
}

func TestTokens(t *testing.T) {
	p := newPort(t, ingest.Config{Tokens: []string{"first", "s3cret"}, Settings: ingest.Settings{Tell: ingest.TellCause}})
	const refused = `{"error":"the token is missing or wrong"}`
	assert.Equal(t, "401 "+refused, p.post("no"))
	assert.Equal(t, "401 "+refused, p.post("no", "Authorization", "Bearer s3cre"))
	assert.Equal(t, refused, p.send("no\n"))
	assert.Equal(t, refused, p.send("Authorization: Bearer s3cre\nAuthorization: Bearer s3cret\nno\n"))
	_, err := p.websocket("/ingest", []string{"Authorization", "Bearer s3cre"})
	assert.ErrorContains(t, err, "401")
	ws, err := p.websocket("/ingest", nil, "no")
	require.NoError(t, err)
	assert.Equal(t, refused, p.next(ws))

	assert.Equal(t, `200 {"stored":1}`, p.post("a", "Authorization", "bearer s3cret"))
	assert.Equal(t, `200 {"stored":1}`, p.post("b", "Authorization", "Basic OmZpcnN0"))
	assert.Equal(t, `{"stored":1}`, p.send("Shout-Replies: on\nAuthorization: Bearer s3cret\nc\n"))
	ws, err = p.websocket("/ingest?replies=on", nil, "Authorization: Bearer s3cret", "d")
	require.NoError(t, err)
	assert.Equal(t, `{"stored":1}`, p.next(ws))
	p.ingest.Update(ingest.Config{})
	p.send("Authorization: Bearer s3cret\ne\n")

	assert.Equal(t, []string{"a", "b", "c", "d", "e"}, p.storedTexts())
	assert.NotContains(t, p.log.String(), "s3cre")
}

func TestOriginsAreRefusedUnlessListed(t *testing.T) {
	p := newPort(t, withSettings(ingest.Settings{Origins: []string{"https://Shop.example:443/"}}))
	for _, origin := range []string{"https://shop.example.other.example", "http://shop.example", "null", "", "http://" + p.addr} {
		assert.Equal(t, `403 {"error":"refused"}`, p.post("no", "Origin", origin), origin)
		_, err := p.websocket("/ingest", []string{"Origin", origin})
		assert.ErrorContains(t, err, "403", origin)
	}
	assert.Equal(t, `403 {"error":"refused"}`, p.request(http.MethodPost, "/ingest?"+strings.Repeat("x", 9000), "no", "Origin", "null"))

	assert.Equal(t, "204", p.request(http.MethodOptions, "/ingest", "", "Origin", "https://shop.example"))
	assert.Equal(t, `200 {"stored":1}`, p.post("a", "Origin", "https://shop.example"))
	_, err := p.websocket("/ingest", []string{"Origin", "https://shop.example"})
	assert.NoError(t, err)
	assert.Equal(t, []string{"a"}, p.storedTexts())
}

func TestHowMuchASenderIsTold(t *testing.T) {
	p := newPort(t, ingest.Config{})
	const tooLong = "lines were too long, and are stored shortened: 1 so far (max_line is 4 bytes, and NATS has a limit too)"
	for tell, want := range map[ingest.Tell]struct{ long, longOverTCP, limited string }{
		ingest.TellNothing: {"400", "", "503"},
		ingest.TellInvalid: {`413 {"stored":2,"error":"invalid input"}`, `{"error":"invalid input"}`, "503"},
		ingest.TellLimited: {`413 {"stored":2,"error":"invalid input"}`, `{"error":"invalid input"}`, `429 {"error":"limited"}`},
		ingest.TellCause: {`413 {"stored":2,"error":"` + tooLong + `"}`, `{"error":"` + tooLong + `"}`,
			`429 {"error":"more than 1 connections from one address (max_connections)"}`},
	} {
		idle := func() { p.await(func(s ingest.Stats) bool { return s.Connections == 0 }) }
		p.ingest.Update(withSettings(ingest.Settings{Tell: tell, MaxLine: 4, MaxConnections: 1}))
		idle()
		assert.Equal(t, want.long, p.post("too long\nok\n"))
		idle()
		assert.Equal(t, want.longOverTCP, p.send("too long\nok\n"))
		idle()
		only := p.dial("")
		p.await(func(s ingest.Stats) bool { return s.Connections == 1 })
		assert.Equal(t, want.limited, p.post("no"))
		only.Close()
	}
	assert.Equal(t, strings.Repeat("too ok", 8), strings.Join(p.storedTexts(), ""))
}

func TestBadBodiesAreNotAcknowledged(t *testing.T) {
	p := newPort(t, withSettings(ingest.Settings{MaxBody: 100}))
	whole := zipped("a\n")
	assert.Equal(t, `400 {"error":"invalid input"}`, p.post("no", "Content-Encoding", "gzip"))
	assert.Equal(t, `400 {"stored":1,"error":"invalid input"}`, p.post(whole[:len(whole)-4]))
	assert.Equal(t, `415 {"error":"invalid input"}`, p.post("no", "Content-Encoding", "br"))
	assert.Equal(t, `415 {"error":"invalid input"}`, p.post("\x28\xb5\x2f\xfd as zstd begins"))
	assert.Equal(t, `413 {"error":"invalid input"}`, p.post(strings.Repeat("no\n", 50)))
	assert.Equal(t, `413 {"stored":0,"error":"invalid input"}`, p.post(zipped(strings.Repeat("\n", 5000))))
	assert.Equal(t, []string{"a"}, p.storedTexts())
}

func TestNoAnswerComesBeforeTheEventsAreStored(t *testing.T) {
	p := newPort(t, ingest.Config{})
	p.post("a")
	p.server.Stop()
	answered := make(chan string, 1)
	go func() { answered <- p.post("b") }()
	p.await(func(s ingest.Stats) bool { return s.Events == 2 })
	assert.Never(t, func() bool { return len(answered) > 0 }, 200*time.Millisecond, 10*time.Millisecond)
	p.server.Start()
	assert.Equal(t, `200 {"stored":1}`, <-answered)
	assert.Equal(t, []string{"a", "b"}, p.storedTexts())

	js, err := jetstream.New(p.nc)
	require.NoError(t, err)
	config := p.stream.CachedInfo().Config
	config.MaxMsgSize = 10
	_, err = js.UpdateStream(patiently(t), config)
	require.NoError(t, err)
	assert.Equal(t, `503 {"stored":0}`, p.post("c"))
}

func TestALimitedStreamIsSlowedAndLosesNothing(t *testing.T) {
	const perSecond, total = 1000, 1500
	p := newPort(t, withSettings(ingest.Settings{EventsPerSecond: perSecond}))
	start := time.Now()
	p.send(strings.Repeat("x\n", total))
	assert.GreaterOrEqual(t, time.Since(start), (total-perSecond)*time.Second/perSecond)
	assert.Len(t, p.stored(), total)

	p.ingest.Update(withSettings(ingest.Settings{EventsPerSecond: 1}))
	for range 60 { // a minute's worth
		p.dial("x\n").Close()
	}
	p.await(func(s ingest.Stats) bool { return s.Connections > 50 })
	require.Eventually(t, func() bool { return p.post("") == `429 {"error":"limited"}` }, natstest.Patience, 10*time.Millisecond)
	require.NoError(t, p.ingest.Shutdown(patiently(t)))
	assert.Len(t, p.stored(), total+60)
}

func TestComplaintsAreLimited(t *testing.T) {
	p := newPort(t, withSettings(ingest.Settings{ComplaintsPerMinute: 2}))
	for range 20 {
		p.post("no", "Origin", "null")
	}
	assert.Equal(t, 2, strings.Count(p.log.String(), "client=192.0.2.7"))
	assert.EqualValues(t, 20, p.ingest.Stats().Refused)

	p.ingest.Update(withSettings(ingest.Settings{ComplaintsPerMinute: 3}))
	p.post("no", "Origin", "null")
	assert.Contains(t, p.log.String(), "not_shown=18")
}

func TestUpdateKeepsStreamsAndShutdownDrainsThem(t *testing.T) {
	p := newPort(t, ingest.Config{})
	tcp := p.dial("Shout-Replies: on\na\n")
	replies := bufio.NewScanner(tcp)
	require.True(t, replies.Scan())
	ws, err := p.websocket("/ingest", nil, "b")
	require.NoError(t, err)
	p.dial("") // never says anything
	p.await(func(s ingest.Stats) bool { return s.Events == 2 && s.Connections == 3 })

	p.ingest.Update(ingest.Config{Tokens: []string{"new"}})
	_, err = io.WriteString(tcp, "c\nd")
	require.NoError(t, err)
	require.NoError(t, ws.Write(patiently(t), websocket.MessageText, []byte("e")))
	require.NoError(t, p.ingest.Shutdown(patiently(t)))
	require.NoError(t, p.Close(patiently(t)))

	assert.ElementsMatch(t, []string{"a", "b", "c", "d", "e"}, p.storedTexts())
	var last string
	for replies.Scan() {
		last = replies.Text()
	}
	assert.Equal(t, `{"stored":3}`, last)
	assert.Zero(t, p.ingest.Stats().Connections)
}

func TestShutdownEndsOnTimeWhenTheBusIsDown(t *testing.T) {
	p := newPort(t, ingest.Config{})
	p.post("a")
	p.server.Stop()
	p.dial("b\n")
	p.await(func(s ingest.Stats) bool { return s.Events == 2 })
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, p.ingest.Shutdown(ctx), context.DeadlineExceeded)
}

func TestBadSettingsAreNamed(t *testing.T) {
	assert.NoError(t, ingest.Settings{Origins: []string{"*", "http://localhost:3000"}}.Validate())
	err := ingest.Settings{MaxConnections: -1, Origins: []string{"shop.example"}}.Validate()
	assert.ErrorContains(t, err, "max_connections is -1")
	assert.ErrorContains(t, err, `"shop.example"`)
	assert.ErrorContains(t, new(ingest.Tell).UnmarshalText([]byte("all")), "nothing, invalid, limited, cause")
	assert.ErrorContains(t, new(ingest.Zone).UnmarshalText([]byte("Mars")), "Europe/Oslo")
	assert.Equal(t, []string{"pin"}, ingest.SecretNames([]string{"None", "pin"}))
}
