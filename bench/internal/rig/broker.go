// Package rig has what the benchmarks share: brokers in other processes, and
// the workloads.
package rig

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const brokerVariable = "BENCH_BROKER"

// Must returns v, or ends the benchmark.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Check ends the benchmark if err is not nil.
func Check(err error) {
	if err != nil {
		log.New(os.Stderr, "bench: ", 0).Fatal(err)
	}
}

// ServeIfBroker, called first in main, makes the process a NATS server if
// StartBrokers started it, or a subscriber if StartCounter did. That ends when its parent does.
func ServeIfBroker() {
	countIfCounter()
	settings := strings.Fields(os.Getenv(brokerVariable)) // the store, then any routes, its own first
	if len(settings) == 0 {
		return
	}
	o := &server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: settings[0], NoLog: true}
	if routes := server.RoutesFromStr(strings.Join(settings[1:], ",")); len(settings) > 1 {
		o.ServerName, o.Routes = routes[0].Port(), routes
		o.Cluster = server.ClusterOpts{Name: "bench", Host: "127.0.0.1", Port: Must(net.LookupPort("tcp", routes[0].Port()))}
	}
	s := Must(server.NewServer(o))
	s.Start()
	fmt.Println(s.ClientURL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// Brokers are NATS servers with JetStream on loopback, each a process.
type Brokers struct {
	URL  string
	PIDs []int
	stop []func()
}

// StartBrokers starts one server, or a cluster of n.
func StartBrokers(n int) *Brokers {
	var routes, urls []string
	for i := 0; i < n && n > 1; i++ {
		l := Must(net.Listen("tcp", "127.0.0.1:0"))
		routes = append(routes, "nats://"+l.Addr().String())
		l.Close()
	}
	b := new(Brokers)
	for i := range n {
		dir := Must(os.MkdirTemp("", "bench"))
		cmd := exec.Command(Must(os.Executable()))
		own := routes[min(i, len(routes)):]
		cmd.Env = append(os.Environ(), brokerVariable+"="+dir+" "+strings.Join(own, " ")+" "+strings.Join(routes[:len(routes)-len(own)], " "))
		in, out := Must(cmd.StdinPipe()), Must(cmd.StdoutPipe())
		Check(cmd.Start())
		urls = append(urls, strings.TrimSpace(Must(bufio.NewReader(out).ReadString('\n'))))
		b.PIDs = append(b.PIDs, cmd.Process.Pid)
		b.stop = append(b.stop, func() {
			in.Close()
			_ = cmd.Wait()
			os.RemoveAll(dir)
		})
	}
	b.URL = strings.Join(urls, ",")
	return b
}

// Stop ends the servers and removes their data.
func (b *Brokers) Stop() {
	for _, stop := range b.stop {
		stop()
	}
}

// CreateStream creates the stream SHOUT, with a replica on each server.
func (b *Brokers) CreateStream(nc *nats.Conn) jetstream.Stream {
	js := Must(jetstream.New(nc))
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "SHOUT", Subjects: []string{"shout.>"}, Replicas: len(b.PIDs)})
		if cancel(); err == nil || time.Now().After(deadline) {
			return Must(stream, err)
		}
	}
}
