package conn

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
)

// Denied adds the usual remedy to a permissions violation.
func Denied(violation error) error {
	return fmt.Errorf("%w (a hub wants its token: nats://TOKEN@host)", violation)
}

// Explain returns the error of a request whose subject starts with prefix. A
// server answers a forbidden request with silence and a separate error, so a
// timeout gives way to that.
func Explain(nc *nats.Conn, prefix string, err error) error {
	last := nc.LastError()
	if errors.Is(err, context.DeadlineExceeded) && errors.Is(last, nats.ErrPermissionViolation) && strings.Contains(last.Error(), `Publish to "`+prefix) {
		return Denied(last)
	}
	return err
}
