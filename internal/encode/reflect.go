package encode

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shout/shout/event"
)

// Slices, maps and structs are written as encoding/json would, tags included.
// That package cannot do it here: it skips LogValuers and errors inside them,
// knows no secrets, and fails the whole value for one bad part.

// A visit is a pointer, map or slice on the way to the current value.
type visit struct {
	address uintptr
	length  int
	info    *typeInfo
}

// appendReflected writes a value that lies inside another.
func (e *Encoder) appendReflected(v reflect.Value, info *typeInfo) {
	switch {
	case info.speaks && v.Kind() == reflect.Pointer && v.IsNil():
		e.buf = append(e.buf, "null"...)
	case info.speaks || v.Kind() == reflect.Interface:
		e.appendAny(v.Interface())
	default:
		e.appendPlain(v, info)
	}
}

// appendPlain writes a value by its kind, unless a pointer to it has a method
// for the job: a secret must stay hidden however it is held.
func (e *Encoder) appendPlain(v reflect.Value, info *typeInfo) {
	if info.pointerSpeaks {
		if !v.CanAddr() {
			copied := reflect.New(v.Type()).Elem()
			copied.Set(v)
			v = copied
		}
		e.appendAny(v.Addr().Interface())
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		e.buf = event.AppendString(e.buf, v.String())
	case kind == reflect.Bool:
		e.buf = strconv.AppendBool(e.buf, v.Bool())
	case v.CanInt():
		e.buf = appendInt(e.buf, v.Int())
	case v.CanUint():
		e.buf = AppendUint(e.buf, v.Uint())
	case v.CanFloat():
		e.buf = appendFloat(e.buf, v.Float(), v.Type().Bits())
	case v.CanComplex():
		e.buf = event.AppendString(e.buf, strconv.FormatComplex(v.Complex(), 'g', -1, v.Type().Bits()))
	case kind == reflect.Chan || kind == reflect.Func || kind == reflect.UnsafePointer:
		e.buf = event.AppendString(e.buf, "!UNSUPPORTED: "+v.Type().String())
	case e.exhausted():
		e.buf = append(e.buf, exceeded...)
	default:
		e.nesting++
		e.appendComposite(v, info)
		e.nesting--
	}
}

func (e *Encoder) appendComposite(v reflect.Value, info *typeInfo) {
	kind := v.Kind()
	switch kind {
	case reflect.Struct:
		e.appendStruct(v, info.fields())
		return
	case reflect.Array:
		e.appendList(v, info.elem())
		return
	}
	if v.IsNil() {
		e.buf = append(e.buf, "null"...)
		return
	}
	here := visit{address: v.Pointer(), info: info}
	if kind == reflect.Slice {
		here.length = v.Len()
	}
	if slices.Contains(e.path, here) {
		e.buf = append(e.buf, `"!CYCLE"`...)
		return
	}
	e.path = append(e.path, here)
	switch elem := info.elem(); {
	case kind == reflect.Pointer:
		e.appendReflected(v.Elem(), elem)
	case kind == reflect.Map:
		e.appendMap(v, elem)
	case v.Type().Elem().Kind() == reflect.Uint8 && !elem.speaks && !elem.pointerSpeaks:
		e.buf = append(base64.StdEncoding.AppendEncode(append(e.buf, '"'), v.Bytes()), '"')
	default:
		e.appendList(v, elem)
	}
	e.path = e.path[:len(e.path)-1]
}

func (e *Encoder) appendList(v reflect.Value, elem *typeInfo) {
	e.buf = append(e.buf, '[')
	for i := range v.Len() {
		if i > 0 {
			e.buf = append(e.buf, ',')
		}
		if len(e.buf) > maxSize {
			e.buf = append(e.buf, exceeded...)
			break
		}
		e.appendReflected(v.Index(i), elem)
	}
	e.buf = append(e.buf, ']')
}

func (e *Encoder) appendMap(v reflect.Value, elem *typeInfo) {
	type entry struct {
		key   string
		value reflect.Value
	}
	entries := make([]entry, 0, v.Len())
	for it := v.MapRange(); it.Next(); {
		entries = append(entries, entry{strings.ToValidUTF8(e.keyText(it.Key()), string(utf8.RuneError)), it.Value()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
	e.buf = append(e.buf, '{')
	repeats := 0
	for i, entry := range entries {
		key := entry.key
		if repeats++; i > 0 && key == entries[i-1].key { // such as 1 and "1" in a map[any]
			key += "#" + strconv.Itoa(repeats)
		} else {
			repeats = 1
		}
		e.separate()
		e.buf = append(event.AppendString(e.buf, key), ':')
		if e.Secrets.Has(entry.key) {
			e.buf = append(e.buf, masked...)
		} else {
			e.appendReflected(entry.value, elem)
		}
	}
	e.buf = append(e.buf, '}')
}

// keyText returns a map key as the text of its value.
func (e *Encoder) keyText(key reflect.Value) string {
	info := infoOf(key.Type())
	if key.Kind() == reflect.String && !info.speaks {
		return key.String()
	}
	start := len(e.buf)
	e.appendReflected(key, info)
	text := event.Value(e.buf[start:]).Text()
	e.buf = e.buf[:start]
	return text
}

func (e *Encoder) appendStruct(v reflect.Value, fields []field) {
	e.buf = append(e.buf, '{')
	for i := range fields {
		f := &fields[i]
		value, err := v.FieldByIndexErr(f.index)
		if err != nil || f.omits(value) { // an error is a nil embedded pointer
			continue
		}
		e.separate()
		e.buf = append(e.buf, f.key...)
		start := len(e.buf)
		if e.Secrets.Has(f.name) || e.Secrets.Has(f.goName) {
			e.buf = append(e.buf, masked...)
		} else if e.appendReflected(value, f.info); f.quoted && e.buf[start] != '"' {
			e.buf = event.AppendString(e.buf[:start], string(e.buf[start:]))
		}
	}
	e.buf = append(e.buf, '}')
}
