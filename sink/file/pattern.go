package file

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shout/shout/event"
)

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

// A pattern is a path with placeholders.
type pattern struct {
	root  string // the directory that the placeholders are below
	below string // the rest of the path, with slashes
	uses  placeholders
}

type placeholders struct{ service, component, host, eventType, date bool }

func parsePattern(path string) (*pattern, error) {
	fixed, _, _ := strings.Cut(path, "{")
	dir, _ := filepath.Split(fixed)
	p := &pattern{below: filepath.ToSlash(path[len(dir):])}
	for _, name := range placeholder.FindAllString(p.below, -1) {
		switch name {
		case "{service}":
			p.uses.service = true
		case "{component}":
			p.uses.component = true
		case "{host}":
			p.uses.host = true
		case "{type}":
			p.uses.eventType = true
		case "{date}":
			p.uses.date = true
		default:
			return nil, fmt.Errorf("unknown placeholder %s in %q: use {service}, {component}, {host}, {type} or {date}", name, path)
		}
	}
	switch {
	case strings.ContainsAny(placeholder.ReplaceAllString(p.below, ""), "{}"):
		return nil, fmt.Errorf("the path %q has a brace that is not part of a placeholder", path)
	case !fs.ValidPath(p.below) || p.below == ".":
		return nil, fmt.Errorf(`the path %q must end in a file name, and have no "." or ".." after a placeholder`, path)
	}
	var err error
	p.root, err = filepath.Abs(dir)
	return p, err
}

// A pathKey holds what a pattern uses of an event.
type pathKey struct {
	service, component, host string
	eventType                event.Type
	day                      int64 // since 1970, on the local clock
}

// detached returns a copy that keeps no event's text in memory.
func (k pathKey) detached() pathKey {
	k.service, k.component, k.host = strings.Clone(k.service), strings.Clone(k.component), strings.Clone(k.host)
	return k
}

func (p *pattern) key(e *event.Event, location *time.Location) (k pathKey) {
	if p.uses.service {
		k.service = nameStart(e.Service)
	}
	if p.uses.component {
		k.component = nameStart(e.Component)
	}
	if p.uses.host {
		k.host = nameStart(e.Host)
	}
	if p.uses.eventType {
		k.eventType = e.Type
	}
	if p.uses.date {
		at := e.Time
		if seconds := at.Unix(); seconds < 0 || seconds > year9999 {
			at = time.Now()
		}
		_, offset := at.In(location).Zone()
		k.day = (at.Unix() + int64(offset)) / secondsPerDay
	}
	return k
}

// nameStart returns enough of a name for its token, which has 64 characters at most.
func nameStart(name string) string { return name[:min(len(name), 64*utf8.UTFMax)] }

const (
	secondsPerDay = 24 * 60 * 60
	year9999      = 253370764800
)

// path fills in the placeholders. Tokens hold no dot or separator, so the
// result is always below the root, at the pattern's own depth.
func (p *pattern) path(k pathKey) string {
	path := make([]byte, 0, 128)
	for rest := p.below; rest != ""; {
		var fixed, name string
		fixed, rest, _ = strings.Cut(rest, "{")
		name, rest, _ = strings.Cut(rest, "}")
		switch path = append(path, fixed...); name {
		case "service":
			path = append(path, fileToken(k.service)...)
		case "component":
			path = append(path, fileToken(k.component)...)
		case "host":
			path = append(path, fileToken(k.host)...)
		case "type":
			path = append(path, k.eventType.String()...)
		case "date":
			path = time.Unix(k.day*secondsPerDay, 0).UTC().AppendFormat(path, time.DateOnly)
		}
	}
	return filepath.Join(p.root, string(path))
}

func fileToken(name string) string {
	token := event.Token(name)
	if !filepath.IsLocal(token) { // a device on Windows, such as NUL
		return "_" + token
	}
	return token
}

// layout describes the files that the pattern can make.
func (p *pattern) layout(o *options) layout {
	if p.isFixed() {
		return singleLayout(followLink(p.path(pathKey{})), o)
	}
	const token = `[\w-]+?`
	expand := strings.NewReplacer(
		`\{service\}`, token, `\{component\}`, token, `\{host\}`, token, `\{type\}`, `[a-z]+`,
		`\{date\}`, `(?P<date>\d{4}-\d\d-\d\d)`,
	)
	return layout{
		root:  p.root,
		glob:  strings.Repeat("*/", strings.Count(p.below, "/")) + "*",
		names: namesOf(p.below, func(piece string) string { return expand.Replace(regexp.QuoteMeta(piece)) }),
	}
}

func (p *pattern) isFixed() bool { return p.uses == placeholders{} }
