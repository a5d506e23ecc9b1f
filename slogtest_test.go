package shout_test

import (
	"encoding/json"
	"log/slog"
	"maps"
	"testing"
	"testing/slogtest"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/internal/natstest"
)

// TestSlogtest reads each record back as any NATS client would.
func TestSlogtest(t *testing.T) {
	server := natstest.Run(t)
	nc := natstest.Connect(t, server.URL())
	var sub *nats.Subscription

	slogtest.Run(t, func(t *testing.T) slog.Handler {
		var err error
		sub, err = nc.SubscribeSync("shout.info.>")
		require.NoError(t, err)
		require.NoError(t, nc.Flush())
		h, _ := open(t, shout.WithURL(server.URL()), shout.WithSource())
		return h
	}, func(t *testing.T) map[string]any {
		m, err := sub.NextMsg(natstest.Patience)
		require.NoError(t, err)
		var line map[string]any
		require.NoError(t, json.Unmarshal(m.Data, &line))

		result := map[string]any{slog.MessageKey: line["message"]}
		for _, key := range []string{slog.TimeKey, slog.LevelKey, slog.SourceKey} {
			if value, ok := line[key]; ok {
				result[key] = value
			}
		}
		fields, _ := line["fields"].(map[string]any)
		maps.Copy(result, fields)
		return result
	})
}
