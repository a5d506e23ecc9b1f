// Package web is the hub's live page, and the HTTP and WebSocket API behind
// it. Both are described in docs/web.md.
package web

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

//go:embed static
var static embed.FS

// A Config says where a [Handler] gets its data, and who may see it.
type Config struct {
	Conn   *nats.Conn // may be reconnecting; the Handler does not close it
	Prefix string
	Token  string // what every request for data must bear
	// Hosts are the names by which browsers reach the hub, besides localhost,
	// this machine's name and IP addresses.
	Hosts []string
	// TailArgs go in front of the filters in the shout-tail command that the
	// page offers. They must hold no secret.
	TailArgs []string
}

// A Handler serves the page at /, its files under /static/ and its API under /api/.
type Handler struct {
	config Config
	names  []string // those allowed in Host
	mux    *http.ServeMux

	programs *programs
	jobs     *jobs
	counts   countCache
	feeds    slots
	scans    slots

	ctx      context.Context // ends at Close
	stop     context.CancelFunc
	requests sync.RWMutex // each request to the API holds it for reading
}

// Limits on what all clients together can ask of the hub at once.
const (
	maxFeeds = 256
	maxScans = 32
)

// New returns a Handler, which starts to note who is there. Close it before its connection.
func New(config Config) (*Handler, error) {
	if config.Token == "" {
		return nil, errors.New("the web page needs a token")
	}
	h := &Handler{
		config: config, names: append([]string{"localhost"}, config.Hosts...), mux: http.NewServeMux(),
		jobs: newJobs(config), counts: newCountCache(), feeds: make(slots, maxFeeds), scans: make(slots, maxScans),
	}
	if name, err := os.Hostname(); err == nil {
		h.names = append(h.names, name)
	}
	h.ctx, h.stop = context.WithCancel(context.Background())
	var err error
	if h.programs, err = watchPrograms(h.ctx, config); err != nil {
		h.stop()
		return nil, fmt.Errorf("listening for programs: %w", err)
	}

	h.mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, static, "static/index.html") })
	h.mux.Handle("GET /static/", http.FileServerFS(static))
	h.route("GET /api/query", h.serveQuery)
	h.route("GET /api/feed", h.feeds.limit(h.serveFeed))
	h.route("GET /api/events", h.scans.limit(h.serveEvents))
	h.route("GET /api/histogram", h.scans.limit(h.serveHistogram))
	h.route("GET /api/programs", h.programs.serveList)
	h.route("PUT /api/programs/{run}/debug", h.programs.serveDebug)
	h.route("DELETE /api/programs/{run}/debug", h.programs.serveDebug)
	h.route("GET /api/jobs", h.jobs.serveList)
	return h, nil
}

// Link returns the address that opens the page at base with a token. The token
// is in the fragment, which a browser sends to no server.
func Link(base, token string) string {
	return strings.TrimSuffix(base, "/") + "/#token=" + url.QueryEscape(token)
}

// Guard makes next refuse a foreign Host or Origin, as h does.
func (h *Handler) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := h.admit(r); err != nil {
			writeError(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
	h.Guard(h.mux).ServeHTTP(w, r)
}

// Close ends the feeds and searches under way, and waits for them.
func (h *Handler) Close() error {
	h.stop()
	h.requests.Lock()
	defer h.requests.Unlock()
	return h.jobs.close()
}

// An endpoint answers a request, or returns why not before it has written anything.
type endpoint func(http.ResponseWriter, *http.Request) error

// route serves an endpoint to those who have the token, until Close.
func (h *Handler) route(pattern string, serve endpoint) {
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		h.requests.RLock()
		defer h.requests.RUnlock()
		var err error
		switch {
		case !h.hasToken(r):
			w.Header().Set("WWW-Authenticate", "Bearer")
			err = refuse(http.StatusUnauthorized, errors.New("this needs the hub's token, as in 'Authorization: Bearer TOKEN'"))
		case h.ctx.Err() != nil:
			err = errStopping
		default:
			err = h.untilClose(serve, w, r)
		}
		if err != nil {
			writeError(w, err)
		}
	})
}

// untilClose calls serve, and at Close ends its context and any write that a client holds up.
func (h *Handler) untilClose(serve endpoint, w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	interrupted := make(chan struct{})
	stop := context.AfterFunc(h.ctx, func() {
		defer close(interrupted)
		cancel()
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now())
	})
	defer func() {
		if !stop() {
			<-interrupted // w must not be used once the request is over
		}
	}()
	return serve(w, r.WithContext(ctx))
}

var errStopping = errors.New("the hub is stopping")

// slots bounds how many requests are served at once.
type slots chan struct{}

func (s slots) limit(serve endpoint) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		select {
		case s <- struct{}{}:
			defer func() { <-s }()
			return serve(w, r)
		default:
			return refuse(http.StatusTooManyRequests, fmt.Errorf("the hub is already serving %d such requests", cap(s)))
		}
	}
}
