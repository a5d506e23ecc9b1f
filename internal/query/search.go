package query

import (
	"strings"

	"github.com/shout/shout/event"
)

// A search looks for a pattern in an event's message and values.
type search struct {
	*Pattern
	withKeys bool // the pattern has a "=", so it also sees key=value
}

func newSearch(text string) (*search, error) {
	pattern, err := compilePattern(text)
	if err != nil {
		return nil, err
	}
	return &search{pattern, strings.Contains(text, "=")}, nil
}

func (s *search) match(e *event.Event) bool {
	if s.Finds(e.Message) {
		return true
	}
	// With no escapes, the JSON holds each value as it is.
	if fields := string(e.Fields); !s.withKeys && !s.mayBeIn(fields) && !strings.Contains(fields, `\`) {
		return false
	}
	return s.findsIn(e.Fields, "")
}

// findsIn searches v, which is at path. The path is kept up only withKeys.
func (s *search) findsIn(v event.Value, path string) bool {
	switch v.Kind() {
	case event.KindAbsent:
	case event.KindObject:
		for key, member := range v.Members() {
			if s.withKeys && path != "" {
				key = path + "." + key
			}
			if s.findsIn(member, key) {
				return true
			}
		}
	case event.KindArray:
		for element := range v.Elements() {
			if s.findsIn(element, path) {
				return true
			}
		}
	default:
		text := v.Text()
		return s.Finds(text) || s.withKeys && s.Finds(path+"="+text)
	}
	return false
}
