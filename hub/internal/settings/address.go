package settings

import (
	"errors"
	"net"
	"strconv"
	"strings"
)

// An Address is a host and port to listen on. With no host it is every interface.
type Address string

// UnmarshalText reads host:port, or a port alone, which is on loopback.
func (a *Address) UnmarshalText(text []byte) error {
	address := strings.TrimSpace(string(text))
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return errors.New("want an address such as 127.0.0.1:4222, or :4222 for every interface")
	}
	*a = Address(address)
	return nil
}

// Resolve looks the host up.
func (a Address) Resolve() (*net.TCPAddr, error) { return net.ResolveTCPAddr("tcp", string(a)) }
