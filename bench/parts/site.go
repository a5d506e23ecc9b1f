//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/shout/shout/bench/internal/rig"
	"github.com/shout/shout/internal/admin"
)

// A site is a directory with n events, in the file events.log and in a hub.
// Each is made when a row first asks for it.
type site struct {
	n    int
	dir  string
	file func() string
	hub  func() *hub
	hubs []*hub
}

func newSite(parent string, n int) *site {
	s := &site{n: n, dir: rig.Must(os.MkdirTemp(parent, ""))}
	s.file = sync.OnceValue(func() string {
		file := rig.Must(os.Create(filepath.Join(s.dir, "events.log")))
		out := bufio.NewWriter(file)
		for e := range traffic(n) {
			rig.Must(out.Write(append(e.AppendJSON(out.AvailableBuffer()), '\n')))
		}
		rig.Check(out.Flush())
		rig.Check(file.Close())
		return file.Name()
	})
	s.hub = sync.OnceValue(func() *hub {
		// A route that is put back later goes on where it stopped: before all the events.
		h := s.startHub(stepRoutes(steps...))
		h.configure(noRoutes)
		h.run(n, nil, "shout pipe -url $URL < "+s.file())
		return h
	})
	return s
}

func (s *site) close() {
	for _, h := range s.hubs {
		h.stop()
	}
}

const noRoutes = "routes: []"

// A hub is a process of shout serve, with a SHOUT_DIR of its own.
type hub struct {
	admin.Status
	dir, token string
	stop       func()
}

func (s *site) startHub(settings string) *hub {
	h := &hub{dir: rig.Must(os.MkdirTemp(s.dir, ""))}
	rig.Check(os.WriteFile(filepath.Join(h.dir, "hub.yaml"), []byte(settings), 0o600))
	cmd := h.command("shout serve -config hub.yaml -nats 127.0.0.1:0 -listen 127.0.0.1:0 2> hub.log")
	rig.Check(cmd.Start())
	h.stop = sync.OnceFunc(func() {
		rig.Check(cmd.Process.Signal(syscall.SIGTERM))
		rig.Check(cmd.Wait())
	})
	await("the hub", func() bool {
		status, _ := h.command("shout status -format json").Output()
		return json.Unmarshal(status, &h.Status) == nil
	})
	h.token = strings.TrimSpace(string(rig.Must(os.ReadFile(filepath.Join(h.dir, "hub", "token")))))
	s.hubs = append(s.hubs, h)
	return h
}

// configure gives the hub new settings.
func (h *hub) configure(settings string) {
	rig.Check(os.WriteFile(filepath.Join(h.dir, "hub.yaml"), []byte(settings), 0o600))
	rig.Check(h.request(http.MethodPost, admin.ReloadPath).Close())
}

func (h *hub) request(method, path string) io.ReadCloser {
	request := rig.Must(http.NewRequest(method, h.URL+path, nil))
	request.Header.Set("Authorization", "Bearer "+h.token)
	response := rig.Must(http.DefaultClient.Do(request)) //nolint:bodyclose // the caller does
	expect(path, response.StatusCode, http.StatusOK)
	return response.Body
}

// command returns a shell's command line, in which $URL is the hub's NATS server.
func (h *hub) command(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", "exec "+line)
	cmd.Dir, cmd.SysProcAttr = h.dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Env = []string{"PATH=" + rig.Must(filepath.Abs(*commands)) + ":" + os.Getenv("PATH"), "SHOUT_DIR=" + h.dir, "URL=" + h.NATS}
	return cmd
}

// run times a command line that deals with some items, and checks how many lines it prints.
func (h *hub) run(items int, lines share, line string) cost {
	var (
		printed lineCounter
		said    bytes.Buffer
	)
	cmd := h.command(line)
	cmd.Stdout, cmd.Stderr = &printed, &said
	rig.Check(cmd.Start())
	c := measure(cmd.Process.Pid, items, func() {
		if err := cmd.Wait(); err != nil {
			rig.Check(fmt.Errorf("%s: %w: %s", line, err, &said))
		}
	})
	if lines != nil {
		expect(line, printed.lines(), lines(items))
	}
	return c
}
