package logline

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/shout/shout/event"
)

var facilities = [...]string{
	"kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp",
	"ntp", "audit", "alert", "clock", "local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7",
}

// A syslogLine is the parts of a syslog message. Any may be missing.
type syslogLine struct {
	time                         time.Time
	host, program, process, kind string
	data                         []event.Member
	message                      string
}

// parseSyslog leaves e alone if text is not syslog.
func (p *Parser) parseSyslog(text string, e *event.Event) bool {
	priority, rest, hasPriority := cutPriority(text)
	var (
		line syslogLine
		ok   bool
	)
	if header, isVersion1 := strings.CutPrefix(rest, "1 "); hasPriority && isVersion1 {
		line, ok = p.parseRFC5424(header)
	} else {
		line, ok = p.parseRFC3164(rest, hasPriority)
	}
	if !ok && !hasPriority {
		return false
	}
	if !ok { // as systemd's services write it
		line = syslogLine{message: rest}
	}

	if !line.time.IsZero() {
		e.Time = line.time
	}
	if hasPriority {
		e.Level, _ = syslogLevel(priority % 8)
		e.Type = event.TypeOf(e.Level)
	}
	e.Host = cmp.Or(line.host, e.Host)
	if !p.FixedService {
		e.Service = cmp.Or(line.program, e.Service)
	}
	pid, err := strconv.Atoi(line.process)
	if err == nil && pid > 0 {
		e.PID, line.process = pid, ""
	} else if ok {
		e.PID = 0 // the default is the process that passed the line on
	}

	// Programs send their JSON lines through syslog too.
	r := &p.record
	_, isJSON := r.readJSON(strings.TrimSpace(strings.TrimPrefix(line.message, "@cee:")))
	add := func(name, value string) {
		if value != "" {
			r.members = append(r.members, member{Member: event.Member{Key: name, Value: event.String(value)}})
		}
	}
	if hasPriority && (ok || priority >= 8) {
		add("facility", facilities[priority/8])
	}
	if p.FixedService {
		add("program", line.program)
	}
	add("procid", line.process)
	add("msgid", line.kind)
	for _, element := range line.data {
		r.members = append(r.members, member{Member: element})
	}
	r.mayRepeat = isJSON || len(line.data) > 0
	if isJSON {
		p.interpret(e)
	} else {
		e.Message, e.Fields = line.message, r.fields()
	}
	return true
}

// cutPriority cuts the "<34>" off a line.
func cutPriority(text string) (priority int, rest string, ok bool) {
	end := strings.IndexByte(text[:min(len(text), len("<191>"))], '>')
	if end < 0 || text[0] != '<' {
		return 0, text, false
	}
	n, err := strconv.ParseUint(text[1:end], 10, 8)
	if err != nil || int(n) >= 8*len(facilities) {
		return 0, text, false
	}
	return int(n), text[end+1:], true
}

// parseRFC5424 reads what follows the version.
func (p *Parser) parseRFC5424(rest string) (line syslogLine, ok bool) {
	var stamp string
	for _, part := range []*string{&stamp, &line.host, &line.program, &line.process, &line.kind} {
		if *part, rest, ok = strings.Cut(rest, " "); !ok {
			return line, false
		}
		if *part == "-" {
			*part = ""
		}
	}
	if line.time, ok = parseTime(stamp, p.location()); !ok && stamp != "" {
		return line, false
	}
	if rest == "-" || strings.HasPrefix(rest, "- ") {
		rest = rest[1:]
	}
	for strings.HasPrefix(rest, "[") {
		element, after, ok := cutElement(rest)
		if !ok {
			break // it stays in the message
		}
		line.data, rest = append(line.data, element), after
	}
	line.message = strings.TrimPrefix(strings.TrimPrefix(rest, " "), byteOrderMark)
	return line, true
}

var parameterEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\]`, `]`)

// cutElement cuts one element of structured data, [id name="value" ...], off
// s. A name that it has several times gets an array.
func cutElement(s string) (element event.Member, rest string, ok bool) {
	end := strings.IndexAny(s, " ]")
	if end < 2 {
		return element, s, false
	}
	var names []string
	values := make(map[string][]string)
	for rest = s[end:]; !strings.HasPrefix(rest, "]"); {
		name, text, found := strings.Cut(strings.TrimLeft(rest, " "), `="`)
		i := 0
		for ; i < len(text) && text[i] != '"'; i++ {
			if text[i] == '\\' {
				i++
			}
		}
		if !found || i >= len(text) || strings.ContainsAny(name, " ]") {
			return element, s, false
		}
		if values[name] == nil {
			names = append(names, name)
		}
		values[name] = append(values[name], string(event.String(parameterEscapes.Replace(text[:i]))))
		rest = text[i+1:]
	}
	parameters := make([]event.Member, len(names))
	for i, name := range names {
		value := strings.Join(values[name], ",")
		if len(values[name]) > 1 {
			value = "[" + value + "]"
		}
		parameters[i] = event.Member{Key: name, Value: event.Value(value)}
	}
	return event.Member{Key: s[1:end], Value: event.Object(parameters...)}, rest[1:], true
}

// parseRFC3164 reads "time host program[pid]: message". Without a priority
// before it, the line must have all of that to be told from other text.
func (p *Parser) parseRFC3164(text string, hasPriority bool) (line syslogLine, ok bool) {
	var (
		rest        string
		distinctive bool
	)
	if line.time, rest, distinctive, ok = p.cutSyslogTime(text); !ok {
		return line, false
	}
	word, after, _ := strings.Cut(rest, " ")
	if !strings.HasSuffix(word, ":") { // local senders leave the host out
		line.host, rest = word, after
		word, after, _ = strings.Cut(rest, " ")
	}
	tag, hasTag := strings.CutSuffix(word, ":")
	if hasTag {
		line.program, line.process, _ = strings.Cut(strings.TrimSuffix(tag, "]"), "[")
		rest = after
	}
	line.message = rest
	if hasPriority {
		return line, true
	}
	_, hostIsLevel := namedLevel(line.host)
	return line, hasTag && line.host != "" && !hostIsLevel && (distinctive || line.process != "" || tag == "kernel")
}

// cutSyslogTime also reports whether the time is in a form that few but syslog
// daemons write.
func (p *Parser) cutSyslogTime(text string) (t time.Time, rest string, distinctive, ok bool) {
	const shortest = len("Jan 2 15:04:05")
	switch {
	case len(text) <= shortest:
	case text[4] == '-' && text[10] == 'T':
		stamp, rest, _ := strings.Cut(text, " ")
		t, ok = parseTime(stamp, p.location())
		return t, rest, len(stamp) == len("2006-01-02T15:04:05.000000-07:00"), ok
	case text[3] == ' ' && (text[8] == ':' || text[9] == ':'):
		end := shortest + strings.IndexByte(text[shortest:], ' ')
		if t, err := time.Parse(time.Stamp, text[:end]); err == nil {
			return inLatestYear(t, time.Now(), p.location()), strings.TrimPrefix(text[end:], " "), true, true
		}
	}
	return time.Time{}, "", false, false
}
