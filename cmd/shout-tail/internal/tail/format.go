package tail

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/template"

	"github.com/shout/shout/event"
)

// A Format is text, JSON lines or a template. The zero value is text.
type Format struct {
	json     bool
	template *template.Template
}

// Set reads "text", "json", or a Go template for a [view] of each event.
func (f *Format) Set(format string) error {
	switch word := strings.ToLower(format); {
	case word == "text", word == "json":
		*f = Format{json: word == "json"}
		return nil
	case !strings.Contains(format, "{{"):
		return errors.New("use text, json, or a template such as '{{.Service}} {{.Message}}'")
	}
	t, err := template.New("format").Parse(strings.TrimSuffix(strings.ReplaceAll(format, `\t`, "\t"), `\n`))
	if err != nil {
		return err
	}
	// Other failures depend on the event, as when a blank message is sliced.
	if err := t.Execute(io.Discard, &view{event: new(event.Event)}); err != nil && strings.Contains(err.Error(), "can't evaluate field") {
		return fmt.Errorf(`%w; use .Time .Type .Level .Service .Component .Host .PID .Run .Seq .Message .Source .TraceID .SpanID .Fields or .Field "name"`, err)
	}
	*f = Format{template: t}
	return nil
}
