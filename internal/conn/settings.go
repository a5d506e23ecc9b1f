// Package conn is the one way in which the library, the commands and the hub
// connect to a shared NATS cluster.
package conn

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/dirs"
)

// Settings say where the bus is and how to get in.
type Settings struct {
	URL                  string // comma-separated; blank means the local sockets
	Creds, CA, Cert, Key string // file names
	Prefix               string
	Dir                  dirs.Root
	Options              []nats.Option // applied last
}

// FromEnv returns the settings in the SHOUT_* variables.
func FromEnv() Settings {
	return Settings{
		URL:    strings.TrimSpace(os.Getenv("SHOUT_URL")),
		Creds:  os.Getenv("SHOUT_CREDS"),
		CA:     os.Getenv("SHOUT_CA"),
		Cert:   os.Getenv("SHOUT_CERT"),
		Key:    os.Getenv("SHOUT_KEY"),
		Prefix: event.DefaultPrefix,
		Dir:    dirs.FromEnv(),
	}
}

// CheckPrefix returns an error unless prefix can start a subject.
func CheckPrefix(prefix string) error {
	for token := range strings.SplitSeq(prefix, ".") {
		if event.Token(token) != token || len(prefix) > 128 {
			return fmt.Errorf("bad subject prefix %.140q: use letters, digits, _ and -, with dots between tokens", prefix)
		}
	}
	return nil
}

// Servers parses URL. An error never quotes it, since it may hold a secret.
func (s Settings) Servers() ([]*url.URL, error) {
	var servers []*url.URL
	for text := range strings.SplitSeq(s.URL, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return nil, fmt.Errorf("NATS URL number %d is malformed: want nats://[user:password@]host[:port], with any / ? # or comma in the password %%-encoded", len(servers)+1)
		}
		switch u.Scheme {
		case "nats", "tls", "ws", "wss":
		default:
			return nil, fmt.Errorf("NATS URL number %d has an unknown scheme: use nats, tls, ws or wss", len(servers)+1)
		}
		servers = append(servers, u)
	}
	if len(servers) == 0 {
		return nil, errors.New("the NATS URL names no server")
	}
	return servers, nil
}

// String names the servers without their credentials, for messages.
func (s Settings) String() string {
	servers, err := s.Servers()
	if err != nil {
		return "(no valid URL)"
	}
	names := make([]string, len(servers))
	for i, u := range servers {
		names[i] = u.Scheme + "://" + u.Host
	}
	return strings.Join(names, ",")
}

// Client returns the options for a connection that reconnects for ever and
// prints nothing. extra come before s.Options, so that the user's win.
// Credential and TLS files are read again at each connection attempt.
func (s Settings) Client(extra ...nats.Option) (nats.Options, error) {
	client := nats.GetDefaultOptions()
	servers, err := s.Servers()
	if err != nil {
		return client, err
	}
	// The error of opening such a name would quote it.
	if strings.Contains(s.Creds+s.CA+s.Cert+s.Key, "---BEGIN") {
		return client, errors.New("a setting for credentials or TLS holds the contents of a file: give the file's name")
	}
	for _, u := range servers {
		client.Servers = append(client.Servers, u.String())
	}
	options := []nats.Option{
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(100 * time.Millisecond),
		nats.PingInterval(10 * time.Second),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if s.Creds != "" {
		options = append(options, nats.UserCredentials(s.Creds))
	}
	if s.CA != "" {
		options = append(options, nats.RootCAs(s.CA))
	}
	if s.Cert != "" || s.Key != "" {
		// One PEM file may hold both.
		options = append(options, nats.ClientCert(cmp.Or(s.Cert, s.Key), cmp.Or(s.Key, s.Cert)))
	}
	for _, option := range append(append(options, extra...), s.Options...) {
		if option == nil {
			continue
		}
		if err := option(&client); err != nil {
			return client, err
		}
	}
	return client, nil
}

// Connect connects with the options of [Settings.Client]. It fails if no server
// answers now, unless an option says otherwise.
func (s Settings) Connect(extra ...nats.Option) (*nats.Conn, error) {
	client, err := s.Client(extra...)
	if err != nil {
		return nil, err
	}
	nc, err := client.Connect()
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", s, err)
	}
	return nc, nil
}
