// Package strict reads YAML into structs, and for each mistake names the line
// and, if a key is unknown, the nearest valid one.
//
// It forgives what has only one meaning: keys in any letter case and with - or
// _, a single value in place of a list, and numbers or booleans in quotes.
package strict

import (
	"cmp"
	"encoding"
	"errors"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shout/shout/internal/query"
)

// Decode stores node in what into points to, and returns all mistakes joined.
// Keys that are missing or have no value keep what into has.
//
// A struct's keys are its yaml tags, or else its field names. The tag
// `shout:"required"` marks a key that must be given, and `shout:"main"` one whose
// value may stand in place of the whole mapping; a comma joins the two. A struct
// with a method Validate() error is then checked by it.
func Decode(node *yaml.Node, into any) error { return decode(node, reflect.ValueOf(into).Elem()) }

func decode(node *yaml.Node, v reflect.Value) error {
	node = resolve(node)
	if IsNull(node) && v.Kind() != reflect.Struct {
		return nil
	}
	switch target := v.Addr().Interface().(type) {
	case *yaml.Node:
		*target = *node
		return nil
	case yaml.Unmarshaler:
		return At(node, target.UnmarshalYAML(node))
	case interface{ UnmarshalYAML(func(any) error) error }:
		return At(node, target.UnmarshalYAML(func(into any) error { return Decode(node, into) }))
	case *time.Duration:
		return scalar(node, func(text string) (err error) {
			*target, err = query.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
			return err
		})
	case encoding.TextUnmarshaler:
		return scalar(node, func(text string) error { return target.UnmarshalText([]byte(text)) })
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return decode(node, v.Elem())
	case reflect.Struct:
		return decodeStruct(node, v)
	case reflect.Slice:
		return decodeList(node, v)
	case reflect.Map:
		return decodeMap(node, v)
	case reflect.Interface:
		return At(node, node.Decode(v.Addr().Interface()))
	}
	return scalar(node, func(text string) error { return setBasic(v, text) })
}

func scalar(node *yaml.Node, set func(string) error) error {
	switch {
	case IsNull(node):
		return nil
	case node.Kind != yaml.ScalarNode:
		return Errorf(node, "want a single value here, not a list or keys")
	}
	return At(node, set(node.Value))
}

func decodeList(node *yaml.Node, v reflect.Value) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	var errs []error
	for i, item := range items {
		if IsNull(item) {
			errs = append(errs, Errorf(item, "this item of the list is empty"))
			continue
		}
		errs = append(errs, decode(item, v.Index(i)))
	}
	return errors.Join(errs...)
}

func decodeMap(node *yaml.Node, v reflect.Value) error {
	if node.Kind != yaml.MappingNode {
		return Errorf(node, "want keys with values here")
	}
	v.Set(reflect.MakeMap(v.Type()))
	var errs []error
	for keyNode, valueNode := range Pairs(node) {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		errs = append(errs, decode(keyNode, key), decode(valueNode, value))
		v.SetMapIndex(key, value)
	}
	return errors.Join(errs...)
}

// A field is one key of a struct.
type field struct {
	value          reflect.Value
	required, main bool
}

func fieldsOf(v reflect.Value) map[string]field {
	fields := make(map[string]field)
	for f, value := range v.Fields() {
		name, flags, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		switch role := f.Tag.Get("shout"); {
		case flags == "inline":
			maps.Copy(fields, fieldsOf(value))
		case f.IsExported() && name != "-":
			fields[cmp.Or(name, strings.ToLower(f.Name))] = field{value, strings.Contains(role, "required"), strings.Contains(role, "main")}
		}
	}
	return fields
}

func decodeStruct(node *yaml.Node, v reflect.Value) error {
	fields := fieldsOf(v)
	names := slices.Sorted(maps.Keys(fields))
	if node.Kind != yaml.MappingNode && !IsNull(node) {
		main := slices.IndexFunc(names, func(name string) bool { return fields[name].main })
		if main < 0 {
			return Errorf(node, "want keys with values here: %s", cmp.Or(strings.Join(names, ", "), "none are known"))
		}
		node = &yaml.Node{Kind: yaml.MappingNode, Line: node.Line, Content: []*yaml.Node{{Value: names[main]}, node}}
	}
	var errs []error
	given := make(map[string]*yaml.Node)
	for key, value := range Pairs(node) {
		name, err := Choose(key, "key", names)
		switch {
		case err != nil:
		case given[name] != nil:
			err = Errorf(key, "%q is given twice", name)
		default:
			given[name] = value
			err = decode(value, fields[name].value)
		}
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, name := range names {
		if value := given[name]; fields[name].required && (value == nil || IsEmpty(value)) {
			return Errorf(node, "%q is missing", name)
		}
	}
	if checked, ok := v.Addr().Interface().(interface{ Validate() error }); ok {
		return At(node, checked.Validate())
	}
	return nil
}

// IsEmpty reports whether node is null, blank, or has no items.
func IsEmpty(node *yaml.Node) bool { return IsNull(node) || node.Value == "" && len(node.Content) == 0 }

// IsNull reports whether node is absent or has no value.
func IsNull(node *yaml.Node) bool { return node.Kind == 0 || node.ShortTag() == "!!null" }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// Pairs yields a mapping's keys and values in order, and then those that it
// merges in with << and does not have itself.
func Pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		seen := make(map[string]bool)
		for queue := []*yaml.Node{node}; len(queue) > 0; queue = queue[1:] {
			next := resolve(queue[0])
			if next.Kind == yaml.SequenceNode {
				queue = append(queue, next.Content...)
				continue
			}
			for pair := range slices.Chunk(next.Content, 2) {
				if key := resolve(pair[0]); key.Tag == "!!merge" {
					queue = append(queue, pair[1])
				} else if !seen[key.Value] {
					if seen[key.Value] = true; !yield(key, resolve(pair[1])) {
						return
					}
				}
			}
		}
	}
}
