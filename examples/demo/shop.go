package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"
)

// A shop is the loggers of a few services that serve requests together.
type shop struct {
	gateways                      []*slog.Logger
	checkout, payments, inventory *slog.Logger
}

// The card provider has a bad minute in every six.
const (
	incidentEvery  = 6 * time.Minute
	incidentLength = time.Minute
)

// trade serves requests until ctx ends. It starts in the past and catches up at
// once, so that the page has a history to show.
func (s *shop) trade(ctx context.Context, past time.Duration) {
	var requests sync.WaitGroup
	defer requests.Wait()
	opened := time.Now().Add(-past)
	for at := opened; sleep(ctx, time.Until(at)); {
		open := at.Sub(opened)
		r := &request{
			ctx: ctx, clock: at, trace: fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()),
			incident: (open+incidentEvery*2/3)%incidentEvery < incidentLength,
		}
		if time.Since(at) > time.Second {
			s.serve(r) // the past takes no time, and so stays in order
		} else {
			requests.Go(func() { s.serve(r) })
		}
		perSecond := 4 + 1.5*math.Sin(open.Minutes()/1.3)
		at = at.Add(time.Duration(rand.ExpFloat64() / perSecond * float64(time.Second)))
	}
}

// A request has a clock of its own, which may be in the past.
type request struct {
	ctx      context.Context
	clock    time.Time
	trace    string
	incident bool
}

// spend moves the clock on by about d, and returns by how much.
func (r *request) spend(d time.Duration) time.Duration {
	d = time.Duration(float64(d) * (0.5 + rand.Float64())).Round(100 * time.Microsecond)
	r.clock = r.clock.Add(d)
	time.Sleep(time.Until(r.clock))
	return d
}

// log is logger.Log at the request's own time.
func (r *request) log(logger *slog.Logger, component string, level slog.Level, message string, args ...any) {
	handler := logger.With("component", component).Handler()
	if handler.Enabled(r.ctx, level) {
		record := slog.NewRecord(r.clock, level, message, 0)
		record.Add(append(args, "trace_id", r.trace)...)
		_ = handler.Handle(r.ctx, record)
	}
}

func pick[T any](choices ...T) T { return choices[rand.IntN(len(choices))] }

func (s *shop) serve(r *request) {
	began, gateway := r.clock, pick(s.gateways...)
	method, path, status, level := "GET", pick("/cart", "/search", "/products/lamp-oak", "/products/mug-blue"), 200, slog.LevelInfo
	r.log(gateway, "auth", slog.LevelDebug, "session found", "user", 1000+rand.IntN(400), "took", r.spend(time.Millisecond))
	if rand.IntN(3) > 0 {
		s.lookUpStock(r)
	} else if method, path, status = "POST", "/orders", 201; s.placeOrder(r) != nil {
		status, level = 502, slog.LevelWarn
	}
	r.spend(2 * time.Millisecond)
	r.log(gateway, "http", level, method+" "+path, "status", status, "took", r.clock.Sub(began), "bytes", 300+rand.IntN(9000))
}

func (s *shop) lookUpStock(r *request) {
	sku := pick("lamp-oak", "mug-blue", "rug-wool", "vase-tall")
	if rand.IntN(5) > 0 {
		r.log(s.inventory, "cache", slog.LevelDebug, "hit", "sku", sku, "took", r.spend(time.Millisecond))
		return
	}
	const query = "SELECT on_hand FROM stock WHERE sku = $1"
	if rand.IntN(10) == 0 {
		r.log(s.inventory, "db", slog.LevelWarn, "slow query", "took", r.spend(400*time.Millisecond), "query", query)
	}
	r.log(s.inventory, "stock", slog.LevelInfo, "stock refreshed", "sku", sku, "on_hand", rand.IntN(80), "took", r.spend(6*time.Millisecond))
}

func (s *shop) placeOrder(r *request) (err error) {
	order, cents := 7_300_000_000_000_000_000+rand.Int64N(1e12), 900+100*rand.IntN(200)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
			r.log(s.checkout, "orders", slog.LevelError, "panic while placing an order", "error", err, "order", order, "stack", string(debug.Stack()))
		}
	}()
	receipt, err := s.charge(r, order, cents)
	if err != nil {
		r.log(s.checkout, "orders", slog.LevelError, "order failed", "error", err, "order", order)
		return err
	}
	r.spend(3 * time.Millisecond)
	r.log(s.checkout, "orders", slog.LevelInfo, "order placed", "order", order, "receipt", receipt.number,
		slog.Group("cart", "items", 1+rand.IntN(4), "cents", cents, "currency", "EUR"))
	return nil
}

type receipt struct{ number string }

// charge has a bug for the demo to show: now and then it returns neither a receipt nor an error.
func (s *shop) charge(r *request, order int64, cents int) (*receipt, error) {
	r.log(s.payments, "cards", slog.LevelDebug, "calling the provider", "order", order, "idle_connections", rand.IntN(8))
	if r.incident || rand.IntN(60) == 0 {
		r.log(s.payments, "cards", slog.LevelWarn, "provider is slow, retrying", "attempt", 1, "took", r.spend(300*time.Millisecond), "order", order)
		switch rand.IntN(5) {
		case 0:
			return nil, nil
		case 1, 2, 3:
			r.spend(300 * time.Millisecond)
			return nil, errors.New("charge card: context deadline exceeded")
		}
	}
	r.log(s.payments, "cards", slog.LevelInfo, "card charged", "cents", cents, "brand", pick("visa", "mastercard"), "took", r.spend(80*time.Millisecond), "order", order)
	return &receipt{fmt.Sprintf("R-%06d", rand.IntN(1e6))}, nil
}
