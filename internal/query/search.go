package query

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/shout/shout/event"
)

// Limits on what one expression or pattern may cost.
const (
	maxLength = 64 << 10
	maxSteps  = 50_000 // the parts of an expression, and the instructions of its patterns
)

var (
	errTooLong    = fmt.Errorf("longer than %d bytes", maxLength)
	errTooComplex = fmt.Errorf("too complex: more than %d steps", maxSteps)
)

// compilePattern compiles a regular expression, and says how many steps it has.
func compilePattern(text string) (pattern *regexp.Regexp, steps int, err error) {
	if len(text) > maxLength {
		return nil, 0, errTooLong
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, 0, err
	}
	if steps = stepsOf(tree); steps > maxSteps {
		return nil, 0, errTooComplex
	}
	pattern, err = regexp.Compile(text)
	return pattern, steps, err
}

func stepsOf(tree *syntax.Regexp) int {
	steps := 1
	if tree.Op == syntax.OpLiteral {
		steps = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		steps += stepsOf(sub)
	}
	return steps * max(1, tree.Min, tree.Max)
}

// A search looks for a pattern in an event's message and values.
type search struct {
	pattern  *regexp.Regexp
	literal  string // text that every match holds; may be blank
	withKeys bool   // the pattern has a "=", so it also sees key=value
}

func newSearch(text string) (*search, error) {
	pattern, _, err := compilePattern(text)
	if err != nil {
		return nil, err
	}
	s := &search{pattern: pattern, withKeys: strings.Contains(text, "=")}
	s.literal, _ = pattern.LiteralPrefix()
	return s, nil
}

func (s *search) match(e *event.Event) bool {
	if s.finds(e.Message) {
		return true
	}
	// With no escapes, the JSON holds each value as it is.
	if fields := string(e.Fields); !s.withKeys && !strings.Contains(fields, s.literal) && !strings.Contains(fields, `\`) {
		return false
	}
	return s.findsIn(e.Fields, "")
}

func (s *search) finds(text string) bool {
	return strings.Contains(text, s.literal) && s.pattern.MatchString(text)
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
		return s.finds(text) || s.withKeys && s.finds(path+"="+text)
	}
	return false
}
