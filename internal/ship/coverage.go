package ship

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/ctxtime"
)

const (
	// Where streams cannot be looked up, the first acknowledgement is waited
	// for this long before the bus counts as having none.
	ackGrace = 300 * time.Millisecond
	// A server with JetStream that answers no look-up for this long is treated
	// as one that forbids them. "Unavailable" is an answer.
	lookupPatience = 20 * time.Second
	requestTimeout = time.Second
	maxSubjects    = 8192
)

// coverage is what the courier knows of the streams that store its subjects.
// It comes from look-ups where those are allowed, and from acknowledgements.
type coverage struct {
	state      lookupState
	looking    bool
	lookedAt   time.Time
	cancel     context.CancelFunc  // ends the look-up
	streams    map[string][]string // the subjects of each; nil if they are not known
	bySubject  map[string]bool     // whether a stream stores it, where that is known
	maxMessage int

	lastAck   uint64
	lastAckAt time.Time
	ackDelay  time.Duration // of the last message that needed no second try
}

type lookupState uint8

const (
	asking lookupState = iota
	answered
	forbidden
)

type verdict uint8

const (
	unsure verdict = iota
	no
	yes
)

func (v *coverage) anyStream() bool { return len(v.streams) > 0 }

// forgetSession keeps the streams: only an explicit word ends one.
func (v *coverage) forgetSession() {
	v.state, v.looking = asking, false
	maps.DeleteFunc(v.bySubject, func(_ string, stored bool) bool { return !stored })
}

func (v *coverage) forbid() {
	if v.state == asking {
		v.state = forbidden
		v.cancel()
	}
}

func (v *coverage) remember(subject string, stored bool) {
	if v.bySubject == nil || len(v.bySubject) >= maxSubjects {
		v.bySubject = make(map[string]bool)
	}
	v.bySubject[subject] = stored
}

// needsAck tells whether a flight that the server has read must also be
// acknowledged by a stream. since is when the session began.
func (v *coverage) needsAck(f *flight, since, now time.Time) verdict {
	stored, known := v.bySubject[f.Subject]
	if !known {
		unlisted := false
		for _, patterns := range v.streams {
			unlisted = unlisted || patterns == nil
			stored = stored || slices.ContainsFunc(patterns, func(p string) bool { return covers(p, f.Subject) })
		}
		switch {
		case stored:
		case v.state == asking:
			return unsure
		case unlisted:
			// Only a later acknowledgement shows that the stream works, and
			// that this subject, which it has twice let pass, is not its own.
			if f.id > v.lastAck || f.tries < 2 {
				return yes
			}
		case v.state == forbidden && now.Sub(since) < ackGrace:
			return unsure
		}
		v.remember(f.Subject, stored)
	}
	if stored {
		return yes
	}
	return no
}

// covers reports whether a subject matches a pattern.
func covers(pattern, subject string) bool {
	for want := range strings.SplitSeq(pattern, ".") {
		if want == ">" || subject == "" {
			return subject != ""
		}
		var token string
		if token, subject, _ = strings.Cut(subject, "."); want != "*" && want != token {
			return false
		}
	}
	return subject == ""
}

// sawStream notes that a stream answered a publish; f is nil if that is settled.
func (c *courier) sawStream(name string, f *flight) {
	v := &c.coverage
	if _, known := v.streams[name]; !known {
		if v.streams == nil {
			v.streams = make(map[string][]string)
		}
		v.streams[name] = nil
		maps.DeleteFunc(v.bySubject, func(_ string, stored bool) bool { return !stored })
		c.startLookup()
	} else if f == nil && v.state == answered && time.Since(v.lookedAt) > ackPatience {
		c.startLookup() // it may have taken on more subjects
	}
	if f != nil && !v.bySubject[f.Subject] {
		v.remember(f.Subject, true)
	}
}

// A lookup is what JetStream said of its streams.
type lookup struct {
	err        error
	streams    map[string][]string
	gone       []string
	maxMessage int
}

