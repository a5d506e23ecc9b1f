package web

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/feed"
	"github.com/shout/shout/internal/query"
	"github.com/shout/shout/sink"
)

// A selection is the events that a request asks for.
type selection struct {
	*query.Query
	spec         query.Spec
	values       url.Values
	now          time.Time
	since, until time.Time // zero if open
	head         *uint64   // if set, nothing stored later is wanted
}

var filterParameters = []string{"types", "service", "component", "host", "grep", "where", "trace"}

// readSelection reads a request's filters. It refuses any parameter but those
// and the named others, since a mistyped filter would select too much.
func readSelection(r *http.Request, others ...string) (*selection, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, err)
	}
	known := slices.Concat(filterParameters, others)
	for name := range values {
		if !slices.Contains(known, name) {
			return nil, &query.Error{Part: name, Err: fmt.Errorf("no such parameter: use %s", strings.Join(known, ", "))}
		}
	}
	s := &selection{spec: query.FromValues(values), values: values, now: time.Now()}
	if s.Query, err = s.spec.Compile(); err != nil {
		return nil, err
	}
	if s.head, err = s.position("head"); err != nil {
		return nil, err
	}
	s.since, s.until, err = query.ParseRange(values.Get("since"), values.Get("until"), s.now)
	return s, err
}

// number returns a parameter that is a whole number, or fallback if it is not given.
func (s *selection) number(name string, fallback, least, most int) (int, error) {
	if !s.values.Has(name) {
		return fallback, nil
	}
	n, err := strconv.Atoi(s.values.Get(name))
	if err != nil || n < least || n > most {
		return 0, &query.Error{Part: name, Err: fmt.Errorf("want a whole number from %d to %d", least, most)}
	}
	return n, nil
}

// position returns a parameter that is a place in the stream, or nil if it is not given.
func (s *selection) position(name string) (*uint64, error) {
	n, err := s.number(name, -1, 0, math.MaxInt)
	if n < 0 || err != nil {
		return nil, err
	}
	return new(uint64(n)), nil
}

// serveQuery checks a selection, and tells how the hub reads it.
func (h *Handler) serveQuery(w http.ResponseWriter, r *http.Request) error {
	s, err := readSelection(r, "since", "until")
	if err != nil {
		return err
	}
	var head *uint64
	if stream, err := feed.FindStream(r.Context(), h.config.Conn, h.config.Prefix, s.Filter()); err == nil {
		head = &stream.Info.State.LastSeq
	} else if !errors.Is(err, sink.ErrNoStream) {
		return err
	}
	return writeJSON(w, struct {
		Head    *uint64      `json:"head,omitempty"`
		Types   []event.Type `json:"types"`
		Now     time.Time    `json:"now"`
		Since   time.Time    `json:"since,omitzero"`
		Until   time.Time    `json:"until,omitzero"`
		Command string       `json:"command"`
	}{head, slices.Collect(s.Filter().Types.Each()), s.now.UTC(), s.since.UTC(), s.until.UTC(), s.tailCommand(h.config.TailArgs)})
}

// tailCommand returns the line for a POSIX shell that shows the selection.
func (s *selection) tailCommand(connection []string) string {
	words := slices.Concat([]string{"shout-tail"}, connection, s.spec.Args())
	for _, name := range []string{"since", "until"} {
		if value := s.values.Get(name); value != "" {
			words = append(words, "-"+name, value)
		}
	}
	if s.since.IsZero() {
		words = append(words, "-n", strconv.Itoa(defaultLimit))
	}
	return shellLine(words)
}

func shellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellWord(word)
	}
	return strings.Join(quoted, " ")
}

var (
	plainWord   = regexp.MustCompile(`^[\w@%+:,./-]+$`)
	controlCode = regexp.MustCompile(`[\pC]`)
)

// shellWord quotes a word. Control characters are spelled out, since a terminal
// would act on them when the line is pasted.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + controlCode.ReplaceAllStringFunc(strings.ReplaceAll(word, "'", `'\''`), func(code string) string {
		spelled := "'$'"
		for _, b := range []byte(code) {
			spelled += fmt.Sprintf(`\%03o`, b)
		}
		return spelled + "''"
	}) + "'"
}
