package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/natscontext"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/hubdir"
)

// Bus holds the flags that say where the bus is.
type Bus struct {
	flags   *Flags
	given   conn.Settings
	context string
}

// Bus defines -url, -context, -prefix, -creds, -ca, -cert and -key.
func (f *Flags) Bus() *Bus {
	b := &Bus{flags: f}
	// The variables are not the flags' defaults, since -help would print their secrets.
	f.StringVar(&b.given.URL, "url", "", "NATS `URLs`, comma-separated (default $SHOUT_URL)")
	f.StringVar(&b.context, "context", "", "connect as the nats CLI context of this `name` does")
	f.StringVar(&b.given.Prefix, "prefix", event.DefaultPrefix, "the first `token` of the subjects")
	f.StringVar(&b.given.Creds, "creds", "", "NATS credentials `file` (default $SHOUT_CREDS)")
	f.StringVar(&b.given.CA, "ca", "", "`file` of the TLS authorities to trust (default $SHOUT_CA)")
	f.StringVar(&b.given.Cert, "cert", "", "TLS client certificate `file` (default $SHOUT_CERT)")
	f.StringVar(&b.given.Key, "key", "", "TLS client key `file` (default $SHOUT_KEY)")
	return b
}

// Settings returns the settings once the flags are parsed. A flag beats the
// context, and a context takes the place of the variables. A blank URL means
// the local sockets, which -url "" asks for whatever SHOUT_URL says. The URL of
// this user's own hub needs no token.
func (b *Bus) Settings() (conn.Settings, error) {
	s := conn.FromEnv()
	if b.context != "" {
		saved, err := loadContext(b.context)
		if err != nil {
			return s, b.flags.Usagef("-context: %w", err)
		}
		s = conn.Settings{Dir: s.Dir, URL: strings.Join(saved.Servers, ","), Options: []nats.Option{fillFrom(saved)}}
	}
	if b.flags.IsSet("url") {
		s.URL = strings.TrimSpace(b.given.URL)
	}
	s.Prefix = b.given.Prefix
	s.Creds, s.CA = cmp.Or(b.given.Creds, s.Creds), cmp.Or(b.given.CA, s.CA)
	s.Cert, s.Key = cmp.Or(b.given.Cert, s.Cert), cmp.Or(b.given.Key, s.Key)

	s.Options = append(s.Options, hubdir.ViaSocket(s.Dir))
	if err := conn.CheckPrefix(s.Prefix); err != nil {
		return s, b.flags.Usagef("%w", err)
	}
	if _, err := s.Servers(); err != nil && s.URL != "" {
		return s, b.flags.Usagef("%w", err)
	}
	return s, nil
}

// loadContext returns the options that a context stands for. The library can
// only connect, so a last option takes its work and calls the connection off.
func loadContext(name string) (saved nats.Options, err error) {
	calledOff := errors.New("called off")
	_, _, err = natscontext.Connect(name, func(o *nats.Options) error {
		saved = *o
		return calledOff
	})
	switch {
	case !errors.Is(err, calledOff):
		return saved, err
	case len(saved.Servers) == 0:
		return saved, fmt.Errorf("context %q has no url", name)
	}
	return saved, nil
}

// fillFrom returns an option that takes from a context what no flag has set.
func fillFrom(saved nats.Options) nats.Option {
	return func(o *nats.Options) error {
		if o.UserJWT == nil {
			o.User, o.Password, o.Token = saved.User, saved.Password, saved.Token
			o.UserJWT, o.Nkey, o.SignatureCB = saved.UserJWT, saved.Nkey, saved.SignatureCB
		}
		if o.TLSCertCB == nil {
			o.TLSCertCB = saved.TLSCertCB
		}
		if o.RootCAsCB == nil {
			o.RootCAsCB = saved.RootCAsCB
		}
		o.TLSConfig = cmp.Or(o.TLSConfig, saved.TLSConfig)
		o.Secure, o.TLSHandshakeFirst = o.Secure || saved.Secure, saved.TLSHandshakeFirst
		o.CustomDialer, o.InboxPrefix = saved.CustomDialer, saved.InboxPrefix
		return nil
	}
}
