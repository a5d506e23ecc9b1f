package file_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/file"
)

// A file for each day, compressed, and kept for a month.
func ExampleNew() {
	f, err := file.New("logs/app.log",
		file.WithRotateEvery(24*time.Hour), file.WithCompression(), file.WithMaxAge(30*24*time.Hour))
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	h := shout.NewHandler(shout.WithSink(f))
	defer h.Close()
	slog.New(h).Info("in the file before this call returns")
}

func ExampleNewTree() {
	dir, err := os.MkdirTemp("", "logs")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	tree, err := file.NewTree(dir+"/{service}/{date}.log", file.WithUTC())
	if err != nil {
		log.Fatal(err)
	}
	defer tree.Close()

	at := time.Date(2027, 1, 2, 18, 31, 45, 0, time.UTC)
	events := []event.Event{{Time: at, Service: "shop"}, {Time: at, Service: "../etc"}}
	if err := tree.Write(context.Background(), events); err != nil {
		log.Fatal(err)
	}
	fmt.Println(fs.Glob(os.DirFS(dir), "*/*"))
	// Output: [___etc/2027-01-02.log shop/2027-01-02.log] <nil>
}
