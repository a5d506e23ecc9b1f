package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/shout/shout/sink/text"
)

const (
	defaultMaxSize = 100_000_000
	defaultMaxOpen = 256
)

// An Option configures a [Sink] or a [Tree].
type Option func(*options)

type options struct {
	format       []text.Option
	maxSize      int64
	hasMaxSize   bool
	period       time.Duration
	compress     bool
	maxAge       time.Duration
	maxTotalSize int64
	mode         fs.FileMode
	hasMode      bool
	location     *time.Location
	maxOpen      int
	onError      func(error)
}

// WithText writes text lines in place of JSON.
func WithText(opts ...text.Option) Option { return func(o *options) { o.format = opts } }

// WithMaxSize rotates a file before it would pass a size in bytes; 0 means
// never. The default is 100 MB, or a quarter of [WithMaxTotalSize] if that is less.
func WithMaxSize(bytes int64) Option {
	return func(o *options) { o.maxSize, o.hasMaxSize = bytes, true }
}

// WithRotateEvery also rotates at each multiple of period on the clock: 24
// hours is at midnight. An empty file is not rotated.
func WithRotateEvery(period time.Duration) Option { return func(o *options) { o.period = period } }

// WithCompression compresses finished files with gzip, in the background.
func WithCompression() Option { return func(o *options) { o.compress = true } }

// WithMaxAge deletes finished files that were last written longer ago than age.
func WithMaxAge(age time.Duration) Option { return func(o *options) { o.maxAge = age } }

// WithMaxTotalSize deletes the oldest finished files to keep all the sink's
// files within a size in bytes.
func WithMaxTotalSize(bytes int64) Option { return func(o *options) { o.maxTotalSize = bytes } }

// WithMode sets the permissions of the files, whatever the umask. Without it
// new files get 0600, and one that exists keeps its own.
func WithMode(mode fs.FileMode) Option { return func(o *options) { o.mode, o.hasMode = mode, true } }

// WithUTC uses UTC in place of local time: for {date}, rotation and text lines.
func WithUTC() Option { return func(o *options) { o.location = time.UTC } }

// WithMaxOpen sets how many files a [Tree] keeps open. The default is 256.
func WithMaxOpen(n int) Option { return func(o *options) { o.maxOpen = n } }

// WithErrorHandler takes the failures that cost no event, and that Write
// therefore does not return: those of rotating, compressing and deleting.
// By default they go to stderr. The handler must not close the sink.
func WithErrorHandler(handle func(error)) Option { return func(o *options) { o.onError = handle } }

func newOptions(opts []Option) (*options, error) {
	o := &options{
		format: []text.Option{text.WithJSON()}, maxSize: defaultMaxSize, mode: 0o600,
		location: time.Local, maxOpen: defaultMaxOpen,
	}
	for _, opt := range opts {
		opt(o)
	}
	if o.onError == nil {
		o.onError = func(err error) { fmt.Fprintln(os.Stderr, "shout:", text.Escape(err.Error())) }
	}
	if !o.hasMaxSize && o.maxTotalSize > 0 {
		o.maxSize = min(o.maxSize, max(o.maxTotalSize/4, 1))
	}
	switch {
	case o.maxSize < 0 || o.maxTotalSize < 0 || o.maxAge < 0 || o.period < 0:
		return nil, errors.New("a size, age or period is negative")
	case o.maxTotalSize > 0 && o.maxSize > o.maxTotalSize:
		return nil, fmt.Errorf("the size of one file (%d) is above the total size (%d)", o.maxSize, o.maxTotalSize)
	case o.mode&^fs.ModePerm != 0 || o.mode&0o600 != 0o600:
		return nil, fmt.Errorf("mode %#o must be permissions that let the owner read and write, such as 0640", uint32(o.mode))
	case o.maxOpen < 1:
		return nil, errors.New("the number of open files must be at least 1")
	}
	return o, nil
}

func (o *options) formatter() *text.Formatter {
	if o.location == time.UTC {
		return text.NewFormatter(append([]text.Option{text.WithUTC()}, o.format...)...)
	}
	return text.NewFormatter(o.format...)
}

// dirMode lets those who may read the files enter their directory.
func (o *options) dirMode() fs.FileMode { return o.mode | o.mode&0o444>>2 }

// periodOf numbers the stretches of one length on the local clock.
func (o *options) periodOf(t time.Time, length time.Duration) int64 {
	if length == 0 {
		return 0
	}
	_, offset := t.In(o.location).Zone()
	return (t.UnixNano() + int64(offset)*int64(time.Second)) / int64(length)
}
