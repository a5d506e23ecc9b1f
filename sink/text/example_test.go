package text_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/text"
)

func Example() {
	s := text.New(os.Stdout, text.WithUTC())
	err := s.Write(context.Background(), []event.Event{{
		Time: time.Date(2027, 1, 2, 18, 31, 45, 0, time.UTC), Type: event.Error, Service: "shop", Component: "db",
		Message: "query failed",
		Fields:  `{"req":{"id":7},"err":"no such table","query":"SELECT *\nFROM order"}`,
	}})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 2027-01-02 18:31:45 (shop/db) ERROR: query failed req.id=7 err="no such table"
	//     query=
	//     | SELECT *
	//     | FROM order
}

func ExampleEscape() {
	fmt.Println(text.Escape("clear\x1b[2J\nforged"))
	// Output: clear\x1b[2J\nforged
}
