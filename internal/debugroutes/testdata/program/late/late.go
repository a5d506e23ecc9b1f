package late

import "net/http"

func init() { http.HandleFunc("/{owner}/{repo}/pulls", func(http.ResponseWriter, *http.Request) {}) }
