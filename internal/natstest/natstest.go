// Package natstest runs real NATS servers on loopback for this module's tests.
package natstest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for something that should happen at once.
const Patience = 30 * time.Second

// A Server is a server that can be stopped and started again on its port.
// It stops when the test ends.
type Server struct {
	*server.Server
	Options *server.Options // for the next Start
	t       testing.TB
}

// An Option changes a server's options before it first starts.
type Option func(*server.Options)

// JetStream turns JetStream on.
func JetStream(o *server.Options) { o.JetStream = true }

// New returns a server that has a URL but does not run yet.
func New(t testing.TB, options ...Option) *Server {
	s := &Server{t: t, Options: &server.Options{
		Host: "127.0.0.1", Port: FreePort(t), NoSigs: true, NoLog: true, StoreDir: t.TempDir(),
	}}
	for _, option := range options {
		option(s.Options)
	}
	t.Cleanup(s.Stop)
	return s
}

// Run returns a running server.
func Run(t testing.TB, options ...Option) *Server {
	s := New(t, options...)
	s.Start()
	return s
}

// Start starts the server, with the data that it had.
func (s *Server) Start() {
	s.t.Helper()
	var err error
	s.Server, err = server.NewServer(s.Options.Clone())
	require.NoError(s.t, err)
	s.Server.Start()
	require.True(s.t, s.ReadyForConnections(Patience), "the server did not start")
}

// Stop stops the server if it runs.
func (s *Server) Stop() {
	if s.Server != nil {
		s.Shutdown()
		s.WaitForShutdown()
	}
}

// URL returns the address for clients.
func (s *Server) URL() string { return fmt.Sprintf("nats://127.0.0.1:%d", s.Options.Port) }

// A Cluster is servers with routes to each other.
type Cluster []*Server

// RunCluster returns n running servers that have found each other.
func RunCluster(t testing.TB, n int, options ...Option) Cluster {
	cluster := make(Cluster, n)
	var routes []string
	for i := range cluster {
		cluster[i] = New(t, options...)
		o := cluster[i].Options
		o.ServerName = fmt.Sprint("node", i)
		o.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: FreePort(t), PoolSize: -1}
		routes = append(routes, fmt.Sprintf("nats://127.0.0.1:%d", o.Cluster.Port))
	}
	for _, s := range cluster {
		s.Options.Routes = server.RoutesFromStr(strings.Join(routes, ","))
		s.Start()
	}
	for _, s := range cluster {
		require.Eventually(t, func() bool {
			return s.NumRemotes() == n-1 && (!s.Options.JetStream || s.JetStreamIsCurrent())
		}, Patience, 10*time.Millisecond, "the cluster did not form")
	}
	return cluster
}

// URL returns the servers' addresses, separated by commas.
func (c Cluster) URL() string {
	urls := make([]string, len(c))
	for i, s := range c {
		urls[i] = s.URL()
	}
	return strings.Join(urls, ",")
}

// Connect returns a client that reconnects quickly and closes with the test.
func Connect(t testing.TB, url string, options ...nats.Option) *nats.Conn {
	t.Helper()
	nc, err := nats.Connect(url, append([]nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(20 * time.Millisecond), nats.Timeout(Patience),
	}, options...)...)
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	return nc
}

// CreateStream creates the stream SHOUT on shout.>, once JetStream is ready.
func CreateStream(t testing.TB, nc *nats.Conn, replicas int) (stream jetstream.Stream) {
	t.Helper()
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	for deadline := time.Now().Add(Patience); ; time.Sleep(50 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		stream, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "SHOUT", Subjects: []string{"shout.>"}, Replicas: replicas})
		cancel()
		if err == nil || time.Now().After(deadline) {
			require.NoError(t, err)
			return stream
		}
	}
}
