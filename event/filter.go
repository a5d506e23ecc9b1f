package event

import "slices"

// A Filter selects events by what their subject shows. An event must pass
// every part that is set.
type Filter struct {
	// Types to take. Asking for Error also takes Fatal. If empty, a
	// subscribed sink gets Common and an attached sink gets All.
	Types Types
	// Services and Components to take, by exact name. Empty means any.
	Services   []string
	Components []string
}

// Wanted returns the types that f takes: All if it names none.
func (f Filter) Wanted() Types {
	switch {
	case f.Types == 0:
		return All
	case f.Types.Has(Error):
		return f.Types | Only(Fatal)
	}
	return f.Types
}

// Match reports whether e passes the filter.
func (f Filter) Match(e *Event) bool {
	return f.Wanted().Has(e.Type) &&
		(len(f.Services) == 0 || slices.Contains(f.Services, e.Service)) &&
		(len(f.Components) == 0 || slices.Contains(f.Components, e.Component))
}

// Subjects returns wildcard subjects, no two of which overlap, that carry
// every event that f matches. Since names can share a token they may carry
// others too, so check each event with Match.
func (f Filter) Subjects(prefix string) []string {
	types := []string{"*"}
	if wanted := f.Wanted(); wanted != All|Only(Meta) {
		types = nil
		for t := range wanted.Each() {
			types = append(types, t.String())
		}
	}
	services, components := tokens(f.Services), tokens(f.Components)
	var subjects []string
	for _, t := range types {
		for _, service := range services {
			for _, component := range components {
				subjects = append(subjects, prefix+"."+t+"."+service+"."+component)
			}
		}
	}
	return subjects
}

func tokens(names []string) []string {
	if len(names) == 0 {
		return []string{"*"}
	}
	mapped := make([]string, len(names))
	for i, name := range names {
		mapped[i] = Token(name)
	}
	slices.Sort(mapped)
	return slices.Compact(mapped)
}
