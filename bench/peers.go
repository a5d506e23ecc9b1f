package main

import (
	"io"
	"log/slog"

	"github.com/lmittmann/tint"
	phuslu "github.com/phuslu/log"
	"github.com/rs/zerolog"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"go.uber.org/zap/zapcore"
)

// A peer is another logger, as a slog handler that makes one Write an event.
type peer struct {
	name    string
	handler func(io.Writer) slog.Handler
}

var (
	slogPeer   = peer{"slog", func(w io.Writer) slog.Handler { return slog.NewJSONHandler(w, nil) }}
	phusluPeer = peer{"phuslu", func(w io.Writer) slog.Handler { return phuslu.SlogNewJSONHandler(w, nil) }}
	tintPeer   = peer{"tint", func(w io.Writer) slog.Handler { return tint.NewTextHandler(w, nil) }}

	peers = []peer{
		slogPeer, phusluPeer, tintPeer,
		{"zerolog", func(w io.Writer) slog.Handler { return zerolog.NewSlogHandler(zerolog.New(w)) }},
		{"zap", func(w io.Writer) slog.Handler {
			encoder := zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig())
			return zapslog.NewHandler(zapcore.NewCore(encoder, zapcore.AddSync(w), zap.InfoLevel), zapslog.AddStacktraceAt(slog.LevelError+1))
		}},
	}
)

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }
