package hub_test

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log/slog"
	"math/big"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/shout/shout"
	"github.com/shout/shout/hub"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/hubdir"
	"github.com/shout/shout/internal/natstest"
)

const toPool = "routes: [{name: all, filter: {types: all}, sinks: [{memory: all}]}]\n"

func streamConfig(t *testing.T, nc *nats.Conn, name string) jetstream.StreamConfig {
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	stream, err := js.Stream(patient(t), name)
	require.NoError(t, err)
	return stream.CachedInfo().Config
}

func TestStreamIsBoundedAndOutlastsTheHub(t *testing.T) {
	s := newSite(t, "")
	first := s.start()
	config := streamConfig(t, reader(t, first), "SHOUT")
	assert.Equal(t, []any{jetstream.S2Compression, 7 * 24 * time.Hour, int64(4 << 30)}, []any{config.Compression, config.MaxAge, config.MaxBytes})
	s.send("kept")
	_, err := hub.Start(t.Context(), s.options()...)
	require.ErrorContains(t, err, "another hub has locked")
	assert.EqualValues(t, 1, s.status().Stream.Messages, "the hub that was refused has harmed nothing")
	require.NoError(t, first.Close())

	s.configure("history: {max_age: 1h}")
	second := s.start()
	assert.Equal(t, first.Token(), second.Token())
	assert.EqualValues(t, 1, s.status().Stream.Messages)
	assert.Equal(t, time.Hour, streamConfig(t, reader(t, second), "SHOUT").MaxAge)
}

func TestNothingIsLeftRunning(t *testing.T) {
	before := goleak.IgnoreCurrent()
	s := newSite(t, "routes: [{name: a, sinks: [loopback, {file: DIR/a.log}]}]")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	_, err = hub.Start(t.Context(), s.options(hub.WithNATS(taken.Addr().String()))...)
	require.ErrorContains(t, err, "-nats")
	_, err = hub.Start(t.Context(), s.options(hub.WithListen(taken.Addr().String()))...)
	require.ErrorContains(t, err, "-listen")

	h := s.start()
	s.send("one")
	require.NoError(t, h.Close())
	assert.Equal(t, []string{"one"}, messages(s.file("a.log")), "Close lets routes catch up")
	assert.Error(t, h.Reload())
	await(t, "goroutines to end", func() bool { return goleak.Find(before) == nil })
}

func TestWhatEachTokenAllows(t *testing.T) {
	for _, strict := range []bool{false, true} {
		s := newSite(t, toPool)
		if strict {
			s.configure(toPool + "require_write_token: true")
		}
		h := s.start()
		for token, mayWrite := range map[string]bool{"": !strict, h.WriteToken(): true, h.Token(): true} {
			mayRead := token == h.Token()
			for request, want := range map[string]bool{
				"GET /healthz": true, "GET /": true, "POST /ingest": mayWrite, "GET /metrics": mayRead || !strict,
				"GET /hub/status": mayRead, "GET /hub/link": mayRead, "POST /hub/reload": mayRead, "GET /api/programs": mayRead,
				"GET /hub/pools/all": mayRead, "DELETE /hub/pools/all": mayRead, "GET /debug/pprof/heap": mayRead, "GET /debug/vars": false,
			} {
				method, path, _ := strings.Cut(request, " ")
				status, _ := s.request(method, path, token, "")
				assert.Equal(t, want, status == http.StatusOK, "%s gave %d; strict %v, may read %v", request, status, strict, mayRead)
			}
			nc, err := nats.Connect(h.NATSURL(), nats.Token(token))
			assert.Equal(t, mayWrite, err == nil)
			nc.Close()
		}
	}
}

func TestHandlerAsWriter(t *testing.T) {
	s := newSite(t, toPool+"require_write_token: true")
	h := s.start(hub.WithPrefix("my.logs"))
	program := shout.NewHandler(
		shout.WithURL(strings.Replace(h.NATSURL(), "//", "//"+h.WriteToken()+"@", 1)), shout.WithPrefix("my.logs"), shout.WithDir(s.dir),
		shout.WithService("shop"), shout.WithConsole(shout.ConsoleOff), shout.WithRemoteLevels(),
		shout.WithErrorHandler(func(err error) { t.Error(err) }))
	defer program.Close()
	slog.New(program).Info("one")
	require.NoError(t, program.Flush(patient(t)))

	nc := reader(t, h)
	assert.Equal(t, "shop", ask(t, nc, control.RollCallSubject("my.logs"), "").Service)
	assert.NotEmpty(t, ask(t, nc, control.LeaseSubject("my.logs"), debugLease).Leased)
	slog.New(program).Debug("two")
	s.awaitPool("all", "one", "two")
	assert.Equal(t, "MY_LOGS", s.status().Stream.Name)
}

const debugLease = `{"id":"test","level":"DEBUG","seconds":60}`

// ask returns the first answer of a program to a request.
func ask(t *testing.T, nc *nats.Conn, subject, request string) control.Presence {
	var answer *nats.Msg
	await(t, "an answer", func() bool {
		answer, _ = nc.Request(subject, []byte(request), time.Second)
		return answer != nil
	})
	presence, ok := control.PresenceOf(&decode(t, string(answer.Data))[0])
	require.True(t, ok)
	return presence
}

