package text

import (
	"regexp"
	"time"
)

// An Option configures a [Sink] or a [Formatter].
type Option func(*options)

type options struct {
	json          bool
	color         Color
	serviceColors bool
	highlight     *regexp.Regexp
	location      *time.Location
	showHost      bool
	hostIfSeveral bool
}

// WithJSON writes each event as a JSON line in place of text. Characters that
// a terminal would act on are written as \u escapes. Other options do not apply.
func WithJSON() Option { return func(o *options) { o.json = true } }

// WithColor says when to use colour. The default is [ColorAuto].
func WithColor(c Color) Option { return func(o *options) { o.color = c } }

// WithServiceColors gives each service a colour that depends only on its name.
func WithServiceColors() Option { return func(o *options) { o.serviceColors = true } }

// WithHighlight marks what re matches in messages and values, if colour is on.
// A nil re marks nothing.
func WithHighlight(re *regexp.Regexp) Option { return func(o *options) { o.highlight = re } }

// WithUTC shows times in UTC in place of local time.
func WithUTC() Option { return func(o *options) { o.location = time.UTC } }

// WithHost shows each event's host after its time.
func WithHost() Option { return func(o *options) { o.showHost = true } }

// WithHostIfSeveral shows hosts once events have come from more than one.
func WithHostIfSeveral() Option { return func(o *options) { o.hostIfSeveral = true } }
