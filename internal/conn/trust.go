package conn

import (
	"crypto/tls"

	"github.com/nats-io/nats.go"
)

// Trusting returns a TLS client configuration that trusts only the authorities
// in a PEM file, or nil if no file is named.
func Trusting(caFile string) (*tls.Config, error) {
	if caFile == "" {
		return nil, nil
	}
	var client nats.Options
	if err := nats.RootCAs(caFile)(&client); err != nil {
		return nil, err
	}
	roots, err := client.RootCAsCB()
	return &tls.Config{RootCAs: roots}, err
}
