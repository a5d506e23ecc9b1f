// Command custom-hub is "shout serve" with a step and a sink of its own.
//
//	go run ./examples/custom-hub -config examples/custom-hub/hub.yaml
//	curl -d 'level=warn msg="slow page" took=2.5s' http://127.0.0.1:4280/ingest
package main

import (
	"context"
	"encoding/csv"
	"errors"
	"os"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/hub"
	"github.com/shout/shout/sink"
)

func main() {
	hub.Main(hub.WithStep("slower_than", slowerThan), hub.WithSink("csv", openCSV))
}

// slowerThan rejects the events whose field "took" is within a limit.
func slowerThan(limit time.Duration) (hub.Step, error) {
	return func(e *event.Event) error {
		field, _ := e.Fields.Get("took")
		took, err := time.ParseDuration(field.Text())
		if err == nil && took <= limit {
			return errors.New("it was quick enough")
		}
		return err
	}, nil
}

type csvArgs struct {
	Columns []string `yaml:"columns" shout:"required"`
}

// openCSV prints the service, the message and some fields of each event.
func openCSV(args csvArgs) (sink.Sink, error) {
	return sink.Func(func(_ context.Context, events []event.Event) error {
		rows := make([][]string, len(events))
		for i, e := range events {
			rows[i] = []string{e.Service, e.Message}
			for _, name := range args.Columns {
				field, _ := e.Fields.Get(name)
				rows[i] = append(rows[i], field.Text())
			}
		}
		return csv.NewWriter(os.Stdout).WriteAll(rows)
	}), nil
}
