package hubdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/dirs"
)

// established is the whole answer to a CONNECT that the hub accepts.
const established = "HTTP/1.1 200 OK\r\n\r\n"

// Tunnel returns the hub's end of [ViaSocket]: a handler for CONNECT requests,
// which joins each to what open returns for the address asked for.
func Tunnel(open func(address string) (net.Conn, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server, err := open(r.Host)
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		if _, err := io.WriteString(client, established); err != nil {
			return
		}
		ended := make(chan struct{}, 2)
		relay := func(to, from net.Conn) {
			_, _ = io.Copy(to, from)
			ended <- struct{}{}
		}
		go relay(client, server)
		go relay(server, client)
		<-ended
	})
}

// ViaSocket returns an option under which a connection to the NATS port of the
// hub that runs under root goes through its socket, and so may read. Other
// servers are dialled as usual. Apply it last: it leaves alone a client that
// has a dialer or credentials.
func ViaSocket(root dirs.Root) nats.Option {
	return func(o *nats.Options) error {
		if o.CustomDialer == nil && !hasCredentials(o) {
			o.CustomDialer = dialer{root, cmp.Or(o.Timeout, nats.DefaultTimeout)}
		}
		return nil
	}
}

func hasCredentials(o *nats.Options) bool {
	inURL := func(server string) bool { return strings.Contains(server, "@") }
	return o.Token+o.User+o.Nkey != "" || o.UserJWT != nil || slices.ContainsFunc(o.Servers, inURL)
}

type dialer struct {
	root    dirs.Root
	timeout time.Duration
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	if c, err := d.tunnel(address); err == nil {
		return c, nil
	}
	direct, err := net.DialTimeout(network, address, d.timeout)
	if err != nil {
		return nil, err
	}
	// The hub may have come up between the two attempts.
	if c, err := d.tunnel(address); err == nil {
		direct.Close()
		return c, nil
	}
	return direct, nil
}

func (d dialer) tunnel(address string) (net.Conn, error) {
	c, err := Dial(context.Background(), d.root)
	if err != nil {
		return nil, err
	}
	_ = c.SetDeadline(time.Now().Add(d.timeout))
	fmt.Fprintf(c, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address)
	answer := make([]byte, len(established))
	if _, err := io.ReadFull(c, answer); err != nil || string(answer) != established {
		c.Close()
		return nil, errors.New("not the hub's address")
	}
	return c, c.SetDeadline(time.Time{})
}
