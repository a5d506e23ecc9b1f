package step

import (
	"errors"
	"slices"
	"strings"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/query"
)

// TruncateArgs are the arguments of [Truncate].
type TruncateArgs struct {
	Length int    `shout:"main,required"` // in characters, with the ellipsis
	Fields []Name // by default the message and all fields
}

// Truncate returns a step that cuts long texts, and ends them in an ellipsis.
func Truncate(args TruncateArgs) (Func, error) {
	if args.Length < 1 {
		return nil, errors.New("the length must be 1 or more")
	}
	cutValue := func(v event.Value) event.Value {
		if v.Kind() != event.KindString || len(v) <= args.Length {
			return v
		}
		return replaceText(v, func(text string) string { return cut(text, args.Length) })
	}
	cutAll := func(v event.Value) event.Value { return mapScalars(v, cutValue) }
	return func(e *event.Event) error {
		if len(args.Fields) == 0 {
			e.Message, e.Fields = cut(e.Message, args.Length), cutAll(e.Fields)
		}
		for _, name := range args.Fields {
			if name.field != "" {
				e.Fields = edit(e.Fields, []string{name.field}, cutAll)
			}
			if name.key != nil {
				_ = name.key.set(e, cut(name.key.get(e), args.Length)) // a level stays whole
			}
		}
		return nil
	}, nil
}

func cut(text string, length int) string {
	if len(text) <= length {
		return text
	}
	count, end := 0, 0
	for at := range text {
		if count++; count == length {
			end = at
		} else if count > length {
			return text[:end] + "…"
		}
	}
	return text
}

// replaceText returns v itself unless f changes its text.
func replaceText(v event.Value, f func(string) string) event.Value {
	text := v.Text()
	if replaced := f(text); replaced != text {
		return event.String(replaced)
	}
	return v
}

// RedactArgs are the arguments of [Redact].
type RedactArgs struct {
	Keys     []Name `shout:"main"` // besides those that plainly name a secret
	Patterns []*query.Pattern
}

const redacted = "[REDACTED]"

// Redact returns a step that masks the values of keys at any depth, and what
// the patterns match in the message and in values.
func Redact(args RedactArgs) (Func, error) {
	keys := slices.Clone(encode.DefaultSecrets)
	var paths []string
	for _, name := range args.Keys {
		if keys = append(keys, name.field); strings.Contains(name.field, ".") {
			paths = append(paths, name.field)
		}
	}
	for _, pattern := range args.Patterns {
		if pattern.MatchString("") {
			return nil, errors.New("the pattern " + pattern.String() + " matches everywhere, since it matches no text at all")
		}
	}
	secrets := encode.NewSecrets(keys)
	maskText := func(text string) string {
		for _, pattern := range args.Patterns {
			if pattern.Finds(text) {
				text = pattern.ReplaceAllLiteralString(text, redacted)
			}
		}
		return text
	}
	mask := func(v event.Value) event.Value {
		v = edit(secrets.Mask(v), paths, func(event.Value) event.Value { return `"` + redacted + `"` })
		if len(args.Patterns) == 0 {
			return v
		}
		return mapScalars(v, func(v event.Value) event.Value { return replaceText(v, maskText) })
	}
	return func(e *event.Event) error {
		e.Message, e.Fields, e.Extra = maskText(e.Message), mask(e.Fields), mask(e.Extra)
		for _, name := range args.Keys {
			if name.key != nil && name.key.get(e) != "" {
				_ = name.key.set(e, redacted) // a level stays
			}
		}
		return nil
	}, nil
}
