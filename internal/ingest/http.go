package ingest

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/shout/shout/internal/unpack"
)

const (
	// storeWait is how long a request waits for a bus that makes no progress.
	storeWait = 10 * time.Second
	// bodyWait is how long a request's body may pause.
	bodyWait = 2 * time.Minute
	// maxBacklog is the wait for the rate limit at which new requests are refused.
	maxBacklog = 10 * time.Second
)

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	from, config := r.Context().Value(senderKey{}).(*sender), s.config.Load()
	r.TLS = from.tls
	p := from.refusal(config)
	switch {
	case p != nil:
		w.Header().Set("Connection", "close")
	case strings.TrimSuffix(r.URL.Path, "/") == "/ingest":
		p = s.serveIngest(w, r, from, config)
	default:
		s.others.ServeHTTP(w, r)
	}
	if p != nil {
		s.refuse(from.link.client, p)
		answer(w, config.Settings.Tell, p, reply{})
	}
}

// serveIngest returns a problem, and writes nothing, if it refuses the request.
func (s *Server) serveIngest(w http.ResponseWriter, r *http.Request, from *sender, config *Config) *problem {
	w.Header().Set("Vary", "Origin")
	if origin, fromPage := r.Header["Origin"]; fromPage {
		if !config.Settings.allowsOrigin(origin[0]) {
			return problemf(http.StatusForbidden, "the origin %.200q is not listed (origins)", origin[0])
		}
		w.Header().Set("Access-Control-Allow-Origin", origin[0])
	}
	switch {
	case r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		return s.serveWebSocket(w, r, from, config)
	case r.Method == http.MethodOptions:
		w.Header().Set("Access-Control-Allow-Methods", "POST")
		w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Content-Encoding")
		w.Header().Set("Access-Control-Max-Age", "600")
		w.WriteHeader(http.StatusNoContent)
		return nil
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "POST, OPTIONS")
		return problemf(http.StatusMethodNotAllowed, "/ingest takes POST or a WebSocket, not %.20s", r.Method)
	case !config.admits(from, tokenOf(r)):
		w.Header().Set("WWW-Authenticate", `Basic realm="shout"`)
		return errBadToken
	case r.ContentLength > int64(config.Settings.MaxBody):
		return bodyTooLarge(config)
	case from.link.client.backlog(config.Settings.EventsPerSecond) > maxBacklog:
		return tooFast(config)
	}
	return s.servePost(w, r, from, config)
}

func bodyTooLarge(c *Config) *problem {
	return problemf(http.StatusRequestEntityTooLarge, "the body has more than %d bytes (max_body)", c.Settings.MaxBody)
}

// tokenOf returns the bearer token, or else the password.
func tokenOf(r *http.Request) string {
	_, password, _ := r.BasicAuth()
	return cmp.Or(bearer(r.Header.Get("Authorization")), password)
}

func bearer(authorization string) string {
	if scheme, token, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func (s *Server) servePost(w http.ResponseWriter, r *http.Request, from *sender, config *Config) *problem {
	body, p := openBody(w, r)
	if p != nil {
		return p
	}
	query := r.URL.Query()
	in := s.newIntake(from.link.client, query.Get("service"), query.Get("component"))
	in.patience = storeWait
	// A sender that does not wait for the answer still wants its lines stored.
	err := in.read(s.ended, http.MaxBytesReader(w, io.NopCloser(body), int64(config.Settings.MaxBody)))
	p, failed := errors.AsType[*problem](err)
	if !failed {
		p, failed = errors.AsType[*problem](in.confirm(s.ended))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); !failed && tooLarge {
		p = bodyTooLarge(config)
	} else if !failed && err != nil {
		p = problemf(http.StatusBadRequest, "cannot read the body: %v", err)
	}
	if p != nil {
		s.complain(in.client, p)
	} else if in.cut > 0 {
		p = in.tooLong()
	}
	answer(w, config.Settings.Tell, p, reply{Stored: &in.stored, Limited: in.limited})
	return nil
}

func openBody(w http.ResponseWriter, r *http.Request) (io.Reader, *problem) {
	if strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/") {
		return nil, problemf(http.StatusUnsupportedMediaType, "send the lines as the body itself, not in a form")
	}
	body := bufio.NewReaderSize(patientBody{r.Body, http.NewResponseController(w)}, 512)
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		// curl --data-binary @app.log.gz names no encoding. Other formats could
		// take too much memory for each connection.
		if format, err := unpack.FormatOf(body); err != nil {
			return nil, problemf(http.StatusBadRequest, "cannot read the body: %v", err)
		} else if format == unpack.Plain {
			return body, nil
		} else if format != unpack.Gzip {
			return nil, problemf(http.StatusUnsupportedMediaType, "the body is packed with %s: use gzip or none", format)
		}
	case "gzip", "x-gzip":
	default:
		return nil, problemf(http.StatusUnsupportedMediaType, "unknown Content-Encoding %.40q: use gzip or none", encoding)
	}
	unzipped, err := gzip.NewReader(body)
	if err != nil {
		return nil, problemf(http.StatusBadRequest, "cannot read the body: %v", err)
	}
	return unzipped, nil
}

// A patientBody fails a read that waits for longer than bodyWait.
type patientBody struct {
	io.Reader
	response *http.ResponseController
}

func (b patientBody) Read(p []byte) (int, error) {
	_ = b.response.SetReadDeadline(time.Now().Add(bodyWait))
	return b.Reader.Read(p)
}

// answer ends a request with as much as may be told of p, which is nil if all
// its events are stored.
func answer(w http.ResponseWriter, tell Tell, p *problem, r reply) {
	status := http.StatusOK
	if p != nil {
		status, r.Error = p.told(tell)
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	if r.Limited = r.Limited && tell >= TellLimited; tell == TellNothing || r == (reply{}) {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(r) // a sender that is gone needs no answer
}
