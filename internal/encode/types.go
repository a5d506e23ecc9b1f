package encode

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/shout/shout/event"
)

// A typeInfo is what the encoder works out once for a Go type.
type typeInfo struct {
	speaks        bool // see speaksForItself
	pointerSpeaks bool // only a pointer to it does
	elem          func() *typeInfo
	fields        func() []field
}

var typeInfos sync.Map // reflect.Type to *typeInfo

func infoOf(t reflect.Type) *typeInfo {
	if info, ok := typeInfos.Load(t); ok {
		return info.(*typeInfo)
	}
	speaks := speaksForItself(t)
	info, _ := typeInfos.LoadOrStore(t, &typeInfo{
		speaks:        speaks,
		pointerSpeaks: !speaks && speaksForItself(reflect.PointerTo(t)),
		// Lazy, since a type may hold itself.
		elem:   sync.OnceValue(func() *typeInfo { return infoOf(t.Elem()) }),
		fields: sync.OnceValue(func() []field { return fieldsOf(t) }),
	})
	return info.(*typeInfo)
}

// A field is one member of a struct's JSON.
type field struct {
	name, goName        string
	key                 string // the name quoted, with a colon
	index               []int
	info                *typeInfo
	tagged              bool
	omitEmpty, omitZero bool
	quoted              bool
}

// fieldsOf returns a struct's fields in order, with those of embedded structs.
// Of fields with one name, the shallowest is kept, and then a tagged one.
func fieldsOf(t reflect.Type) []field {
	fields := appendFields(nil, []reflect.Type{t}, nil)
	slices.SortStableFunc(fields, func(a, b field) int {
		order := cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(len(a.index), len(b.index)))
		if order == 0 && a.tagged != b.tagged {
			if order = 1; a.tagged {
				order = -1
			}
		}
		return order
	})
	fields = slices.CompactFunc(fields, func(a, b field) bool { return a.name == b.name })
	slices.SortFunc(fields, func(a, b field) int { return slices.Compare(a.index, b.index) })
	return fields
}

// appendFields appends the fields of the last of outer, each of which embeds the next.
func appendFields(fields []field, outer []reflect.Type, index []int) []field {
	for f := range outer[len(outer)-1].Fields() {
		tag := f.Tag.Get("json")
		name, rest, _ := strings.Cut(tag, ",")
		options := strings.Split(rest, ",")
		index := append(slices.Clip(index), f.Index...)
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case tag == "-":
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct && !speaksForItself(reflect.PointerTo(inner)):
			if !slices.Contains(outer, inner) {
				fields = appendFields(fields, append(slices.Clip(outer), inner), index)
			}
		case f.IsExported():
			fields = append(fields, field{
				name: cmp.Or(name, f.Name), goName: f.Name, tagged: name != "",
				key:   string(event.String(cmp.Or(name, f.Name))) + ":",
				index: index, info: infoOf(f.Type),
				omitEmpty: slices.Contains(options, "omitempty"),
				omitZero:  slices.Contains(options, "omitzero"),
				quoted:    slices.Contains(options, "string") && inner.Kind() <= reflect.Float64,
			})
		}
	}
	return fields
}

func (f *field) omits(v reflect.Value) bool {
	if f.omitZero {
		if v.IsZero() {
			return true
		}
		if zeroer, ok := reflect.TypeAssert[interface{ IsZero() bool }](v); ok && zeroer.IsZero() {
			return true
		}
	}
	if !f.omitEmpty {
		return false
	}
	switch v.Kind() {
	case reflect.Struct:
		return false
	case reflect.Array, reflect.Map, reflect.Slice:
		return v.Len() == 0
	}
	return v.IsZero()
}
