package logline

import (
	"cmp"
	"log/slog"
	"strconv"
	"strings"

	"github.com/shout/shout/event"
)

// interpret moves what the record says of level, time and message into e, and
// makes the rest its fields. A value that is not understood stays a field.
func (p *Parser) interpret(e *event.Event) {
	r := &p.record
	if r.wrapsFields() {
		r.lift(keyFields)
	}
	if r.has(keyTemplate) && r.get(keyProperties).Kind() == event.KindObject {
		r.lift(keyProperties)
	}
	p.findOrigin(e)
	if level, ok := r.takeLevel(); ok {
		e.Level, e.Type = level, event.TypeOf(level)
	}
	p.findTime(e) // after those that know MongoDB by its time
	e.Message = r.takeMessage()
	e.Fields = r.fields()
}

// wrapsFields reports whether the line keeps the user's fields under "fields",
// as Rust's tracing and shout do. In slog's and zap's lines that is a group.
func (r *record) wrapsFields() bool {
	return r.get(keyFields).Kind() == event.KindObject && !r.has(keyMsg)
}

func (r *record) isMongoDB() bool { return r.has(keyS) && inner(r.get(keyT), "$date") != "" }

func (r *record) takeLevel() (slog.Level, bool) {
	for _, k := range [...]key{keyLevel, keyLevelName, keySeverity} {
		if level, ok := namedLevel(stringIn(r.get(k))); ok {
			r.take(k)
			return level, true
		}
	}
	levelScale := pinoLevel
	if r.has(keyShortMessage) {
		levelScale = syslogLevel
	}
	for _, scale := range [...]struct {
		key   key
		level func(int) (slog.Level, bool)
	}{{keyLevel, levelScale}, {keyPriority, syslogLevel}, {keyLevelNumber, pythonLevel}, {keySeverityNumber, otelLevel}} {
		if n, ok := integerIn(r.get(scale.key)); ok {
			if level, ok := scale.level(n); ok {
				r.take(scale.key)
				return level, true
			}
		}
	}
	if level, ok := mongoLevel(stringIn(r.get(keyS))); ok && r.isMongoDB() {
		r.take(keyS)
		return level, true
	}
	if name := stringIn(r.get(keyType)); name != "" {
		if t, err := event.ParseType(name); err == nil && t != event.Meta {
			r.take(keyType)
			return t.Level(), true
		}
	}
	return namedLevel(stringIn(inner(r.get(keyLog), "level")))
}

func (p *Parser) findTime(e *event.Event) {
	r := &p.record
	for _, k := range [...]key{keyJournalTime, keyTime, keyTimestamp, keyT, keyDate} {
		value := r.get(k)
		if value == "" {
			continue
		}
		if k == keyT && value.Kind() == event.KindObject {
			value = inner(value, "$date")
		}
		if t, ok := parseTime(value.Text(), p.location()); ok {
			e.Time = t
			r.take(k)
			return
		}
	}
}

func (r *record) takeMessage() string {
	for _, k := range [...]key{keyRendered, keyMsg, keyMessage, keyShortMessage} {
		if k != keyRendered && r.has(keyTemplate) {
			break // the others are then a user's properties
		}
		switch value := r.get(k); value.Kind() {
		case event.KindString, event.KindNumber, event.KindBool:
			r.take(k)
			return value.Text()
		case event.KindArray:
			if text, ok := journalBytes(value); ok && r.has(keyJournalTime) {
				r.take(k)
				return text
			}
		}
	}
	if template := stringIn(r.get(keyTemplate)); template != "" {
		message := r.render(template)
		if message == template {
			r.take(keyTemplate)
		}
		return message
	}
	for _, k := range [...]key{keyEvent, keyLog} {
		if text := stringIn(r.get(k)); text != "" {
			r.take(k)
			return strings.TrimRight(text, "\r\n")
		}
	}
	return ""
}

// journalBytes reads the array of bytes that journald writes for a text with
// colours or other unprintable characters.
func journalBytes(array event.Value) (string, bool) {
	var text []byte
	for element := range array.Elements() {
		b, err := strconv.ParseUint(string(element), 10, 8)
		if err != nil {
			return "", false
		}
		text = append(text, byte(b))
	}
	return strings.ToValidUTF8(string(text), "\ufffd"), true
}

// findOrigin fills in who logged the line. Only members that mean just what
// the envelope's key of that name means are taken; the others stay fields too.
func (p *Parser) findOrigin(e *event.Event) {
	r := &p.record
	text := func(k key) string { return nameIn(r.get(k)) }
	nested := func(k key, name string) string {
		if !r.has(k) {
			return ""
		}
		return nameIn(inner(r.get(k), name))
	}
	take := func(k key) string {
		s := text(k)
		if s != "" {
			r.take(k)
		}
		return s
	}
	var program, logger string
	switch {
	case r.has(keyHostname) && r.has(keyPID) && r.has(keyMsg): // pino and bunyan
		program = text(keyName)
	case r.has(keyLevelName): // Python
		logger = text(keyName)
	case r.has(keyTarget) && r.has(keyFields):
		logger = text(keyTarget)
	case r.isMongoDB():
		logger = text(keyC)
	}
	if !p.FixedService {
		e.Service = cmp.Or(take(keyService), text(keyServiceName), nested(keyService, "name"), text(keyCommand), program, e.Service)
	}
	e.Component = cmp.Or(take(keyComponent), text(keyLogger), nested(keyLog, "logger"), logger, e.Component)
	e.Host = cmp.Or(text(keyHostname), text(keyHost), nested(keyHost, "hostname"), nested(keyHost, "name"), e.Host)
	if pid, ok := integerIn(cmp.Or(r.get(keyPID), inner(r.get(keyProcess), "pid"))); ok && pid > 0 {
		e.PID = pid
	}
	e.TraceID, e.SpanID = take(keyTraceID), take(keySpanID)
	if source := r.get(keySource); inner(source, "file") != "" && inner(source, "line") != "" {
		e.Source = source
		r.take(keySource)
	}
}

// stringIn returns the contents of a string, and "" for any other value.
func stringIn(v event.Value) string {
	if v == "" || v[0] != '"' {
		return ""
	}
	return v.Text()
}

// nameIn is stringIn with no space around.
func nameIn(v event.Value) string {
	if v == "" {
		return ""
	}
	return strings.TrimSpace(stringIn(v))
}

// integerIn reads an integer, in quotes or not.
func integerIn(v event.Value) (int, bool) {
	if v == "" {
		return 0, false
	}
	n, err := strconv.Atoi(strings.TrimSuffix(v.Text(), ".0"))
	return n, err == nil
}

// inner returns a member of an object, or the absent value.
func inner(object event.Value, name string) event.Value {
	if object == "" || object[0] != '{' {
		return ""
	}
	value, _ := object.Get(name)
	return value
}
