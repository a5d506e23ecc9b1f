package route

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shout/shout/internal/bytesize"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/command"
	"github.com/shout/shout/sink/file"
	"github.com/shout/shout/sink/loopback"
	"github.com/shout/shout/sink/otlp"
	"github.com/shout/shout/sink/socket"
	"github.com/shout/shout/sink/text"
	"github.com/shout/shout/sink/webhook"
)

// options collects those options of a sink that the file asks for.
type options[O any] []O

func (o *options[O]) addIf(wanted bool, option O) {
	if wanted {
		*o = append(*o, option)
	}
}

// A format is "text", "json", or blank for the sink's default.
type format string

func (f *format) UnmarshalText(name []byte) error {
	if *f = format(strings.ToLower(string(name))); *f != "text" && *f != "json" {
		return fmt.Errorf("unknown format %.60q: use text or json", name)
	}
	return nil
}

// A secret is a text in which ${NAME} stands for an environment variable.
type secret string

var variable = regexp.MustCompile(`\$\{\w+\}`)

func (s *secret) UnmarshalText(text []byte) (err error) {
	*s = secret(variable.ReplaceAllStringFunc(string(text), func(reference string) string {
		value := os.Getenv(strings.Trim(reference, "${}"))
		if value == "" {
			err = fmt.Errorf("the variable %s is not set", reference)
		}
		return value
	}))
	return err
}

// A mode is a file's permissions, in octal with or without a leading zero.
type mode fs.FileMode

func (m *mode) UnmarshalText(digits []byte) error {
	n, err := strconv.ParseUint(strings.TrimPrefix(string(digits), "0o"), 8, 9)
	if *m = mode(n); err != nil {
		return fmt.Errorf("want permissions such as 0640, not %.60q", digits)
	}
	return nil
}

type textArgs struct {
	Format format
	Color  text.Color
	UTC    bool
}

func openText(args textArgs, _ Env) (sink.Sink, error) {
	opts := options[text.Option]{text.WithColor(args.Color), text.WithHostIfSeveral()}
	opts.addIf(args.Format == "json", text.WithJSON())
	opts.addIf(args.UTC, text.WithUTC())
	return text.New(os.Stdout, opts...), nil
}

type fileArgs struct {
	Path         string `shout:"main,required"`
	Format       format
	MaxSize      *bytesize.Size `yaml:"max_size"`
	RotateEvery  time.Duration  `yaml:"rotate_every"`
	Compress     bool
	MaxAge       time.Duration `yaml:"max_age"`
	MaxTotalSize bytesize.Size `yaml:"max_total_size"`
	MaxOpen      int           `yaml:"max_open"`
	Mode         mode
	UTC          bool
}

func openFile(args fileArgs, env Env) (sink.Sink, error) {
	if strings.HasPrefix(args.Path, "~") {
		return nil, errors.New("only a shell knows what ~ means: write the path in full")
	}
	opts := options[file.Option]{
		file.WithRotateEvery(args.RotateEvery), file.WithMaxAge(args.MaxAge),
		file.WithMaxTotalSize(int64(args.MaxTotalSize)), file.WithErrorHandler(env.OnError),
	}
	if args.MaxSize != nil {
		opts = append(opts, file.WithMaxSize(int64(*args.MaxSize)))
	}
	opts.addIf(args.Format == "text", file.WithText(text.WithHost()))
	opts.addIf(args.Compress, file.WithCompression())
	opts.addIf(args.MaxOpen != 0, file.WithMaxOpen(args.MaxOpen))
	opts.addIf(args.Mode != 0, file.WithMode(fs.FileMode(args.Mode)))
	opts.addIf(args.UTC, file.WithUTC())
	return file.NewTree(args.Path, opts...)
}

type socketArgs struct {
	Address string `shout:"main,required"`
	Format  format
	CA      string
	Timeout time.Duration
}

func openSocket(args socketArgs, env Env) (sink.Sink, error) {
	opts := options[socket.Option]{socket.WithErrorHandler(env.OnError)}
	opts.addIf(args.Format == "text", socket.WithText(text.WithHost()))
	opts.addIf(args.Timeout != 0, socket.WithTimeout(args.Timeout))
	trust, err := conn.Trusting(args.CA)
	if err != nil {
		return nil, err
	}
	opts.addIf(trust != nil, socket.WithTLS(trust))
	return socket.New(args.Address, opts...)
}

type httpArgs struct {
	URL     secret `shout:"main,required"`
	Headers map[string]secret
	CA      string
}

// httpOptions returns the options that package otlp and package webhook each have.
func httpOptions[O any](args httpArgs, withHeader func(name, value string) O, withClient func(*http.Client) O) (options[O], error) {
	var opts options[O]
	for name, value := range args.Headers {
		opts = append(opts, withHeader(name, string(value)))
	}
	trust, err := conn.Trusting(args.CA)
	opts.addIf(trust != nil, withClient(&http.Client{Transport: &http.Transport{
		TLSClientConfig: trust, Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute,
	}}))
	return opts, err
}

func openOTLP(args httpArgs, _ Env) (sink.Sink, error) {
	opts, err := httpOptions(args, otlp.WithHeader, otlp.WithClient)
	if err != nil {
		return nil, err
	}
	return otlp.New(string(args.URL), opts...)
}

type webhookArgs struct {
	HTTP     httpArgs `yaml:",inline"`
	Interval time.Duration
}

func openWebhook(args webhookArgs, _ Env) (sink.Sink, error) {
	opts, err := httpOptions(args.HTTP, webhook.WithHeader, webhook.WithClient)
	if err != nil {
		return nil, err
	}
	opts.addIf(args.Interval != 0, webhook.WithInterval(args.Interval))
	return webhook.New(string(args.HTTP.URL), opts...)
}

type commandArgs struct {
	Run               []string `shout:"main,required"`
	Format            format
	Interval, Timeout time.Duration
}

func openCommand(args commandArgs, _ Env) (sink.Sink, error) {
	var opts options[command.Option]
	opts.addIf(args.Format == "text", command.WithText())
	opts.addIf(args.Interval != 0, command.WithInterval(args.Interval))
	opts.addIf(args.Timeout != 0, command.WithTimeout(args.Timeout))
	s, err := command.New(args.Run, opts...)
	if err != nil && strings.Contains(args.Run[0], " ") {
		return nil, fmt.Errorf("%w: no shell reads this, so write a list such as [program, argument]", err)
	}
	return s, err
}

func openLoopback(_ struct{}, env Env) (sink.Sink, error) {
	return loopback.New(env.Conn, env.Route, loopback.WithPrefix(env.Prefix)), nil
}
