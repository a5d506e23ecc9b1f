package ingest

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"
)

// serveWebSocket reads each message as a body of its own. A browser cannot set
// headers, so the first messages may hold a greeting.
func (s *Server) serveWebSocket(w http.ResponseWriter, r *http.Request, from *sender, config *Config) *problem {
	query := r.URL.Query()
	g := greeting{tokenOf(r), query.Get("service"), query.Get("component"), isOn(query.Get("replies"))}
	if g.token != "" && !config.admits(from, g.token) {
		return errBadToken
	}
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // the origin is checked
	if err != nil {
		s.refuse(from.link.client, problemf(http.StatusBadRequest, "WebSocket handshake: %.200v", err))
		return nil
	}
	defer func() { _ = ws.CloseNow() }()
	ws.SetReadLimit(-1) // lines have a limit, and are not collected
	from.link.forRequests.Store(false)

	message, err := readGreeting(s.ended, ws, &g, from, config)
	st := s.newStream(from, g, func(line []byte) error { return ws.Write(s.ended, websocket.MessageText, line) })
	if !config.admits(from, g.token) {
		s.refuse(st.client, errBadToken)
		st.tell(errBadToken)
		_ = ws.Close(websocket.StatusPolicyViolation, "")
		return nil
	}
	for err == nil {
		if err = st.read(s.ended, message); err == nil {
			_, message, err = ws.Reader(s.ended)
		}
	}
	status := websocket.StatusGoingAway
	if !st.finish(err) {
		status = websocket.StatusTryAgainLater
	}
	_ = ws.Close(status, "") // if the sender has not closed it
	return nil
}

// readGreeting returns the first message that has more than a greeting, from
// where that ends. It gives up at a wrong token, or if none comes in time.
func readGreeting(ctx context.Context, ws *websocket.Conn, g *greeting, from *sender, config *Config) (io.Reader, error) {
	if !config.admits(from, g.token) {
		_ = from.SetReadDeadline(time.Now().Add(greetingWait))
	}
	for {
		_, message, err := ws.Reader(ctx)
		if err != nil {
			return nil, err
		}
		if in := bufio.NewReaderSize(message, maxGreeting); g.readFrom(in, from, config) {
			return in, nil
		}
	}
}
