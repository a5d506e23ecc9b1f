package early

import "net/http"

func init() { http.HandleFunc("/{owner}/{repo}/issues", func(http.ResponseWriter, *http.Request) {}) }
