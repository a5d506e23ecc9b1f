// Package query is the one filter of shout-tail, the hub's routes and the web
// page. Its language is described in docs/tail.md.
package query

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/glob"
)

// A Query is a compiled [Spec]. It is safe for concurrent use, and the work
// that it does for an event is in proportion to that event's size.
type Query struct {
	types                       event.Types
	services, components, hosts glob.Patterns
	trace                       string
	grep                        *search
	where                       condition
}

// An Error is a mistake in one part of a Spec. For "where", its text goes on
// with two lines that show the place.
type Error struct {
	Part string // the name of the flag or key
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.Part, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Compile checks s and returns its query, or an [*Error].
func (s Spec) Compile() (*Query, error) {
	q := &Query{
		services: glob.Patterns(s.Services), components: glob.Patterns(s.Components), hosts: glob.Patterns(s.Hosts),
		trace: traceID(s.Trace),
	}
	types, err := event.ParseTypes(s.Types.String())
	if err != nil {
		return nil, &Error{"types", err}
	}
	if types == 0 {
		types = event.Common
	}
	q.types = event.Filter{Types: types}.Wanted()
	if s.Grep != "" {
		if q.grep, err = newSearch(s.Grep); err != nil {
			return nil, &Error{"grep", err}
		}
	}
	if strings.TrimSpace(s.Where) != "" {
		if q.where, err = compile(s.Where); err != nil {
			return nil, &Error{"where", err}
		}
	}
	return q, nil
}

// traceID also takes a whole traceparent header.
func traceID(text string) string {
	text = strings.TrimSpace(text)
	if parts := strings.Split(text, "-"); len(parts) == 4 && len(parts[0]) == 2 && len(parts[1]) == 32 {
		return parts[1]
	}
	return text
}

// Match reports whether e passes the query.
func (q *Query) Match(e *event.Event) bool {
	return q.types.Has(e.Type) &&
		q.services.Match(e.Service) && q.components.Match(e.Component) && q.hosts.Match(e.Host) &&
		(q.trace == "" || q.inTrace(e)) &&
		(q.where == nil || q.where(e) == yes) &&
		(q.grep == nil || q.grep.match(e))
}

func (q *Query) inTrace(e *event.Event) bool {
	if e.TraceID != "" {
		return strings.EqualFold(e.TraceID, q.trace)
	}
	id, _ := e.Fields.Get("trace_id")
	return strings.EqualFold(id.Text(), q.trace)
}

// Filter returns the part of the query that subjects can express. It passes
// every event that Match does, and may pass others.
func (q *Query) Filter() event.Filter {
	return event.Filter{Types: q.types, Services: q.services.Exact(), Components: q.components.Exact()}
}

// Highlight returns the pattern of Spec.Grep, or nil if there is none.
func (q *Query) Highlight() *regexp.Regexp {
	if q.grep == nil {
		return nil
	}
	return q.grep.Regexp
}
