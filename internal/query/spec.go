package query

import (
	"flag"
	"net/url"
	"strings"
)

// A Spec is a query as a user writes it. Its parts have the same names as
// flags, in a URL and in YAML. An event must pass every part that is set.
type Spec struct {
	Types      List   `yaml:"types"` // types and groups; common if empty
	Services   List   `yaml:"service"`
	Components List   `yaml:"component"`
	Hosts      List   `yaml:"host"`
	Grep       string `yaml:"grep"`
	Where      string `yaml:"where"`
	Trace      string `yaml:"trace"`
}

// A part is one of a Spec's fields. Setting it again adds to it.
type part struct {
	name  string
	value flag.Value
	usage string
}

func (s *Spec) parts() []part {
	return []part{
		{"types", &s.Types, "`list` of debug, info, warn, error, fatal, meta, and the groups common, problems, all"},
		{"service", &s.Services, "`list` of services; * and ? are wildcards, and a leading ! excludes"},
		{"component", &s.Components, "`list` of components, as for -service"},
		{"host", &s.Hosts, "`list` of hosts, as for -service"},
		{"grep", joined{&s.Grep, "|"}, "`regexp` to find in the message or a field's value"},
		{"where", joined{&s.Where, " && "}, "`expression` on fields, such as 'status >= 500 && took > 250ms'"},
		{"trace", joined{&s.Trace, ""}, "only the events of this trace `id`"},
	}
}

// Define defines a flag for each part.
func (s *Spec) Define(flags *flag.FlagSet) {
	for _, p := range s.parts() {
		flags.Func(p.name, p.usage, p.value.Set)
	}
}

// FromValues reads a Spec from a URL's query, ignoring other keys.
func FromValues(values url.Values) Spec {
	var s Spec
	for _, p := range s.parts() {
		for _, text := range values[p.name] {
			_ = p.value.Set(text) // mistakes show in Compile
		}
	}
	return s
}

// Args returns the shout-tail arguments for s, not quoted for any shell.
func (s Spec) Args() []string {
	var args []string
	for _, p := range s.parts() {
		if text := p.value.String(); text != "" {
			args = append(args, "-"+p.name, text)
		}
	}
	return args
}

// A List is names that are written with commas between them, or in YAML also
// as a sequence.
type List []string

func (l *List) String() string { return strings.Join(*l, ",") }

// Set adds the names in a comma-separated list. It never fails.
func (l *List) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			*l = append(*l, name)
		}
	}
	return nil
}

// UnmarshalYAML implements the YAML package's unmarshaler.
func (l *List) UnmarshalYAML(unmarshal func(any) error) error {
	var list string
	if unmarshal(&list) == nil {
		return l.Set(list)
	}
	return unmarshal((*[]string)(l))
}

// joined is a text that is joined to the one before it by an operator, or
// replaces it if there is none.
type joined struct {
	text     *string
	operator string
}

func (j joined) String() string { return *j.text }

func (j joined) Set(text string) error {
	if *j.text == "" || j.operator == "" {
		*j.text = text
	} else if text != "" {
		*j.text = "(" + *j.text + ")" + j.operator + "(" + text + ")"
	}
	return nil
}
