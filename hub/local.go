package hub

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/hub/internal/collect"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/salvage"
)

const (
	// salvageEvery is how soon the hub finds what a dead program has left.
	salvageEvery = 5 * time.Second
	// lastWords is the time that a program's files may stay locked after its
	// socket has closed. It also spaces the searches out.
	lastWords = 250 * time.Millisecond
)

// startCollector starts on this user's programs: the live and the dead.
func (h *Hub) startCollector(ctx context.Context) error {
	gone := make(chan struct{}, 1)
	if h.settings.Load().Collect {
		stream, err := h.js.Stream(ctx, h.stream)
		if err != nil {
			return fmt.Errorf("cannot read the settings of the stream %s: %w", h.stream, err)
		}
		h.collector, err = collect.Start(collect.Config{
			Conn: h.nc, Root: h.bus.Dir, Prefix: h.bus.Prefix, MarksFile: h.dir.Path("collected.json"),
			MaxMessage: max(int(stream.CachedInfo().Config.MaxMsgSize), 0), Leases: h.broker != nil, Log: h.log,
			Gone: func() {
				select {
				case gone <- struct{}{}:
				default:
				}
			},
		})
		if err != nil {
			return err
		}
		h.atClose(h.collector.Close)
	}
	destinations, err := h.destinations()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	var salvaging sync.WaitGroup
	salvaging.Go(func() { h.keepSalvaging(ctx, salvage.Options{Settings: h.bus, Destinations: destinations}, gone) })
	h.atClose(func(context.Context) error {
		stop()
		salvaging.Wait()
		return nil
	})
	return nil
}

// destinations returns each name under which a program may have left events for this hub.
func (h *Hub) destinations() ([]string, error) {
	var names []string
	if h.collector != nil {
		names = append(names, conn.LocalDestination)
	}
	if h.broker == nil {
		client, err := h.bus.Client()
		return append(names, conn.Destination(client, h.bus.Prefix)), err
	}
	own := h.broker.Addr()
	hosts := append([]string{own.IP.String()}, h.settings.Load().Hosts...)
	if own.IP.IsLoopback() {
		hosts = hosts[:1] // another server may have this port under those names
	} else if own.IP.IsUnspecified() {
		hostname, _ := os.Hostname()
		hosts = append(hosts, "localhost", hostname)
		addresses, _ := net.InterfaceAddrs()
		for _, address := range addresses {
			ip, _, _ := strings.Cut(address.String(), "/")
			hosts = append(hosts, ip)
		}
	}
	for _, host := range hosts {
		names = append(names, conn.Destination(nats.Options{Url: net.JoinHostPort(host, strconv.Itoa(own.Port))}, h.bus.Prefix))
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

func (h *Hub) keepSalvaging(ctx context.Context, options salvage.Options, gone <-chan struct{}) {
	for failing := false; ; {
		found, err := salvage.Send(ctx, options)
		if found != (salvage.Result{}) {
			h.log.Info("sent what dead programs left", "events", found.Events, "crashes", found.Crashes, "damaged", found.Damaged)
		}
		if err != nil && !failing && ctx.Err() == nil {
			h.log.Warn("cannot send what dead programs left", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-gone:
			time.Sleep(lastWords)
		case <-time.After(salvageEvery):
		}
	}
}
