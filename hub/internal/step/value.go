package step

import (
	"strings"

	"github.com/shout/shout/event"
)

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
	b := append(make([]byte, 0, len(v)+32), v[0])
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

// edit replaces every value at path by what f returns for it. The path reaches
// into groups, through lists, and over keys that themselves hold dots.
func edit(v event.Value, path string, f func(event.Value) event.Value) event.Value {
	return mapItems(v, func(key string, item event.Value) event.Value {
		if v.Kind() == event.KindArray {
			return edit(item, path, f)
		}
		if _, inside := below(key, path); inside || key == path {
			return f(item)
		}
		if rest, ok := below(path, key); ok {
			return edit(item, rest, f)
		}
		return item
	})
}

// put returns object with value at path, or with nothing there if value is
// absent. It makes the groups that are missing, and takes the place of no other
// value: if one is in the way, the path becomes a key with dots.
func put(object event.Value, path string, value event.Value) event.Value {
	if _, exists := object.Get(path); exists {
		return mapItems(object, func(key string, item event.Value) event.Value {
			if key == path {
				return value
			}
			if rest, ok := below(path, key); ok {
				if _, here := item.Get(rest); here {
					return put(item, rest, value)
				}
			}
			return item
		})
	}
	if first, rest, nested := strings.Cut(path, "."); nested {
		if group, _ := object.Get(first); group == "" || group.Kind() == event.KindObject {
			return put(object, first, put(group, rest, value))
		}
	}
	added := event.Object(event.Member{Key: path, Value: value})
	if isEmpty(object) {
		return added
	}
	return object[:len(object)-1] + "," + added[1:]
}

// only returns the parts of v that the paths name.
func only(v event.Value, paths []string) event.Value {
	if v.Kind() < event.KindArray {
		return ""
	}
	kept := mapItems(v, func(key string, item event.Value) event.Value {
		if v.Kind() == event.KindArray {
			return only(item, paths)
		}
		var deeper []string
		for _, path := range paths {
			if _, inside := below(key, path); inside || key == path {
				return item
			}
			if rest, ok := below(path, key); ok {
				deeper = append(deeper, rest)
			}
		}
		if deeper == nil {
			return ""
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
