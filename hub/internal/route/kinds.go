package route

import (
	"io"

	"github.com/nats-io/nats.go"
	"go.yaml.in/yaml/v3"

	"github.com/shout/shout/hub/internal/step"
	"github.com/shout/shout/hub/internal/strict"
	"github.com/shout/shout/sink"
)

// Kinds are the steps and sinks that a file may name.
type Kinds struct {
	Steps map[string]StepKind
	Sinks map[string]SinkKind
}

// A StepKind checks a step's arguments, and returns a way to make such steps.
type StepKind func(args *yaml.Node) (func() (step.Func, error), error)

// A SinkKind checks a sink's arguments, and returns a way to open it.
type SinkKind func(args *yaml.Node) (Opener, error)

// An Opener opens a sink, which is closed after use if it is an [io.Closer].
type Opener func(Env) (sink.Sink, error)

// Env is what a sink may use of the hub.
type Env struct {
	Route   string
	Conn    *nats.Conn
	Prefix  string
	Pools   *Pools
	OnError func(error) // for failures that Write does not return
}

// BuiltIn returns shout's own kinds, in maps that the caller may add to.
func BuiltIn() Kinds {
	return Kinds{
		Steps: map[string]StepKind{
			"set":        StepOf(step.Set),
			"default":    StepOf(step.Default),
			"rename":     StepOf(step.Rename),
			"keep":       StepOf(step.Keep),
			"drop":       StepOf(step.Drop),
			"require":    StepOf(step.Require),
			"truncate":   StepOf(step.Truncate),
			"redact":     StepOf(step.Redact),
			"sample":     StepOf(step.Sample),
			"rate_limit": StepOf(step.RateLimit),
		},
		Sinks: map[string]SinkKind{
			"text":     SinkOf(openText),
			"file":     tried(SinkOf(openFile)),
			"socket":   tried(SinkOf(openSocket)),
			"otlp":     tried(SinkOf(openOTLP)),
			"webhook":  tried(SinkOf(openWebhook)),
			"command":  tried(SinkOf(openCommand)),
			"loopback": SinkOf(openLoopback),
			"memory":   SinkOf(openMemory),
		},
	}
}

// StepOf returns the kind whose arguments are an A. It checks them by making a step.
func StepOf[A any](makeStep func(A) (step.Func, error)) StepKind {
	return func(node *yaml.Node) (func() (step.Func, error), error) {
		var args A
		if err := strict.Decode(node, &args); err != nil {
			return nil, err
		}
		_, err := makeStep(args)
		return func() (step.Func, error) { return makeStep(args) }, strict.At(node, err)
	}
}

// SinkOf returns the kind whose arguments are an A.
func SinkOf[A any](open func(A, Env) (sink.Sink, error)) SinkKind {
	return func(node *yaml.Node) (Opener, error) {
		var args A
		err := strict.Decode(node, &args)
		return func(env Env) (sink.Sink, error) { return open(args, env) }, err
	}
}

// tried makes a kind also check its arguments by opening a sink, for those that
// touch no file or network before their first Write.
func tried(kind SinkKind) SinkKind {
	return func(node *yaml.Node) (Opener, error) {
		open, err := kind(node)
		if err != nil {
			return nil, err
		}
		s, err := open(Env{OnError: func(error) {}})
		if err != nil {
			return nil, strict.At(node, err)
		}
		return open, closeSink(s)
	}
}

func closeSink(s sink.Sink) error {
	if closer, ok := s.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
