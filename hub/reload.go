package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shout/shout/hub/internal/history"
	"github.com/shout/shout/hub/internal/settings"
)

// Reload reads the settings file and the certificate again, and applies them
// with no connection or event lost. With an error, the old settings stay.
func (h *Hub) Reload() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return errors.New("the hub is stopping")
	}
	err := h.reloadLocked()
	if h.reloadError.Store(&err); err != nil {
		h.log.Error("keeping the old settings", "error", err)
	} else {
		h.log.Info("reloaded the settings", "routes", len(h.settings.Load().Routes))
	}
	return err
}

func (h *Hub) reloadLocked() error {
	asked, old := time.Now(), h.settings.Load()
	next, err := h.config.load()
	if err != nil {
		return err
	}
	if keys := needRestart(old, &next); len(keys) > 0 {
		return fmt.Errorf("%s: a change of %s needs a restart", h.config.file, strings.Join(keys, ", "))
	}
	if err := h.routes.Apply(next.Routes, asked); err != nil {
		return err
	}
	// Last, since lower limits delete events.
	if h.broker != nil && next.History != old.History {
		if _, err := history.Own(context.Background(), h.js, h.bus.Prefix, limitsOf(&next)); err != nil {
			return errors.Join(err, h.routes.Apply(old.Routes, asked))
		}
	}
	h.settings.Store(&next)
	h.ingest.Update(h.ingestConfig())
	return nil
}

// needRestart returns the keys that differ and that no reload can change.
func needRestart(a, b *settings.Settings) (keys []string) {
	for key, differs := range map[string]bool{
		"nats":                a.NATS != b.NATS,
		"listen":              a.Listen != b.Listen,
		"tls (on or off)":     (a.TLS == nil) != (b.TLS == nil),
		"hosts":               !slices.Equal(a.Hosts, b.Hosts),
		"require_write_token": a.RequireWriteToken != b.RequireWriteToken,
		"collect":             a.Collect != b.Collect,
	} {
		if differs {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
