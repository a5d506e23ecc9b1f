package logline

import (
	"regexp"
	"time"

	"github.com/shout/shout/event"
)

var textHead = regexp.MustCompile(`^(\S+ \S+) \(([^/()@]+)(?:/([^()@]*))?\) (DEBUG|INFO |WARN |ERROR|FATAL): ?`)

// parseOurText reads a line of shout's console. Its fields stay in the message,
// since nothing says where that ends.
func (p *Parser) parseOurText(text string, e *event.Event) bool {
	if n := len(time.DateTime); len(text) < n+2 || text[n:n+2] != " (" {
		return false
	}
	head := textHead.FindStringSubmatch(text)
	if head == nil {
		return false
	}
	t, ok := parseTime(head[1], p.location())
	if !ok {
		return false
	}
	e.Time, e.Component, e.Message = t, head[3], text[len(head[0]):]
	e.Level, _ = namedLevel(head[4])
	e.Type = event.TypeOf(e.Level)
	if !p.FixedService {
		e.Service = head[2]
	} else if e.Service != head[2] {
		e.Fields = event.Object(event.Member{Key: "service", Value: event.String(head[2])})
	}
	return true
}
