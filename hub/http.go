package hub

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"strings"

	"github.com/shout/shout/event"
	"github.com/shout/shout/hub/internal/metrics"
	"github.com/shout/shout/hub/internal/web"
	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/internal/hubdir"
	"github.com/shout/shout/internal/ingest"
	"github.com/shout/shout/sink/text"
)

// openSocket opens the socket for this user's commands, which needs no token.
// Its requests wait until the hub has started.
func (h *Hub) openSocket() error {
	socket, err := h.dir.Listen()
	if err != nil {
		return fmt.Errorf("cannot open the hub's socket: %w", err)
	}
	api, tunnel := h.api(), hubdir.Tunnel(func(address string) (net.Conn, error) {
		if h.broker == nil {
			return nil, errors.New("this hub runs no NATS server")
		}
		return h.broker.ConnFor(address)
	})
	server := &http.Server{
		ErrorLog: slog.NewLogLogger(h.log.Handler(), slog.LevelWarn),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-r.Context().Done():
			case <-h.ready:
				if r.Method == http.MethodConnect {
					tunnel.ServeHTTP(w, r)
				} else {
					api.ServeHTTP(w, r)
				}
			}
		}),
	}
	go func() { _ = server.Serve(socket) }() // it ends with Close
	h.atClose(func(context.Context) error { return server.Close() })
	return nil
}

// startServers opens the port for logs, the page and the API.
func (h *Hub) startServers(context.Context) error {
	h.publisher = ingest.NewPublisher(h.nc, ingest.PublisherOptions{
		Prefix: h.bus.Prefix, NeedStream: true,
		OnTrouble: func(err error) {
			if h.storeError.Store(&err); err != nil {
				h.log.Warn("cannot store events: senders are made to wait", "error", err)
			} else {
				h.log.Info("storing events again")
			}
		},
	})
	h.atClose(h.publisher.Close)

	tailArgs := []string{"-url", h.NATSURL()}
	if h.bus.Prefix != event.DefaultPrefix {
		tailArgs = append(tailArgs, "-prefix", h.bus.Prefix)
	}
	page, err := web.New(web.Config{
		Conn: h.nc, Prefix: h.bus.Prefix, Token: h.readToken, Hosts: h.settings.Load().Hosts, TailArgs: tailArgs,
	})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	h.ingest = ingest.NewServer(h.publisher, mux, h.log, h.ingestConfig())
	h.monitor = startMonitor(h.measure)
	h.atClose(func(ctx context.Context) error {
		defer h.monitor.stop()
		return errors.Join(page.Close(), h.ingest.Shutdown(ctx))
	})

	counts := metrics.Handler(h.monitor.latest)
	if !h.anonymous {
		counts = h.behindToken(counts)
	}
	api := h.behindToken(h.api())
	mux.Handle("/", page)
	mux.Handle("/hub/", page.Guard(api))
	mux.Handle("/debug/", api)
	mux.Handle("GET /metrics", counts)
	mux.HandleFunc("GET /healthz", h.serveHealth)
	go func() { _ = h.ingest.Serve(h.listener) }() // it ends with Shutdown
	return nil
}

func (h *Hub) ingestConfig() ingest.Config {
	config := ingest.Config{Settings: h.settings.Load().Ingest, TLS: h.tlsConfig()}
	if !h.anonymous {
		config.Tokens = []string{h.writeToken, h.readToken}
	}
	return config
}

// behindToken takes the token as a bearer's, or as the password of any user,
// which is how "go tool pprof" can send one.
func (h *Hub) behindToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, token, _ := r.BasicAuth()
		if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			token = strings.TrimSpace(rest)
		}
		if subtle.ConstantTimeCompare([]byte(token), []byte(h.readToken)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this needs the hub's token, as in 'Authorization: Bearer TOKEN'", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}

// api returns the endpoints that are only for those who may read.
func (h *Hub) api() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+admin.StatusPath, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(h.monitor.fresh(r.Context())) // it fails if the client has gone
	})
	mux.HandleFunc("POST "+admin.ReloadPath, func(w http.ResponseWriter, _ *http.Request) {
		if err := h.Reload(); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		fmt.Fprintln(w, "reloaded", cmp.Or(h.config.file, "(the hub has no settings file)"))
	})
	mux.HandleFunc("GET "+admin.LinkPath, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, h.Link()) })
	mux.HandleFunc("GET "+admin.PoolsPath+"{name}", h.servePool)
	mux.HandleFunc("DELETE "+admin.PoolsPath+"{name}", h.servePool)
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}

func (h *Hub) servePool(w http.ResponseWriter, r *http.Request) {
	events, exists := h.routes.Pool(r.PathValue("name"), r.Method == http.MethodDelete)
	if !exists {
		http.Error(w, "there is no such pool: the hub has "+strings.Join(h.routes.PoolNames(), ", "), http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	_ = text.New(w, text.WithJSON()).Write(r.Context(), events) // it fails if the client has gone
}

// serveHealth keeps the cause to itself, since it asks for no token.
func (h *Hub) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if !h.nc.IsConnected() || h.monitor.latest().Problem != "" {
		http.Error(w, "cannot store events: see shout status", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
