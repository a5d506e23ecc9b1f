// Package broker runs the hub's own NATS server, on which the holders of one
// token may do anything, and writers can do nothing but log.
package broker

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Config is all that a Broker needs.
type Config struct {
	Address               *net.TCPAddr // port 0 picks a free one
	StoreDir              string
	Prefix                string
	TLS                   *tls.Config // nil for none
	ReadToken, WriteToken string
	AnonymousWriters      bool
	Log                   *slog.Logger
}

// A Broker is a running server.
type Broker struct {
	server *server.Server
	addr   *net.TCPAddr
}

// Start returns once the server has recovered its streams and is listening.
func Start(config Config) (*Broker, error) {
	options := new(server.Options)
	if err := options.ProcessConfigString(accounts(config.Prefix)); err != nil {
		return nil, err
	}
	door := &doorman{config: config}
	options.CustomClientAuthentication = door
	options.ServerName = "shout-hub"
	options.Host, options.Port = "0.0.0.0", server.RANDOM_PORT
	if config.Address.IP != nil {
		options.Host = config.Address.IP.String()
	}
	if config.Address.Port != 0 {
		options.Port = config.Address.Port
	}
	options.TLSConfig, options.TLSTimeout, options.AuthTimeout = config.TLS, 10, 10
	options.NoSigs = true
	options.NoFastProducerStall = true // a suspended tail misses events, and slows nobody
	options.MaxClosedClients = 100
	options.JetStream, options.StoreDir = true, config.StoreDir
	options.SyncInterval = 10 * time.Second // what a power cut can cost; the default is two minutes
	// The default is a share of the free space at each start, which would refuse
	// to recover a stream on a disk that has since got fuller.
	options.JetStreamMaxStore = 1 << 60
	options.JetStreamMaxMemory = 256 << 20

	s, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	if door.readers, err = s.LookupAccount(readers); err != nil {
		return nil, err
	}
	if door.writers, err = s.LookupAccount(writers); err != nil {
		return nil, err
	}
	log := newLogger(config.Log)
	s.SetLogger(log, false, false)
	s.Start()
	b := &Broker{server: s}
	if err := log.fatal(); err != nil || !s.ReadyForConnections(10*time.Second) {
		b.Close()
		return nil, fmt.Errorf("cannot start NATS: %w", cmp.Or(err, errors.New("it did not get ready")))
	}
	b.addr = s.Addr().(*net.TCPAddr)
	return b, nil
}

// Addr returns the address that the server listens on.
func (b *Broker) Addr() *net.TCPAddr { return b.addr }

// Clients returns the number of connections.
func (b *Broker) Clients() int { return b.server.NumClients() }

// InProcessConn returns a connection that may do anything, with no token.
func (b *Broker) InProcessConn() (net.Conn, error) { return b.server.InProcessConn() }

// ConnFor is InProcessConn, provided that dialling address would reach this server.
func (b *Broker) ConnFor(address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	ip, own := net.ParseIP(host), b.addr
	if port != fmt.Sprint(own.Port) || !ip.Equal(own.IP) && (!own.IP.IsUnspecified() || !isLocal(ip)) {
		return nil, errors.New("not this hub's NATS address")
	}
	return b.InProcessConn()
}

func isLocal(ip net.IP) bool {
	addresses, _ := net.InterfaceAddrs()
	return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(addresses, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(ip)
	})
}

// Close stops the server, and returns when its files are closed.
func (b *Broker) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}
