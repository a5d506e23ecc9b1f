//go:build unix

package faults

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/natstest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// certificate returns a new self-signed certificate for both ends of a
// loopback connection, with its key, as one PEM file.
func certificate() []byte {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "shop"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	signed := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})...)
}

// An authority makes up the accounts of a broker, and their users.
type authority struct {
	operator, system, account nkeys.KeyPair
	claims                    *jwt.AccountClaims
}

func newAuthority() *authority {
	a := &authority{operator: must(nkeys.CreateOperator()), system: must(nkeys.CreateAccount()), account: must(nkeys.CreateAccount())}
	a.claims = jwt.NewAccountClaims(must(a.account.PublicKey()))
	a.claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1, Streams: -1, Consumer: -1}
	return a
}

func (a *authority) config() string {
	system := must(a.system.PublicKey())
	return fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %s: %q, %s: %q }\n",
		must(jwt.NewOperatorClaims(must(a.operator.PublicKey())).Encode(a.operator)), system,
		system, must(jwt.NewAccountClaims(system).Encode(a.operator)), a.claims.Subject, must(a.claims.Encode(a.operator)))
}

// A user is a credentials file, and the keys in it.
type user struct {
	file           []byte
	public, secret string
}

// user returns a user who may do all, or only publish events and use a private inbox.
func (a *authority) user(publishOnly bool) user {
	key := must(nkeys.CreateUser())
	claims := jwt.NewUserClaims(must(key.PublicKey()))
	if publishOnly {
		claims.Pub.Allow.Add("shout.>")
		claims.Sub.Allow.Add("_INBOX.>")
	}
	secret := must(key.Seed())
	return user{must(jwt.FormatUserConfig(must(claims.Encode(a.account)), secret)), claims.Subject, string(secret)}
}

// A guarded is a broker with a stream that wants a client certificate and credentials.
type guarded struct {
	*broker
	*authority
	plain string // its configuration without the accounts
}

func (s *scene) guardedBroker() *guarded {
	g := &guarded{broker: s.newBroker("broker", true), authority: newAuthority()}
	pemFile, admin := s.write("tls.pem", certificate()), s.write("admin.creds", g.user(false).file)
	g.plain = g.broker.config + fmt.Sprintf("tls { cert_file: %[1]q, key_file: %[1]q, ca_file: %[1]q, verify: true, timeout: 30 }\n", pemFile)
	g.up()
	s.use("tls://" + g.address)
	s.env = append(s.env, "SHOUT_CA="+pemFile, "SHOUT_CERT="+pemFile, "SHOUT_KEY="+pemFile, "SHOUT_CREDS="+admin)
	nc := natstest.Connect(s, g.url(), nats.RootCAs(pemFile), nats.ClientCert(pemFile, pemFile), nats.UserCredentials(admin))
	defer nc.Close()
	natstest.CreateStream(s, nc, 1)
	return g
}

func (g *guarded) up() {
	g.broker.config = g.plain + g.authority.config()
	g.broker.up()
}

func TestWrongSecretIsToldAndCanBeMended(t *testing.T) {
	for variable, told := range map[string]string{"SHOUT_CA": "certificate", "SHOUT_CERT": "tls", "SHOUT_CREDS": "(?i)authorization"} {
		t.Run(variable, func(t *testing.T) {
			s := newScene(t)
			g, a := s.guardedBroker(), s.archive(true)
			stranger := newAuthority().user(true)
			wrong, right := certificate(), must(os.ReadFile(s.path("tls.pem")))
			if variable == "SHOUT_CREDS" {
				wrong, right = stranger.file, g.user(true).file
			}
			env := []string{variable + "=" + s.write("secret", wrong)}
			if variable == "SHOUT_CERT" {
				env = append(env, "SHOUT_KEY="+s.path("secret"))
			}
			w := s.writer(writerPlan{Name: "one", Burst: steady}, env...)
			s.await("a complaint", func() bool { return w.said() != "" })
			w.awaitCalls(1000)
			assert.Zero(t, w.order("report").Stats.Delivered)
			assert.Regexp(t, told, w.said())

			s.write("secret", right)
			w.finish()
			a.requireAll(w)
			assert.NotContains(t, w.said(), stranger.secret)
			assert.NotContains(t, w.said(), "PRIVATE KEY")
		})
	}
}

// The broker changes its certificate and revokes the user. The files of the
// running program are replaced later; the last change comes after it is killed.
func TestCertificatesAndCredentialsRotated(t *testing.T) {
	s := newScene(t)
	g, a := s.guardedBroker(), s.archive(true)
	current := g.user(true)
	creds := "SHOUT_CREDS=" + s.write("writer.creds", current.file)
	w := s.writer(writerPlan{Name: "one", Burst: steady}, creds)
	revoke := func() {
		logged := w.order("report").Stats.Logged
		s.await("the backlog", func() bool { return w.order("report").Stats.Delivered > logged })
		g.claims.Revoke(current.public)
		g.stop()
		s.write("tls.pem", certificate())
		g.up()
		s.pause(100*time.Millisecond, 500*time.Millisecond)
		w.awaitCalls(1000)
		require.False(t, w.order("report").Stats.Connected)
		current = g.user(true)
	}
	for range scaled(1, 8) {
		revoke()
		s.write("writer.creds", current.file)
	}
	revoke()
	w.kill()
	s.write("writer.creds", current.file)
	next := s.writer(writerPlan{Name: "next", Limit: 1}, creds)
	next.awaitCall(1)
	assert.NotZero(t, next.finish().Stats.Recovered)
	a.requireAll(w, next)
}
