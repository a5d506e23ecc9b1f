//go:build unix

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/internal/natstest"
)

// runBroker is nats-server with a configuration file, and its usual signals.
func runBroker(configFile string) {
	options, err := server.ProcessConfigFile(configFile)
	check(err)
	s, err := server.NewServer(options)
	check(err)
	s.ConfigureLogger()
	if s.Start(); !s.ReadyForConnections(patience) {
		check(errors.New("the broker did not start"))
	}
	say("ready")
	<-orders()
	os.Exit(0)
}

// A broker is a NATS server process that can be started again with its port and data.
type broker struct {
	*process
	name, address string
	config        string // besides its name and address
}

// newBroker returns a broker that does not run yet.
func (s *scene) newBroker(name string, withJetStream bool) *broker {
	b := &broker{process: &process{scene: s}, name: name, address: fmt.Sprint("127.0.0.1:", natstest.FreePort(s))}
	if withJetStream {
		b.config = fmt.Sprintf("jetstream { store_dir: %q }\n", s.path(name))
	}
	return b
}

func (b *broker) url() string { return "nats://" + b.address }

func (b *broker) up() {
	file := b.write(b.name+".conf", fmt.Appendf(nil, "server_name: %s\nlisten: %q\n%s", b.name, b.address, b.config))
	b.process = b.start(b.command("broker", file))
	b.hear(new(string))
}

// stop shuts the broker down in good order.
func (b *broker) stop() {
	b.signal(syscall.SIGTERM)
	b.wait()
}

// use points the children that start from now on at url.
func (s *scene) use(url string) { s.env = append(s.env, "SHOUT_URL="+url) }

// brokerWithStream starts a broker with the stream SHOUT, for the scene's children.
func (s *scene) brokerWithStream() *broker {
	b := s.newBroker("broker", true)
	b.up()
	s.use(b.url())
	nc := natstest.Connect(s, b.url())
	defer nc.Close()
	natstest.CreateStream(s, nc, 1)
	return b
}

// A cluster is three brokers that each hold the stream SHOUT.
type cluster struct {
	*scene
	brokers []*broker
	nc      *nats.Conn
}

func (s *scene) cluster() *cluster {
	c := &cluster{scene: s}
	var urls, routes []string
	for i := range 3 {
		b := s.newBroker(fmt.Sprint("node", i), true)
		c.brokers, urls = append(c.brokers, b), append(urls, b.url())
		routes = append(routes, fmt.Sprint("127.0.0.1:", natstest.FreePort(s)))
	}
	for i, b := range c.brokers {
		b.config += fmt.Sprintf(`cluster { name: faults, listen: %q, routes: ["nats://%s"] }`, routes[i], strings.Join(routes, `", "nats://`))
		b.up()
	}
	s.use(strings.Join(urls, ","))
	c.nc = natstest.Connect(s, strings.Join(urls, ","))
	natstest.CreateStream(s, c.nc, 3)
	return c
}

// leader returns the stream's leader, once every replica is up to date.
func (c *cluster) leader() (leader *broker) {
	js, _ := jetstream.New(c.nc)
	c.await("the replicas", func() bool {
		ctx, cancel := context.WithTimeout(c.Context(), time.Second)
		defer cancel()
		stream, err := js.Stream(ctx, "SHOUT")
		if err != nil {
			return false
		}
		info := stream.CachedInfo().Cluster
		for _, b := range c.brokers {
			if b.name == info.Leader {
				leader = b
			}
		}
		return info.Leader != "" && len(info.Replicas) == 2 && info.Replicas[0].Current && info.Replicas[1].Current
	})
	return leader
}
