package main

import (
	"context"

	"github.com/shout/shout/hub"
)

func runServe(ctx context.Context, args []string) error { return hub.Serve(ctx, "shout serve", args) }
