package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/shout/shout/hub"
)

func Example() {
	dir, err := os.MkdirTemp("", "hub")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	h, err := hub.Start(context.Background(), hub.WithDir(dir), hub.WithNATS("127.0.0.1:0"), hub.WithListen("127.0.0.1:0"),
		hub.WithFile("hub.yaml"), hub.WithStep("slower_than", slowerThan), hub.WithSink("csv", openCSV))
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()

	lines := `level=info msg="quick page" took=20ms` + "\n" + `level=warn msg="slow page" took=2.5s`
	response, err := http.Post(h.URL()+"/ingest", "text/plain", strings.NewReader(lines))
	if err != nil {
		log.Fatal(err)
	}
	response.Body.Close()
	// Output: ingest,slow page,2.5s
}
