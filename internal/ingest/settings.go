package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/shout/shout/internal/bytesize"
	"github.com/shout/shout/internal/encode"
)

// The defaults of Settings.
const (
	defaultService     = "ingest"
	defaultConnections = 2048
	defaultRate        = 2_000_000
	defaultMaxLine     = 1 << 20
	defaultMaxBody     = 256 << 20
	defaultComplaints  = 10
)

// Settings are the part of the hub's file about taking logs in. A zero value
// stands for the default. Limits hold for each client address.
type Settings struct {
	// Service is for lines that name none. Default: "ingest".
	Service string `yaml:"service"`
	// Timezone is for times that name none. Default: the hub's.
	Timezone Zone `yaml:"timezone"`
	// Secrets names the fields to mask, as in [SecretNames].
	Secrets []string `yaml:"secrets"`

	MaxConnections      int           `yaml:"max_connections"`       // default 2048
	EventsPerSecond     int           `yaml:"events_per_second"`     // default 2,000,000
	MaxLine             bytesize.Size `yaml:"max_line"`              // default 1 MiB
	MaxBody             bytesize.Size `yaml:"max_body"`              // of a request, unzipped; default 256 MiB
	ComplaintsPerMinute int           `yaml:"complaints_per_minute"` // in the hub's log; default 10

	// Tell is how much a sender is told. Default: TellLimited.
	Tell Tell `yaml:"tell"`
	// Origins lists the web pages that may send, such as https://shop.example.
	// "*" is any. Default: none.
	Origins []string `yaml:"origins"`
	// AllowPlaintext lets other hosts connect without TLS although it is set
	// up. Loopback always may.
	AllowPlaintext bool `yaml:"allow_plaintext"`
}

// Validate returns an error that names each bad setting.
func (s Settings) Validate() error {
	var errs []error
	for _, limit := range []struct {
		name  string
		value int
	}{
		{"max_connections", s.MaxConnections}, {"events_per_second", s.EventsPerSecond}, {"complaints_per_minute", s.ComplaintsPerMinute},
	} {
		if limit.value < 0 {
			errs = append(errs, fmt.Errorf("%s is %d: use a positive number, or leave it out for the default", limit.name, limit.value))
		}
	}
	for _, origin := range s.Origins {
		if origin != "*" && normalOrigin(origin) == "" {
			errs = append(errs, fmt.Errorf(`origins has %q: use scheme://host[:port], or "*" for any`, origin))
		}
	}
	return errors.Join(errs...)
}

func (s Settings) withDefaults() Settings {
	s.Service = cmp.Or(s.Service, defaultService)
	s.MaxConnections = cmp.Or(s.MaxConnections, defaultConnections)
	s.EventsPerSecond = cmp.Or(s.EventsPerSecond, defaultRate)
	s.MaxLine, s.MaxBody = cmp.Or(s.MaxLine, defaultMaxLine), cmp.Or(s.MaxBody, defaultMaxBody)
	s.ComplaintsPerMinute = cmp.Or(s.ComplaintsPerMinute, defaultComplaints)
	s.Tell = cmp.Or(s.Tell, TellLimited)
	return s
}

func (s Settings) allowsOrigin(origin string) bool {
	origin = normalOrigin(origin)
	return slices.ContainsFunc(s.Origins, func(listed string) bool {
		return listed == "*" || origin != "" && normalOrigin(listed) == origin
	})
}

// normalOrigin returns an origin as browsers send it, or "" if it is none.
func normalOrigin(origin string) string {
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(origin, "/")))
	if err != nil || u.Scheme == "" || u.Host == "" || u.Path != "" || strings.Contains(u.Host, "*") {
		return ""
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, usualPort)
}

// SecretNames returns the names of the fields to mask: shout's usual ones and
// those listed. If the list has the word "none", the usual ones are left out.
func SecretNames(list []string) []string {
	names := slices.DeleteFunc(slices.Clone(list), func(name string) bool { return strings.EqualFold(name, "none") })
	if len(names) < len(list) {
		return names
	}
	return append(names, encode.DefaultSecrets...)
}

// A Tell says how much a sender learns of what went wrong. Each tells all that
// the one before it does.
type Tell uint8

// The amounts.
const (
	TellNothing Tell = iota + 1
	TellInvalid      // that its input was invalid
	TellLimited      // that it is limited
	TellCause        // the full cause, of the hub's own failures too
)

var tellNames = []string{"nothing", "invalid", "limited", "cause"}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Tell) UnmarshalText(name []byte) error {
	if *t = Tell(slices.Index(tellNames, strings.ToLower(string(name))) + 1); *t == 0 {
		return fmt.Errorf("unknown value %q: use one of %s", name, strings.Join(tellNames, ", "))
	}
	return nil
}

// A Zone is a time zone in a settings file or a flag. The zero Zone is the local one.
type Zone struct{ Location *time.Location }

// UnmarshalText reads a name such as UTC or Europe/Oslo.
func (z *Zone) UnmarshalText(name []byte) (err error) {
	if z.Location, err = time.LoadLocation(string(name)); err != nil {
		return fmt.Errorf("%w: use UTC, Local or a name such as Europe/Oslo", err)
	}
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (z Zone) MarshalText() ([]byte, error) {
	return []byte(cmp.Or(z.Location, time.Local).String()), nil
}
