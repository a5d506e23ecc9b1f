// Package route reads routes from the settings file, and runs a durable
// consumer for each route and sink. See docs/routes.md.
package route

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shout/shout/event"
	"github.com/shout/shout/hub/internal/step"
	"github.com/shout/shout/hub/internal/strict"
	"github.com/shout/shout/internal/query"
	"github.com/shout/shout/sink/loopback"
)

// A Route is a checked route of the file. Nothing of it is open or running.
type Route struct {
	name  string
	query *query.Query
	steps []stepPlan
	sinks []sinkPlan
}

type stepPlan struct {
	kind string
	make func() (step.Func, error)
}

type sinkPlan struct {
	kind, id string
	open     Opener
	// source is the same for two plans if the file says the same of their
	// filter, steps and sink.
	source string
}

func (r Route) loops() bool {
	return slices.ContainsFunc(r.sinks, func(s sinkPlan) bool { return s.kind == "loopback" })
}

// matcher returns the route's filter, which leaves out what the route itself has published.
func (r Route) matcher() func(*event.Event) bool {
	if !r.loops() {
		return r.query.Match
	}
	return func(e *event.Event) bool { return r.query.Match(e) && !loopback.Through(e, r.name) }
}

// String describes the route in one line.
func (r Route) String() string {
	var parts, ids []string
	for _, s := range r.steps {
		parts = append(parts, s.kind)
	}
	for _, s := range r.sinks {
		ids = append(ids, s.id)
	}
	parts = append([]string{r.query.Filter().Types.String()}, append(parts, strings.Join(ids, ", "))...)
	return r.name + ": " + strings.Join(parts, " > ")
}

// A name is that of a route, a sink or a pool. Two make a consumer's name.
type name string

func (n *name) UnmarshalText(text []byte) error {
	if *n = name(text); event.Token(string(text)) != string(text) || len(text) > 30 || strings.Contains(string(text), "__") {
		return fmt.Errorf("%.60q is no name: use up to 30 letters, digits, - and single _", text)
	}
	return nil
}

// Read checks the routes of a file, and returns every mistake.
func (k Kinds) Read(nodes []yaml.Node) ([]Route, error) {
	var (
		routes []Route
		errs   []error
	)
	lines := make(map[string]int)
	for i := range nodes {
		r, err := k.readRoute(&nodes[i])
		// Consumers are directories, which on some systems ignore letter case.
		key := strings.ToLower(r.name)
		if line, taken := lines[key]; taken && key != "" {
			errs = append(errs, strict.Errorf(&nodes[i], "the route on line %d has the name %q too", line, r.name))
		}
		lines[key] = nodes[i].Line
		routes, errs = append(routes, r), append(errs, err)
	}
	return routes, errors.Join(errs...)
}

func (k Kinds) readRoute(node *yaml.Node) (Route, error) {
	var given struct {
		Name   name `shout:"required"`
		Filter yaml.Node
		Steps  []yaml.Node
		Sinks  []yaml.Node `shout:"required"`
	}
	errs := []error{strict.Decode(node, &given), nil}
	r := Route{name: string(given.Name)}
	r.query, errs[1] = readFilter(&given.Filter)
	for i := range given.Steps {
		plan, err := k.readStep(&given.Steps[i])
		r.steps, errs = append(r.steps, plan), append(errs, err)
	}
	for i := range given.Sinks {
		plan, err := k.readSink(&given.Sinks[i])
		if err == nil && slices.ContainsFunc(r.sinks, func(s sinkPlan) bool { return strings.EqualFold(s.id, plan.id) }) {
			err = strict.Errorf(&given.Sinks[i], `this route has another sink %q: give one a line such as "id: second", by which its progress is remembered`, plan.id)
		}
		plan.source = strict.Canonical(given.Filter) + strict.Canonical(given.Steps...) + strict.Canonical(given.Sinks[i])
		r.sinks, errs = append(r.sinks, plan), append(errs, err)
	}
	return r, errors.Join(errs...)
}

func readFilter(node *yaml.Node) (*query.Query, error) {
	var spec query.Spec
	if err := strict.Decode(node, &spec); err != nil {
		return nil, err
	}
	q, err := spec.Compile()
	mistake, _ := errors.AsType[*query.Error](err)
	for key, value := range strict.Pairs(node) {
		switch {
		case strict.IsEmpty(value): // it would pass everything
			return nil, strict.Errorf(key, "%q has no value: give one, or remove the key", key.Value)
		case mistake != nil && strings.EqualFold(key.Value, mistake.Part):
			return nil, strict.At(value, err)
		}
	}
	return q, strict.At(node, err)
}

func (k Kinds) readStep(node *yaml.Node) (stepPlan, error) {
	kind, args, err := chooseKind(node, "step", k.Steps, nil)
	if err != nil {
		return stepPlan{}, err
	}
	makeStep, err := k.Steps[kind](args)
	return stepPlan{kind, makeStep}, err
}

func (k Kinds) readSink(node *yaml.Node) (sinkPlan, error) {
	var id name
	kind, args, err := chooseKind(node, "sink", k.Sinks, &id)
	if err != nil {
		return sinkPlan{}, err
	}
	if id == "" {
		id = name(kind)
	}
	open, err := k.Sinks[kind](args)
	return sinkPlan{kind: kind, id: string(id), open: open}, err
}

// chooseKind reads a step or a sink: "kind" alone, or "kind: arguments", with an
// id beside it if one is wanted.
func chooseKind[K any](node *yaml.Node, what string, kinds map[string]K, id *name) (kind string, args *yaml.Node, err error) {
	names := slices.Sorted(maps.Keys(kinds))
	if node.Kind != yaml.MappingNode {
		kind, err = strict.Choose(node, what, names)
		return kind, &yaml.Node{Line: node.Line}, err
	}
	for key, value := range strict.Pairs(node) {
		switch {
		case id != nil && strings.EqualFold(key.Value, "id"):
			err = strict.Decode(value, id)
		case args != nil:
			err = strict.Errorf(key, `%q stands beside the %s %q: indent it if it is an argument, or start it with "- " if it is another %[2]s`, key.Value, what, kind)
		default:
			args = value
			kind, err = strict.Choose(key, what, names)
		}
		if err != nil {
			return "", nil, err
		}
	}
	if args == nil {
		err = strict.Errorf(node, "name a %s: %s", what, strings.Join(names, ", "))
	}
	return kind, args, err
}