func TestCommandsReadTheirOwnHubAndTellNoOtherServer(t *testing.T) {
	s := newSite(t, "")
	h := s.start()
	bus := conn.Settings{URL: strings.Replace(h.NATSURL(), "127.0.0.1", "localhost", 1), Options: []nats.Option{hubdir.ViaSocket(dirs.Root(s.dir))}}
	nc, err := bus.Connect()
	require.NoError(t, err)
	defer nc.Close()
	sub, err := nc.SubscribeSync("shout.>")
	require.NoError(t, err)

	address := strings.TrimPrefix(h.NATSURL(), "nats://")
	for range 2 { // and across a restart
		await(t, "the connection", func() bool { return nc.IsConnected() && nc.Flush() == nil })
		s.send("for readers")
		m, err := sub.NextMsg(natstest.Patience)
		require.NoError(t, err)
		assert.Contains(t, string(m.Data), "for readers")
		require.NoError(t, h.Close())
		h = s.start(hub.WithNATS(address))
	}

	// The hub moves, and another server takes its port.
	require.NoError(t, h.Close())
	h = s.start()
	other, err := net.Listen("tcp", address)
	require.NoError(t, err)
	defer other.Close()
	c, err := other.Accept()
	require.NoError(t, err)
	defer c.Close()
	_, err = io.WriteString(c, `INFO {"auth_required":true,"nonce":"n","max_payload":1000}`+"\r\n")
	require.NoError(t, err)
	greeting, err := bufio.NewReader(c).ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, greeting, "CONNECT")
	assert.NotContains(t, greeting, h.Token())
}

// writeCertificate makes a self-signed one for 127.0.0.1.
func (s *site) writeCertificate() *tls.Config {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(s.t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(s.t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(s.path("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	require.NoError(s.t, os.WriteFile(s.path("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	trust, err := conn.Trusting(s.path("cert.pem"))
	require.NoError(s.t, err)
	return trust
}

func TestTLSOnBothPortsFollowsAReload(t *testing.T) {
	s := newSite(t, toPool+"tls: {cert: DIR/cert.pem, key: DIR/key.pem}")
	trust := s.writeCertificate()
	h := s.start()
	require.Contains(t, h.Link(), "https://")
	for range 2 {
		s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}
		s.send("sealed")
		assert.True(t, natstest.Connect(t, h.NATSURL(), nats.Secure(trust)).TLSRequired())
		for _, ca := range []string{"", s.path("cert.pem")} { // the user's commands, through the socket
			nc, err := conn.Settings{URL: h.NATSURL(), CA: ca, Options: []nats.Option{hubdir.ViaSocket(dirs.Root(s.dir))}}.Connect()
			require.NoError(t, err)
			streamConfig(t, nc, "SHOUT")
			nc.Close()
		}
		trust = s.writeCertificate()
		require.NoError(t, h.Reload())
	}
}

func TestSharedCluster(t *testing.T) {
	t.Parallel()
	t.Run("an operator's stream is left as it is", func(t *testing.T) {
		cluster := natstest.Run(t, natstest.JetStream)
		nc := natstest.Connect(t, cluster.URL())
		js, err := jetstream.New(nc)
		require.NoError(t, err)
		_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOGS", Subjects: []string{"shout.>", "other.>"}, MaxAge: time.Hour})
		require.NoError(t, err)
		want := streamConfig(t, nc, "LOGS")

		s := newSite(t, toPool+"history: {max_age: 1m}")
		h := s.start(hub.WithURL(cluster.URL()))
		s.configure(toPool + "history: {max_age: 2m}")
		require.NoError(t, h.Reload())
		s.send("one")
		s.awaitPool("all", "one")
		assert.Equal(t, want, streamConfig(t, nc, "LOGS"))

		cluster.Stop()
		await(t, "ill health", func() bool {
			status, _ := s.request("GET", "/healthz", "", "")
			return status == http.StatusServiceUnavailable
		})
		assert.NotEmpty(t, s.status().Problem)
		cluster.Start()
		s.send("two")
		s.awaitPool("all", "one", "two")
	})
	for _, servers := range []int{1, 2, 3} {
		t.Run("a missing stream is made with replicas", func(t *testing.T) {
			var url string
			if servers == 1 {
				url = natstest.Run(t, natstest.JetStream).URL()
			} else {
				url = natstest.RunCluster(t, servers, natstest.JetStream).URL()
			}
			s := newSite(t, "history: {max_size: 16MiB}")
			s.start(hub.WithURL(url))
			assert.Equal(t, servers, streamConfig(t, natstest.Connect(t, url), "SHOUT").Replicas)
		})
	}
	t.Run("a permission that is missing is named", func(t *testing.T) {
		cluster := natstest.Run(t, natstest.JetStream, func(o *server.Options) {
			require.NoError(t, o.ProcessConfigString(`authorization {users: [
				{user: hub, password: pw, permissions: {publish: {deny: "$JS.API.STREAM.CREATE.*"}}}]}`))
		})
		_, err := hub.Start(t.Context(), newSite(t, "").options(hub.WithURL(cluster.URL(), nats.UserInfo("hub", "pw")))...)
		assert.ErrorContains(t, err, `Violation for Publish to "$JS.API.STREAM.CREATE.SHOUT"`)
	})
	t.Run("no JetStream", func(t *testing.T) {
		_, err := hub.Start(t.Context(), newSite(t, "").options(hub.WithURL(natstest.Run(t).URL()))...)
		assert.ErrorContains(t, err, "is JetStream on?")
	})
}
