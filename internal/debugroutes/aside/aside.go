// Package aside clears http.DefaultServeMux just before net/http/pprof
// registers its routes there, since those can conflict with a program's own
// and panic. Package debugroutes puts the program's routes back.
package aside

import (
	_ "expvar" // so that its route is there to check Take by
	"net/http"
	// Go initialises, of the packages that are ready, the first by path. This
	// import makes this one ready last before net/http/pprof.
	_ "net/http/httputil"
	"reflect"
)

// Routes maps patterns to their handlers.
type Routes map[string]http.Handler

// Early holds the routes that were registered before net/http/pprof's. It is
// nil if a Go release has changed the mux so that they cannot be found.
var Early = takeIfUnderstood()

func takeIfUnderstood() Routes {
	found := Find(http.DefaultServeMux)
	if found["GET /debug/vars"] == nil && found["/debug/vars"] == nil {
		return nil
	}
	*http.DefaultServeMux = http.ServeMux{}
	return found
}

// Find returns the routes of a mux that nothing else is using. A mux has no
// way to list or remove them, so it looks through the private fields for
// structs that hold a pattern and a handler.
func Find(mux *http.ServeMux) Routes {
	routes := make(Routes)
	routes.collect(reflect.ValueOf(mux))
	return routes
}

func (r Routes) collect(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		r.collect(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			r.collect(v.Index(i))
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			addressable := reflect.New(value.Type()).Elem()
			addressable.Set(value)
			r.collect(addressable)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			field := reflect.NewAt(v.Field(i).Type(), v.Field(i).Addr().UnsafePointer()).Elem()
			if field.Type() != reflect.TypeFor[http.Handler]() {
				r.collect(field)
			} else if handler, _ := field.Interface().(http.Handler); handler != nil {
				r[patternOf(v)] = handler
			}
		}
	}
}

func patternOf(route reflect.Value) string {
	pattern := reflect.Indirect(route.FieldByName("pattern"))
	if pattern.Kind() == reflect.Struct {
		pattern = pattern.FieldByName("str")
	}
	return pattern.String()
}
