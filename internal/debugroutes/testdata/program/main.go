package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	_ "example.com/early"
	_ "github.com/shout/shout/internal/debugroutes"
	_ "myapp/late"
)

func main() {
	for _, path := range []string{"/a/b/issues", "/a/b/pulls", "/debug/pprof/", "/debug/vars"} {
		w := httptest.NewRecorder()
		http.DefaultServeMux.ServeHTTP(w, httptest.NewRequest("GET", path, nil))
		fmt.Println(path, w.Code)
	}
}