func (c *courier) startLookup() {
	v := &c.coverage
	if c.audience != nil {
		v.state = answered
	}
	if v.looking || v.state == forbidden || c.audience != nil {
		return
	}
	v.looking, v.lookedAt = true, time.Now()
	nc, known := c.nc, slices.Collect(maps.Keys(v.streams))
	filter := c.config.Prefix + ".*." + event.Token(c.config.Origin.Service) + ".*"
	var ctx context.Context
	ctx, v.cancel = context.WithTimeout(c.helping, lookupPatience)
	cancel := v.cancel
	c.helpers.Go(func() {
		defer cancel()
		result, err := lookUp(ctx, nc, filter, known)
		for ; err != nil && ctx.Err() == nil; result, err = lookUp(ctx, nc, filter, known) {
			if ctxtime.Sleep(ctx, retryPause); errors.Is(err, errUnavailable) {
				break
			}
		}
		if len(result.gone) > 0 { // a cluster that is starting may say so wrongly, for a moment
			ctxtime.Sleep(ctx, 2*retryPause)
			result, err = lookUp(ctx, nc, filter, known)
		}
		result.err = err
		c.lookups <- result
	})
}

func (c *courier) learn(result lookup) {
	v := &c.coverage
	v.looking = false
	c.reviewBy(time.Now())
	switch {
	case errors.Is(result.err, errUnavailable) && v.state == asking:
		c.config.Trouble.Raise("lookup", result.err)
		c.startLookup()
		return
	case result.err != nil:
		if v.state == asking && !v.anyStream() {
			c.config.Trouble.Tell(errNoLookup)
		}
		v.forbid()
		return
	}
	c.config.Trouble.Clear("lookup", "JetStream is available again")
	if v.streams == nil {
		v.streams = make(map[string][]string)
	}
	maps.Copy(v.streams, result.streams)
	for _, name := range result.gone {
		delete(v.streams, name)
		c.config.Trouble.Clear("stream", "the stream "+name+" is gone; sending without acknowledgements")
	}
	if len(result.streams) > 0 || len(result.gone) > 0 {
		v.bySubject, v.maxMessage = nil, result.maxMessage
	}
	v.state = answered
}

type apiReply struct {
	Error *struct {
		Code int `json:"err_code"`
	}
	Streams []string
	Config  struct {
		Subjects   []string
		MaxMessage int  `json:"max_msg_size"`
		NoAck      bool `json:"no_ack"`
	}
}

var (
	errUnavailable = errors.New("JetStream is unavailable; keeping events until it can say whether a stream stores them")
	errNoLookup    = errors.New("JetStream does not say whether a stream stores the events; sending without acknowledgements until one gives any")
)

// lookUp asks which streams store subjects under filter, and about those known.
func lookUp(ctx context.Context, nc *nats.Conn, filter string, known []string) (lookup, error) {
	ask := func(what, body string) (reply apiReply, err error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		m, err := nc.RequestWithContext(ctx, "$JS.API.STREAM."+what, []byte(body))
		if err == nil {
			err = json.Unmarshal(m.Data, &reply)
		}
		return reply, err
	}
	result := lookup{streams: make(map[string][]string)}
	list, err := ask("NAMES", `{"subject":"`+filter+`"}`)
	if hasJetStream, _ := nc.ConnectedServerJetStream(); err != nil && !hasJetStream && ctx.Err() == nil && nc.IsConnected() {
		return result, nil
	} else if err != nil {
		return result, err
	} else if list.Error != nil && list.Error.Code == codeUnavailable {
		return result, errUnavailable
	} else if list.Error != nil { // not for this account
		return result, nil
	}
	names := slices.Concat(list.Streams, known)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		switch info, err := ask("INFO."+name, ""); {
		case err == nil && (info.Error != nil && info.Error.Code == codeStreamNotFound || info.Config.NoAck):
			if slices.Contains(known, name) {
				result.gone = append(result.gone, name)
			}
		case err != nil || info.Error != nil: // it has no leader
			if !slices.Contains(known, name) {
				result.streams[name] = nil
			}
		default:
			result.streams[name] = append([]string{}, info.Config.Subjects...)
			if limit := info.Config.MaxMessage; limit > 0 && (result.maxMessage == 0 || limit < result.maxMessage) {
				result.maxMessage = limit
			}
		}
	}
	return result, nil
}
