// Package debugroutes takes off http.DefaultServeMux the routes that importing
// nats-server puts there. They would publish a program's command line and heap.
package debugroutes

import (
	"maps"
	"net/http"
	_ "net/http/pprof" // so that this package is initialised right after it
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/shout/shout/internal/debugroutes/aside"
)

var removed = make(aside.Routes)

func init() {
	if aside.Early == nil {
		return
	}
	routes := aside.Find(http.DefaultServeMux)
	maps.Copy(routes, aside.Early)
	*http.DefaultServeMux = http.ServeMux{}
	for pattern, handler := range routes {
		if _, isEarly := aside.Early[pattern]; isDebug(pattern) && (!isEarly || strings.HasSuffix(pattern, "/vars")) {
			removed[pattern] = handler
		} else {
			http.Handle(pattern, handler)
		}
	}
	if keep, _ := strconv.ParseBool(os.Getenv("SHOUT_DEBUG_ROUTES")); keep {
		Restore()
	}
}

func isDebug(pattern string) bool {
	switch strings.TrimPrefix(pattern, "GET ") {
	case "/debug/vars", "/debug/pprof/", "/debug/pprof/cmdline", "/debug/pprof/profile",
		"/debug/pprof/symbol", "/debug/pprof/trace":
		return true
	}
	return false
}

// Restore registers the routes again, except any that conflicts with one of
// the program's.
var Restore = sync.OnceFunc(func() {
	for pattern, handler := range removed {
		func() {
			defer func() { _ = recover() }()
			http.Handle(pattern, handler)
		}()
	}
})
