package memory_test

import (
	"context"
	"fmt"
	"log"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/memory"
)

func Example() {
	pool := memory.New(memory.WithMaxEvents(2))
	events := []event.Event{{Message: "one"}, {Message: "two"}, {Message: "three"}}
	if err := pool.Write(context.Background(), events); err != nil {
		log.Fatal(err)
	}
	for _, e := range pool.Events() {
		fmt.Println(e.Message)
	}
	// Output:
	// two
	// three
}
