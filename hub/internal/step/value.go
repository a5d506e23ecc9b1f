package step

import (
	"slices"
	"strings"

	"github.com/shout/shout/event"
)

// usualSize is room on the stack for a value in the making.
const usualSize = 512

// mapItems returns v with each member or element replaced by what f returns for
// it, and left out if that is absent. An element's key is blank. It copies
// nothing if nothing changes.
func mapItems(v event.Value, f func(key string, item event.Value) event.Value) event.Value {
	var room [16]event.Member
	items, changed := room[:0], false
	add := func(key string, item event.Value) {
		mapped := f(key, item)
		changed = changed || mapped != item
		if mapped != "" {
			items = append(items, event.Member{Key: key, Value: mapped})
		}
	}
	for key, item := range v.Members() {
		add(key, item)
	}
	for item := range v.Elements() {
		add("", item)
	}
	if !changed {
		return v
	}
	b := append(make([]byte, 0, usualSize), v[0])
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		if v.Kind() == event.KindObject {
			b = append(event.AppendString(b, item.Key), ':')
		}
		b = append(b, item.Value...)
	}
	return event.Value(append(b, v[len(v)-1]))
}

// below returns what is left of path inside key.
func below(path, key string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, key)
	if !ok {
		return "", false
	}
	return strings.CutPrefix(rest, ".")
}

// follow reports whether one of the paths names a key, or a group that the key
// spells out with dots. If not, it returns what is left of those that lead into it.
func follow(paths []string, key string) (deeper []string, named bool) {
	for _, path := range paths {
		if _, inside := below(key, path); inside || key == path {
			return nil, true
		}
		if rest, ok := below(path, key); ok {
			deeper = append(deeper, rest)
		}
	}
	return deeper, false
}

// edit replaces every value at one of the paths by what f returns for it. A path
// reaches into groups, through lists, and over keys that themselves hold dots.
func edit(v event.Value, paths []string, f func(event.Value) event.Value) event.Value {
	if !slices.ContainsFunc(paths, func(path string) bool { return mayHold(v, path) }) {
		return v
	}
	return mapItems(v, func(key string, item event.Value) event.Value {
		if v.Kind() == event.KindArray {
			return edit(item, paths, f)
		}
		deeper, named := follow(paths, key)
		if named {
			return f(item)
		}
		return edit(item, deeper, f)
	})
}

// replace returns object with value in the place of what is at path, if
// anything is. An absent value removes it.
func replace(object event.Value, path string, value event.Value) event.Value {
	return mapItems(object, func(key string, item event.Value) event.Value {
		if key == path {
			return value
		}
		if rest, ok := below(path, key); ok && item.Kind() == event.KindObject {
			return replace(item, rest, value)
		}
		return item
	})
}

// mayHold is false only if v has nothing at path, and much quicker than looking.
func mayHold(v event.Value, path string) bool {
	return strings.Contains(string(v), path[strings.LastIndexByte(path, '.')+1:]) || strings.Contains(string(v), `\`)
}

// find is [event.Value.Get] for a path that is often missing.
func find(object event.Value, path string) (v event.Value) {
	if mayHold(object, path) {
		v, _ = object.Get(path)
	}
	return v
}

// put returns object with value at path. It makes the groups that are missing,
// and takes the place of no other value: if one is in the way, the path becomes
// a key with dots.
func put(object event.Value, path string, value event.Value) event.Value {
	if find(object, path) != "" {
		return replace(object, path, value)
	}
	if first, rest, nested := strings.Cut(path, "."); nested {
		if group := find(object, first); group == "" || group.Kind() == event.KindObject {
			return put(object, first, put(group, rest, value))
		}
	}
	b := append(make([]byte, 0, usualSize), '{')
	if !isEmpty(object) {
		b = append(append(b, object[1:len(object)-1]...), ',')
	}
	b = append(append(event.AppendString(b, path), ':'), value...)
	return event.Value(append(b, '}'))
}

// only returns the parts of v that the paths name.
func only(v event.Value, paths []string) event.Value {
	if v.Kind() < event.KindArray || len(paths) == 0 {
		return ""
	}
	kept := mapItems(v, func(key string, item event.Value) event.Value {
		if v.Kind() == event.KindArray {
			return only(item, paths)
		}
		deeper, named := follow(paths, key)
		if named {
			return item
		}
		return only(item, deeper)
	})
	if isEmpty(kept) {
		return ""
	}
	return kept
}

// isEmpty reports whether an object or array has nothing in it.
func isEmpty(v event.Value) bool {
	return len(v) < 2 || strings.TrimSpace(string(v[1:len(v)-1])) == ""
}

// mapScalars returns v with each string and number, at any depth, replaced.
func mapScalars(v event.Value, f func(event.Value) event.Value) event.Value {
	switch v.Kind() {
	case event.KindString, event.KindNumber:
		return f(v)
	case event.KindObject, event.KindArray:
		return mapItems(v, func(_ string, item event.Value) event.Value { return mapScalars(item, f) })
	}
	return v
}
