package ingest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// maxNotices bounds what is written to a sender that did not ask for replies,
// and so may never read them.
const maxNotices = 100

// A greeting is what a stream's sender says of itself in lines before its first
// event. They look like the headers of a request.
type greeting struct {
	token, service, component string
	replies                   bool
}

// readFrom takes the greeting's lines off the input, and lifts the sender's
// deadline once it is let in. It reports whether the greeting is over, as it is
// at a wrong token too, or the input has ended first.
func (g *greeting) readFrom(in *bufio.Reader, from *sender, config *Config) (over bool) {
	for line := peekLine(in, notGreeting); len(line) > 0; line = peekLine(in, notGreeting) {
		if !g.read(string(line)) {
			return true
		}
		_, _ = in.Discard(len(line))
		if config.admits(from, g.token) {
			_ = from.SetReadDeadline(time.Time{})
		} else if g.token != "" {
			return true
		}
	}
	return false
}

// read takes in a line, and reports whether it is one of a greeting's.
func (g *greeting) read(line string) bool {
	name, value, _ := strings.Cut(line, ":")
	switch value = strings.TrimSpace(value); strings.ToLower(name) {
	case "authorization":
		g.token = bearer(value)
		return g.token != "" || strings.EqualFold(value, "Bearer") // as from a variable that is not set
	case "shout-service":
		g.service = value
	case "shout-component":
		g.component = value
	case "shout-replies":
		g.replies = isOn(value)
	default:
		return false
	}
	return true
}

func isOn(value string) bool { return strings.EqualFold(value, "on") }

// notGreeting reports whether the start of a line rules out that it is a greeting's.
func notGreeting(start []byte) bool { return start[0]|0x20 != 'a' && start[0]|0x20 != 's' }

// A stream is a connection that carries events for as long as it lasts.
type stream struct {
	*intake
	write    func(line []byte) error
	notices  int
	reported int // the count of stored events that the sender has been told
}

func (s *Server) newStream(from *sender, g greeting, write func([]byte) error) *stream {
	st := &stream{intake: s.newIntake(from.link.client, g.service, g.component), write: write}
	st.notify = st.tell
	if g.replies {
		st.paused = st.acknowledge
	}
	return st
}

func (st *stream) send(r reply) error {
	line, _ := json.Marshal(r) // a reply always has one
	return st.write(append(line, '\n'))
}

// tell passes on as much of a problem as the settings allow.
func (st *stream) tell(p *problem) {
	_, text := p.told(st.server.config.Load().Settings.Tell)
	if text != "" && (st.paused != nil || st.notices < maxNotices) {
		st.notices++
		_ = st.send(reply{Error: text}) // a sender that cannot be told may still have sent lines
	}
}

// acknowledge waits until the stream's events are stored, and says how many are.
func (st *stream) acknowledge(ctx context.Context) error {
	if err := st.confirm(ctx); err != nil {
		return err
	}
	if st.stored > st.reported {
		st.reported = st.stored
		_ = st.send(reply{Stored: &st.stored})
	}
	return nil
}

// finish waits for the last events, after reading has ended with err. It
// reports whether all that was read is stored.
func (st *stream) finish(err error) bool {
	p, failed := errors.AsType[*problem](err)
	if !failed {
		last := st.confirm
		if st.paused != nil {
			last = st.paused
		}
		p, failed = errors.AsType[*problem](last(st.server.ended))
	}
	if failed {
		st.report(p)
	}
	return !failed
}
