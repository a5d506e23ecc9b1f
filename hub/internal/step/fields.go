package step

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shout/shout/event"
	"github.com/shout/shout/hub/internal/strict"
)

// Values are names with a value for each, in the file's order.
type Values []assignment

type assignment struct {
	name  Name
	value event.Value
}

// UnmarshalYAML implements [yaml.Unmarshaler].
func (vs *Values) UnmarshalYAML(node *yaml.Node) error {
	return eachPair(node, "{env: prod}", func(name Name, value *yaml.Node) error {
		a := assignment{name, jsonOf(value)}
		*vs = append(*vs, a)
		return name.set(new(event.Event), a.value)
	})
}

func eachPair(node *yaml.Node, example string, f func(Name, *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("want keys with values, such as %s", example)
	}
	for key, value := range strict.Pairs(node) {
		var name Name
		if err := strict.Decode(key, &name); err != nil {
			return err
		}
		if err := f(name, value); err != nil {
			return strict.At(key, err)
		}
	}
	return nil
}

// jsonOf keeps each scalar as it was written: what JSON cannot spell the same
// way, such as 007 or a date, becomes a string.
func jsonOf(node *yaml.Node) event.Value {
	switch node.Kind {
	case yaml.AliasNode:
		return jsonOf(node.Alias)
	case yaml.MappingNode:
		var members []event.Member
		for key, value := range strict.Pairs(node) {
			members = append(members, event.Member{Key: key.Value, Value: jsonOf(value)})
		}
		return event.Object(members...)
	case yaml.SequenceNode:
		elements := make([]string, len(node.Content))
		for i, item := range node.Content {
			elements[i] = string(jsonOf(item))
		}
		return event.Value("[" + strings.Join(elements, ",") + "]")
	}
	switch tag, literal := node.ShortTag(), event.Value(node.Value); {
	case tag == "!!null":
		return "null"
	case tag == "!!bool" && node.Style&yaml.TaggedStyle == 0:
		return event.Value(strings.ToLower(node.Value))
	case (tag == "!!int" || tag == "!!float") && literal.Kind() == event.KindNumber && literal.Valid():
		return literal
	}
	return event.String(node.Value)
}

var errNoNames = errors.New("name at least one field")

// Set returns a step that gives each name its value.
func Set(values Values) (Func, error) {
	return assign(values, func(Name, *event.Event) bool { return true })
}

// Default is [Set] for only those names that have no value, or null.
func Default(values Values) (Func, error) {
	return assign(values, func(name Name, e *event.Event) bool {
		if name.key != nil {
			return name.key.get(e) == ""
		}
		return isMissing(name.get(e))
	})
}

func isMissing(v event.Value) bool { return v.Kind() <= event.KindNull }

func assign(values Values, applies func(Name, *event.Event) bool) (Func, error) {
	if len(values) == 0 {
		return nil, errNoNames
	}
	return func(e *event.Event) error {
		for _, a := range values {
			if applies(a.name, e) {
				_ = a.name.set(e, a.value) // tried when the file was read
			}
		}
		return nil
	}, nil
}

// Renames are fields with a new name for each.
type Renames []struct{ from, to Name }

// UnmarshalYAML implements [yaml.Unmarshaler].
func (rs *Renames) UnmarshalYAML(node *yaml.Node) error {
	return eachPair(node, "{old: new}", func(from Name, value *yaml.Node) error {
		var to Name
		if err := strict.Decode(value, &to); err != nil {
			return err
		}
		if to.text == "" {
			return fmt.Errorf("%s has no new name", from)
		}
		*rs = append(*rs, struct{ from, to Name }{from, to})
		_, err := fieldPaths([]Name{from})
		return err
	})
}

// Rename returns a step that moves fields, all at once, so that two can swap.
func Rename(renames Renames) (Func, error) {
	if len(renames) == 0 {
		return nil, errNoNames
	}
	moved := make([]event.Value, len(renames))
	return func(e *event.Event) error {
		for i, r := range renames {
			if moved[i] = find(e.Fields, r.from.field); moved[i] != "" {
				e.Fields = replace(e.Fields, r.from.field, "")
			}
		}
		for i, r := range renames {
			if moved[i] == "" {
				continue
			}
			if err := r.to.set(e, moved[i]); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func fieldPaths(names []Name) ([]string, error) {
	if len(names) == 0 {
		return nil, errNoNames
	}
	paths := make([]string, len(names))
	for i, name := range names {
		if paths[i] = name.field; name.field == "" {
			return nil, fmt.Errorf("%s is part of the envelope, and this step takes only fields", name)
		}
	}
	return paths, nil
}

// Keep returns a step that removes every other field.
func Keep(names []Name) (Func, error) {
	paths, err := fieldPaths(names)
	return func(e *event.Event) error {
		e.Fields = only(e.Fields, paths)
		return nil
	}, err
}

// Drop returns a step that removes fields.
func Drop(names []Name) (Func, error) {
	paths, err := fieldPaths(names)
	return func(e *event.Event) error {
		e.Fields = edit(e.Fields, paths, func(event.Value) event.Value { return "" })
		return nil
	}, err
}

// Require returns a step that rejects an event in which a name has no value, or null.
func Require(names []Name) (Func, error) {
	if len(names) == 0 {
		return nil, errNoNames
	}
	return func(e *event.Event) error {
		for _, name := range names {
			if isMissing(name.get(e)) {
				return errors.New(name.text + " is missing")
			}
		}
		return nil
	}, nil
}
