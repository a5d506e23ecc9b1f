//go:build linux

package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/shout/shout"
	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/job"
)

const (
	template   = `'{{.Time.Format "15:04:05"}} {{.Service}} {{.Field "req.path"}} {{.Message}}'`
	jqTemplate = `'"\(.time[11:19]) \(.service) \(.fields.req.path) \(.message)"'`
)

var tailRows = []row{
	{name: "tail: text", run: onFile(all, "shout-tail")},
	{"tail: json", onFile(all, "shout-tail -format json"), "jq", onFile(all, "jq -c .")},
	{"tail: template", onFile(all, "shout-tail -format "+template), "jq", onFile(all, "jq -r "+jqTemplate)},
	{name: "tail: template with if", run: onFile(all, `shout-tail -format '{{if eq .Type "error"}}!{{end}}{{printf "%-8s" .Service}} {{.Message}}'`)},
	{name: "tail: fields", run: onFile(all, "shout-tail -fields req.path,took")},
	{"tail: where", onFile(failures, "shout-tail -format json -where 'status >= 500'"), "jq", onFile(failures, "jq -c 'select(.fields.status >= 500)'")},
	{"tail: grep", onFile(failures, "shout-tail -format json -grep timeout"), "grep", onFile(failures, "grep timeout")},
	{"tail: grep, any case", onFile(failures, "shout-tail -format json -grep '(?i)time.?OUT'"), "grep", onFile(failures, "grep -iE 'time.?OUT'")},
	{name: "tail: last 100", run: onFile(upTo(100), "shout-tail -n 100")},
	{name: "tail: stats", run: onFile(upTo(1), "shout-tail -stats -format json")},
	{"tail: gzip", onPacked("shout-tail -format json"), "gzip -dc", onPacked("gzip -dc")},
}

func onFile(lines share, line string) trial {
	return func(s *site) cost { return (&hub{dir: s.dir}).run(s.n, lines, line+" "+s.file()) }
}

func onPacked(line string) trial {
	return func(s *site) cost {
		here := &hub{dir: s.dir}
		here.run(s.n, nil, "gzip -1kf "+s.file())
		return here.run(s.n, all, line+" "+s.file()+".gz")
	}
}

const history = "shout-tail -url $URL -follow=false -format json "

var historyRows = []row{
	{name: "history: last 100", run: onHub(upTo(100), history+"-n 100")},
	{name: "history: since", run: onHub(all, history+"-since 1d")},
	{name: "history: grep", run: onHub(failures, history+"-grep timeout")},
	{name: "history: last of a rare kind", run: onHub(upTo(1), history+"-n 1 -where n==0")},
}

func onHub(lines share, line string) trial {
	return func(s *site) cost { return s.hub().run(s.n, lines, line) }
}

// stored counts the events in the hub's stream.
func (h *hub) stored() int { return h.histogram("") }

var commandRows = []row{
	{name: "shout serve, to a first status", run: func(s *site) cost {
		var h *hub
		defer func() { h.stop() }()
		routes := s.scaled(5000)
		return measure(0, routes, func() { h = s.startHub(manyRoutes(routes)) })
	}},
	{name: "shout pipe", run: storing("shout pipe -url $URL <")},
	{name: "shout run", run: storing("shout run -url $URL -- cat > /dev/null")},
	{name: "shout recover", run: recovering},
	{name: "shout check", run: withRoutes(all, "shout check hub.yaml | grep -o redact")},
	{name: "shout reload", run: withRoutes(nil, "shout reload")},
	{name: "shout status", run: withRoutes(all, "shout status | grep memory")},
	{name: "shout pool", run: pooling},
	{name: "shout ps", run: withPrograms(false, all, "shout ps -format json")},
	{name: "shout ps -url", run: withPrograms(true, all, "shout ps -url $URL -format json")},
	{name: "shout level", run: withPrograms(false, nil, "shout level '*' debug")},
	{name: "shout jobs", run: listingJobs},
}

// scaled returns a number of things that are fewer than events.
func (s *site) scaled(eventsEach int) int { return max(s.n/eventsEach, 1) }

func storing(line string) trial {
	return func(s *site) cost {
		h := s.startHub(noRoutes)
		defer h.stop()
		c := h.run(s.n, nil, line+" "+s.file())
		expect(line, h.stored(), s.n)
		return c
	}
}

func manyRoutes(n int) string {
	var settings strings.Builder
	settings.WriteString("routes:\n")
	for i := range n {
		fmt.Fprintf(&settings, "- {name: r%d, filter: {service: s%[1]d, where: status >= 500}, steps: [redact: email], sinks: [memory: recent]}\n", i)
	}
	return settings.String()
}

func withRoutes(lines share, line string) trial {
	return func(s *site) cost {
		routes := s.scaled(5000)
		h := s.startHub(manyRoutes(routes))
		defer h.stop()
		return h.run(routes, lines, line)
	}
}

func pooling(s *site) cost {
	n := s.scaled(10)
	h := s.startHub(fmt.Sprintf("routes: [{name: all, sinks: [memory: {name: all, max_events: %d, max_size: 1GB}]}]", n))
	defer h.stop()
	h.run(n, nil, fmt.Sprintf("head -n %d %s | shout pipe -url $URL", n, s.file()))
	h.awaitRoute(n)
	return h.run(n, all, "shout pool -format json all")
}

func (h *hub) handler(opts ...shout.Option) *shout.Handler {
	return shout.NewHandler(append(opts, shout.WithDir(h.dir), shout.WithConsole(shout.ConsoleOff), shout.WithWaitWhenFull())...)
}

func withPrograms(byURL bool, lines share, line string) trial {
	return func(s *site) cost {
		h, url := s.startHub("collect: false"), ""
		defer h.stop()
		if byURL {
			url = h.NATS
		}
		for range s.scaled(5000) {
			program := h.handler(shout.WithURL(url))
			defer program.Close()
			slog.New(program).Info("ready")
			rig.Check(program.Flush(context.Background()))
		}
		return h.run(s.scaled(5000), lines, line)
	}
}

func listingJobs(s *site) cost {
	h, n := s.startHub(noRoutes), s.scaled(100)
	defer h.stop()
	program := h.handler(shout.WithURL(h.NATS))
	for range n {
		job.Start(job.WithLogger(context.Background(), slog.New(program)), "resize")
	}
	defer program.Close()
	rig.Check(program.Flush(context.Background()))
	return h.run(n, all, "shout jobs -url $URL -once -format json")
}

// recovering sends the spool of a program that died while the hub was frozen.
func recovering(s *site) cost {
	h, n := s.startHub(noRoutes), s.scaled(10)
	defer h.stop()
	spools := "SHOUT_DIR=" + filepath.Join(h.dir, "elsewhere") // or the hub would send them
	rig.Check(syscall.Kill(h.PID, syscall.SIGSTOP))
	h.run(n, nil, fmt.Sprintf("env %s SHOUT_URL=$URL %s=1 %s -events %d", spools, victimVariable, rig.Must(os.Executable()), n))
	rig.Check(syscall.Kill(h.PID, syscall.SIGCONT))
	c := h.run(n, nil, "env "+spools+" shout recover -url $URL")
	expect("shout recover", h.stored(), n)
	return c
}

const victimVariable = "PARTS_VICTIM"

func logAndDie() {
	rig.Mixed.Run(shout.NewHandler(shout.WithConsole(shout.ConsoleOff)), *usual)
	os.Exit(0)
}
