package job

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shout/shout/event"
)

// formatVersion is the version of tickets and outcomes.
const formatVersion = 1

// What is stored of a failure is cut to these sizes. Escaping can make them six
// times as long, and headroom leaves space for that in a message.
const (
	maxMessage = 1 << 10
	maxStack   = 4 << 10
	headroom   = 32 << 10
)

var errForeign = errors.New("the message was not made by Enqueue")

// A ticket is a job as the queue holds it: a line of JSON, then the payload.
type ticket struct {
	id       string
	failures int       // attempts that have failed
	due      time.Time // when the next attempt may begin, if not at once
	expires  time.Time // zero for never
	failure            // the last one, if the job is kept for inspection
	payload  []byte
}

func (t *ticket) encode() []byte {
	b := appendHead(make([]byte, 0, 64+len(t.payload)), t.id)
	b = appendInt(b, "failures", int64(t.failures))
	b = appendInt(b, "due", milliseconds(t.due))
	b = appendInt(b, "expires", milliseconds(t.expires))
	return append(append(t.appendMembers(b), "}\n"...), t.payload...)
}

func decodeTicket(data []byte) (t ticket, err error) {
	head, payload, _ := bytes.Cut(data, []byte("\n"))
	t.payload = payload
	var version int64
	for key, value := range event.Value(head).Members() {
		switch key {
		case "version":
			version = integer(value)
		case "id":
			t.id = value.Text()
		case "failures":
			t.failures = int(min(max(integer(value), 0), 1<<30))
		case "due":
			t.due = time.UnixMilli(integer(value))
		case "expires":
			t.expires = time.UnixMilli(integer(value))
		default:
			t.set(key, value)
		}
	}
	if _, err := parseID(t.id); err != nil {
		return ticket{}, errForeign
	}
	if version != formatVersion {
		return t, fmt.Errorf("the job has format version %d, and this program reads %d", version, formatVersion)
	}
	return t, nil
}

// An outcome is how a job ended. It is stored as a line of JSON.
type outcome struct {
	id      string
	kind    Kind // Finished, Failed or Expired
	attempt int
	took    time.Duration
	result  []byte // compact JSON
	failure
}

func (o *outcome) appendLine(b []byte) []byte {
	b = appendText(appendHead(b, o.id), "kind", string(o.kind))
	b = appendInt(b, "attempt", int64(o.attempt))
	b = appendInt(b, "took", int64(o.took))
	if o.result != nil {
		b = append(append(b, `,"result":`...), o.result...)
	}
	return append(o.appendMembers(b), "}\n"...)
}

// outcomeID returns the id in an outcome's line without reading the rest.
func outcomeID(line string) string {
	id, _ := event.Value(line).Get("id")
	return id.Text()
}

func decodeOutcome(line string) (o outcome, err error) {
	// The result comes last, and is cut out whole: it may nest deeper than an event can.
	line, result, hasResult := strings.Cut(strings.TrimSuffix(line, "}\n"), `,"result":`)
	if hasResult {
		o.result = []byte(result)
	}
	var version int64
	for key, value := range event.Value(line + "}").Members() {
		switch key {
		case "version":
			version = integer(value)
		case "id":
			o.id = value.Text()
		case "kind":
			o.kind = Kind(value.Text())
		case "attempt":
			o.attempt = int(integer(value))
		case "took":
			o.took = time.Duration(integer(value))
		default:
			o.set(key, value)
		}
	}
	if version != formatVersion {
		return o, fmt.Errorf("job: the outcome of %s has format version %d, and this program reads %d", o.id, version, formatVersion)
	}
	return o, nil
}

func (f failure) appendMembers(b []byte) []byte {
	return appendText(appendText(b, keyError, cut(f.message, maxMessage)), keyStack, cut(f.stack, maxStack))
}

func (f *failure) set(key string, value event.Value) {
	switch key {
	case keyError:
		f.message = value.Text()
	case keyStack:
		f.stack = value.Text()
	}
}

func appendHead(b []byte, id string) []byte {
	return appendText(strconv.AppendInt(append(b, `{"version":`...), formatVersion, 10), "id", id)
}

// appendText appends a member, unless it is blank.
func appendText(b []byte, key, text string) []byte {
	if text == "" {
		return b
	}
	return event.AppendString(appendKey(b, key), text)
}

// appendInt appends a member, unless it is zero.
func appendInt(b []byte, key string, n int64) []byte {
	if n == 0 {
		return b
	}
	return strconv.AppendInt(appendKey(b, key), n, 10)
}

func appendKey(b []byte, key string) []byte {
	return append(append(append(b, `,"`...), key...), `":`...)
}

func integer(v event.Value) int64 {
	n, _ := v.Int()
	return n
}

func milliseconds(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
