package sink_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/file"
	"github.com/shout/shout/sink/text"
)

// Print the warnings and errors of one service, starting with the last ten.
func ExampleSubscribe() {
	nc, err := nats.Connect(os.Getenv("SHOUT_URL"), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	defer nc.Close()

	problems := event.Filter{Types: event.Problems, Services: []string{"shop"}}
	sub, err := sink.Subscribe(nc, text.New(os.Stdout), problems, sink.WithLast(10))
	if err != nil {
		log.Fatal(err)
	}
	<-sub.Done()
	fmt.Println("ended:", sub.Err())
}

// Keep every event in a file, across restarts of this program and of the broker.
func ExampleWithDurable() {
	nc, err := nats.Connect(os.Getenv("SHOUT_URL"), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	defer nc.Close()
	archive, err := file.New("archive.log")
	if err != nil {
		log.Fatal(err)
	}
	defer archive.Close()

	sub, err := sink.Subscribe(nc, archive, event.Filter{Types: event.All}, sink.WithDurable("archive"))
	if err != nil {
		log.Fatal(err)
	}
	<-sub.Done()
}

// Print the newest hundred server errors of the last hour.
func ExampleSearch() {
	nc, err := nats.Connect(os.Getenv("SHOUT_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer nc.Close()

	serverError := func(e *event.Event) bool {
		field, _ := e.Fields.Get("status")
		status, _ := field.Int()
		return status >= 500
	}
	for page, err := range sink.Search(context.Background(), nc, event.Filter{},
		sink.WithSince(time.Now().Add(-time.Hour)), sink.WithMatch(serverError), sink.WithLast(100)) {
		if err != nil {
			log.Fatal(err)
		}
		for _, e := range page.Events {
			fmt.Println(e.Time, e.Service, e.Message)
		}
	}
}
