package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/hubdir"
	"github.com/shout/shout/sink/text"
)

// answerWait is more than the slowest reload takes.
const answerWait = time.Minute

// A Client talks to a hub: this user's own through its socket, or any by its
// URL and the token in SHOUT_TOKEN.
type Client struct{ url, ca string }

// NewClient defines the flags that name the hub. Parse them before any request.
func NewClient(f *cli.Flags) *Client {
	c := new(Client)
	f.StringVar(&c.url, "hub", "", "`URL` of another hub than this user's; its token goes in $SHOUT_TOKEN")
	f.StringVar(&c.ca, "ca", "", "`file` of the TLS authorities to trust for -hub (default $SHOUT_CA)")
	return c
}

// Status returns the hub's state.
func (c *Client) Status(ctx context.Context) (s Status, err error) {
	body, err := c.request(ctx, http.MethodGet, StatusPath)
	if err == nil && json.Unmarshal([]byte(body), &s) != nil {
		err = errors.New("the answer is not a hub's status")
	}
	return s, err
}

// Reload makes the hub read its file again, and returns what it says.
func (c *Client) Reload(ctx context.Context) (string, error) {
	body, err := c.request(ctx, http.MethodPost, ReloadPath)
	return escapeLines(body), err
}

// Link returns the address that opens the page, with the token.
func (c *Client) Link(ctx context.Context) (string, error) {
	body, err := c.request(ctx, http.MethodGet, LinkPath)
	return escapeLines(body), err
}

// Pool returns a memory pool's events, oldest first, and if asked to empties it.
func (c *Client) Pool(ctx context.Context, name string, take bool) (events []event.Event, err error) {
	method := http.MethodGet
	if take {
		method = http.MethodDelete
	}
	body, err := c.request(ctx, method, PoolsPath+url.PathEscape(name))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(body) {
		e, err := event.Decode(strings.TrimSpace(line))
		if err != nil {
			return events, err
		}
		events = append(events, e)
	}
	return events, nil
}

func (c *Client) request(ctx context.Context, method, path string) (string, error) {
	base, transport, err := c.target()
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, nil)
	if err != nil {
		return "", errors.New("-hub takes a URL such as https://logs.example:4280")
	}
	if token := strings.TrimSpace(os.Getenv("SHOUT_TOKEN")); c.url != "" && token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport.DisableKeepAlives, transport.ResponseHeaderTimeout = true, answerWait
	response, err := transport.RoundTrip(request) // which follows no redirect
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return "", errors.New("the hub wants its token: set SHOUT_TOKEN to what the file \"token\" in its data directory holds")
	case response.StatusCode != http.StatusOK:
		return "", errors.New(cmp.Or(escapeLines(string(body)), response.Status))
	}
	return string(body), err
}

func (c *Client) target() (base string, transport *http.Transport, err error) {
	if c.url == "" {
		return "http://hub", &http.Transport{DialContext: dialOwn}, nil
	}
	if base = strings.TrimSuffix(c.url, "/"); !strings.Contains(base, "://") {
		base = "http://" + base
	}
	trust, err := conn.Trusting(cmp.Or(c.ca, conn.FromEnv().CA))
	return base, &http.Transport{TLSClientConfig: trust}, err
}

func dialOwn(ctx context.Context, _, _ string) (net.Conn, error) {
	c, err := hubdir.Dial(ctx, dirs.FromEnv())
	if err != nil {
		return nil, fmt.Errorf("found no running hub of this user: start one with \"shout serve\", check SHOUT_DIR, or name one with -hub (%w)", err)
	}
	return c, nil
}

// escapeLines makes text safe for a terminal, and keeps its line breaks.
func escapeLines(s string) string {
	lines := strings.Split(strings.TrimSpace(s), "\n")
	for i, line := range lines {
		lines[i] = text.Escape(line)
	}
	return strings.Join(lines, "\n")
}
