// Package glob matches the names of services, components and hosts against
// the patterns that users type.
package glob

import (
	"path"
	"strings"
)

// Patterns select names. In a pattern, * stands for any text and ? for any one
// character, and a leading ! excludes what the rest matches. A name passes if
// nothing excludes it, and it matches a pattern or there are only exclusions.
type Patterns []string

// Match reports whether name passes.
func (ps Patterns) Match(name string) bool {
	included, onlyExclusions := false, true
	for _, p := range ps {
		if rest, excludes := strings.CutPrefix(p, "!"); excludes {
			if match(rest, name) {
				return false
			}
			continue
		}
		onlyExclusions = false
		included = included || match(p, name)
	}
	return included || onlyExclusions
}

// Exact returns the only names that can pass, or nil if there is no such list.
func (ps Patterns) Exact() []string {
	var names []string
	for _, p := range ps {
		if strings.HasPrefix(p, "!") {
			continue
		}
		if strings.ContainsAny(p, "*?") {
			return nil
		}
		names = append(names, p)
	}
	return names
}

// match differs from path.Match in that / [ and \ are ordinary characters.
func match(pattern, name string) bool {
	fixed := 0
	for fixed < len(pattern) && pattern[fixed] != '*' && pattern[fixed] != '?' {
		fixed++
	}
	name, ok := strings.CutPrefix(name, pattern[:fixed])
	switch pattern = pattern[fixed:]; {
	case !ok || pattern == "*":
		return ok
	case pattern == "":
		return name == ""
	}
	ok, _ = path.Match(literal.Replace(pattern), strings.ReplaceAll(name, "/", "\x00"))
	return ok
}

var literal = strings.NewReplacer("/", "\x00", `[`, `\[`, `\`, `\\`)
