package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/expr-lang/expr/file"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/query"
)

// writePatience is how long a client may read nothing before it is cut off.
const writePatience = time.Minute

// A problem is an error as the API tells it.
type problem struct {
	status    int
	Message   string `json:"message"`
	Parameter string `json:"parameter,omitempty"`
	Position  *int   `json:"position,omitempty"` // in characters, from 0
}

func (p *problem) Error() string { return p.Message }

func refuse(status int, err error) error { return &problem{status: status, Message: err.Error()} }

// problemOf takes any error that is not the client's fault for the bus's.
func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	mistake, ok := errors.AsType[*query.Error](err)
	if !ok {
		return &problem{status: http.StatusServiceUnavailable, Message: err.Error()}
	}
	p := &problem{status: http.StatusBadRequest, Message: mistake.Error(), Parameter: mistake.Part}
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		p.Message, p.Position = mistake.Part+": "+syntax.Message, &syntax.From
	}
	return p
}

func writeError(w http.ResponseWriter, err error) {
	p := problemOf(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(p.status)
	_, _ = w.Write(appendRecord(nil, "error", p))
}

func writeJSON(w http.ResponseWriter, answer any) error {
	body, err := json.Marshal(answer)
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(append(body, '\n'))
	}
	return err
}

// appendRecord appends a record: a line with an object whose one key tells its kind.
func appendRecord(b []byte, kind string, value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		return appendRecord(b, "error", problemOf(err))
	}
	return append(append(append(b, `{"`+kind+`":`...), text...), "}\n"...)
}

func appendEvent(b []byte, e *event.Event) []byte {
	return append(e.AppendJSON(append(b, `{"event":`...)), "}\n"...)
}

// A recordStream is an answer that is sent as it is found.
type recordStream struct {
	ctx     context.Context
	w       http.ResponseWriter
	started bool
}

func (s *recordStream) send(records []byte) error {
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(writePatience))
	if err := s.ctx.Err(); err != nil { // the deadline above may have replaced that of Close
		return err
	}
	if !s.started {
		s.w.Header().Set("Content-Type", "application/x-ndjson")
		s.started = true
	}
	if _, err := s.w.Write(records); err != nil {
		return err
	}
	return control.Flush()
}

// fail ends the stream with the record of err. It returns err instead if
// nothing has been sent, so that the status can tell.
func (s *recordStream) fail(err error) error {
	if !s.started {
		return err
	}
	_ = s.send(appendRecord(nil, "error", problemOf(err)))
	return nil
}

// finish ends the stream with its last records.
func (s *recordStream) finish(records []byte, e end) error {
	if err := s.send(appendRecord(records, "end", e)); err != nil {
		return s.fail(err)
	}
	return nil
}
