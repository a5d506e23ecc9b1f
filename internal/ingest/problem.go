package ingest

import (
	"fmt"
	"net/http"
	"time"
)

// A problem is something that went wrong for a sender.
type problem struct {
	status int
	cause  string
}

func (p *problem) Error() string { return p.cause }

func problemf(status int, format string, args ...any) *problem {
	return &problem{status, fmt.Sprintf(format, args...)}
}

var (
	errBadToken  = problemf(http.StatusUnauthorized, "the token is missing or wrong")
	errPlaintext = problemf(http.StatusForbidden, "this port needs TLS")
	errNoTLS     = problemf(http.StatusBadRequest, "the sender uses TLS, which is not set up")
)

func tooManyConnections(c *Config) *problem {
	return problemf(http.StatusTooManyRequests, "more than %d connections from one address (max_connections)", c.Settings.MaxConnections)
}

func tooFast(c *Config) *problem {
	return problemf(http.StatusTooManyRequests, "more than %d events a second from one address (events_per_second)", c.Settings.EventsPerSecond)
}

func notStored(err error) *problem {
	return problemf(http.StatusServiceUnavailable, "events were not stored: %v", err)
}

// told returns what a sender learns of the problem. Even with no text, the
// status says whether it is worth trying again.
func (p *problem) told(tell Tell) (status int, text string) {
	switch {
	case tell == TellCause:
		return p.status, p.cause
	case p.status == http.StatusTooManyRequests && tell >= TellLimited:
		return p.status, "limited"
	case p.status == http.StatusTooManyRequests || p.status == http.StatusServiceUnavailable:
		return http.StatusServiceUnavailable, ""
	case tell == TellNothing && p.status == http.StatusUnauthorized: // some clients send a password only then
		return p.status, ""
	case tell == TellNothing:
		return http.StatusBadRequest, ""
	case p.status == http.StatusUnauthorized || p.status == http.StatusForbidden:
		return p.status, "refused"
	}
	return p.status, "invalid input"
}

// A reply is what a sender is told, as one line of JSON.
type reply struct {
	Stored  *int   `json:"stored,omitempty"` // how many of its events are, so far
	Limited bool   `json:"limited,omitempty"`
	Error   string `json:"error,omitempty"`
}

// complain writes a problem to the hub's log, if the client has not caused too
// many complaints already.
func (s *Server) complain(c *client, p *problem) {
	if !c.complaints.of(s.config.Load().Settings.ComplaintsPerMinute, time.Minute).Allow() {
		c.unheard.Add(1)
		return
	}
	args := []any{"client", c.addr.String(), "cause", p.cause}
	if unheard := c.unheard.Swap(0); unheard > 0 {
		args = append(args, "not_shown", unheard)
	}
	s.log.Warn("trouble with a sender", args...)
}

func (s *Server) refuse(c *client, p *problem) {
	s.refused.Add(1)
	s.complain(c, p)
}
