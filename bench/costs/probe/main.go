// Probe is a small program that logs with shout, for package costs to measure.
// It prints how long its handler took to make and its first call to return,
// and then logs at the rate that it is given until its input ends.
package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/shout/shout"
)

func main() {
	rate, _ := strconv.Atoi(os.Args[1])
	start := time.Now()
	h := shout.NewHandler(shout.WithConsole(shout.ConsoleOff))
	defer h.Close()
	made, log := time.Since(start), slog.New(h)
	log.Info("started")
	fmt.Println(int64(made), int64(time.Since(start)))
	if rate > 0 {
		go logAt(log, rate)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func logAt(log *slog.Logger, rate int) {
	start, logged := time.Now(), 0
	for range time.Tick(max(time.Second/time.Duration(rate), time.Millisecond)) {
		for due := int(time.Since(start).Seconds() * float64(rate)); logged < due; logged++ {
			log.Info("request served", "method", "GET", "path", "/api/v1/orders", "status", 200, "bytes", logged, "took", time.Millisecond)
		}
	}
}
