package event

import "strings"

// DefaultPrefix is the first token of every subject unless an option changes it.
const DefaultPrefix = "shout"

const maxTokenLength = 64

// Token returns the subject token for a service or component name: each
// character outside A-Za-z0-9_- becomes "_", as does a blank name, and the
// result is cut at 64 bytes. Different names can share a token.
func Token(name string) string {
	if name == "" {
		return "_"
	}
	token := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	return token[:min(len(token), maxTokenLength)]
}

// Subject returns the subject that e travels on: prefix.type.service.component.
func (e *Event) Subject(prefix string) string {
	return prefix + "." + e.Type.String() + "." + Token(e.Service) + "." + Token(e.Component)
}
