//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	periods = 5
	// allowedGrowth is how far the last period's peak may lie above the first two's.
	allowedGrowth = 1.25
	// sendBuffer keeps the count of lines sent close to that of lines taken in.
	sendBuffer = 16 << 10
)

// watchMemory has every client send as fast as the hub lets it, while the hub's
// one sink is a port on which nothing listens.
func watchMemory(scratch string) error {
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return err
	}
	dead, err := freeAddr()
	if err != nil {
		return err
	}
	hub, err := startHub(dir, "history: {max_size: 1GiB}", "socket: tcp://"+dead)
	if err != nil {
		return err
	}
	var senders sync.WaitGroup
	defer senders.Wait()
	defer hub.stop()

	var sent, cutOff atomic.Int64
	text := makeLines(0, 50)
	for range *clients {
		c, err := net.Dial("tcp", hub.addr)
		if err != nil {
			return err
		}
		defer c.Close()
		_ = c.(*net.TCPConn).SetWriteBuffer(sendBuffer)
		senders.Go(func() {
			for _, err := c.Write(text); err == nil; _, err = c.Write(text) {
				sent.Add(int64(bytes.Count(text, []byte("\n"))))
			}
			cutOff.Add(1)
		})
	}

	fmt.Printf("%d clients at full speed, and a dead sink\n", *clients)
	var peaks [periods]int
	for i := range peaks {
		before := sent.Load()
		for end := time.Now().Add(*duration / periods); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
			resident, err := hub.residentMiB()
			if err != nil {
				return err
			}
			peaks[i] = max(peaks[i], resident)
		}
		fmt.Printf("  after %4s: %9d lines sent, peak memory %d MiB\n", time.Duration(i+1)**duration/periods, sent.Load(), peaks[i])
		if sent.Load() == before || cutOff.Load() > 0 {
			return errors.New("the hub stopped taking lines")
		}
	}
	if float64(peaks[periods-1]) > allowedGrowth*float64(max(peaks[0], peaks[1])) {
		return errors.New("memory does not stay flat")
	}
	return nil
}
