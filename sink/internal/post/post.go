// Package post sends request bodies to one HTTP address, for the sinks that do so.
package post

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/shout/shout/internal/ctxtime"
)

const (
	timeout       = 30 * time.Second
	maxRetryAfter = 5 * time.Minute
	maxAnswer     = 64 << 10
)

// Settings are what a user may choose.
type Settings struct {
	Header http.Header
	Client *http.Client // nil for one of the Target's own
}

// A Target is an address to post to. Its errors show only the host, since any
// other part of a URL can be a credential. It is not safe for concurrent use.
type Target struct {
	URL *url.URL

	header    http.Header
	client    http.Client
	transport *http.Transport // if it is the Target's own
	notBefore time.Time       // as the server asked
}

// New checks the address. It does not connect.
func New(address string, s Settings) (*Target, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("the URL must be valid, and start with http:// or https:// and a host")
	}
	for name, values := range s.Header {
		if name == "" || strings.ContainsAny(name, " :\r\n") || strings.ContainsAny(strings.Join(values, ""), "\r\n") {
			return nil, errors.New("a header has a line break, or a space or colon in its name")
		}
	}
	t := &Target{URL: u, header: s.Header}
	if s.Client != nil {
		t.client = *s.Client
	} else {
		t.transport = &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
		t.client.Transport = t.transport
	}
	t.client.Timeout = cmp.Or(t.client.Timeout, timeout)
	// Most redirects turn the POST into a GET, whose success would mean nothing.
	t.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return t, nil
}

// Post sends a body, once any wait that the server asked for is over, and
// returns the answer. A status other than 2xx is an error that [BlamesBody] can judge.
func (t *Target) Post(ctx context.Context, body []byte) ([]byte, error) {
	if err := WaitUntil(ctx, t.notBefore); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, t.withoutURL(err)
	}
	request.Header = t.header.Clone()
	response, err := t.client.Do(request)
	if err != nil {
		return nil, t.withoutURL(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // the status has decided
	if response.StatusCode/100 == 2 {
		return answer, nil
	}
	t.notBefore = time.Now().Add(min(retryAfter(response.Header.Get("Retry-After")), maxRetryAfter))
	return nil, &statusError{t.URL.Host, response.StatusCode, t.Excerpt(string(answer))}
}

func (t *Target) withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("posting to %s: %w", t.URL.Host, err)
}

// Excerpt returns the start of a server's words, quoted, less any credential
// that they repeat.
func (t *Target) Excerpt(words string) string {
	const shortestSecret = 6
	password, _ := t.URL.User.Password()
	secrets := append(strings.Split(t.URL.Path, "/"), t.URL.RawQuery, password)
	for _, group := range []map[string][]string{t.header, t.URL.Query()} {
		for name, values := range group {
			if !strings.HasPrefix(name, "Content-") {
				secrets = append(secrets, strings.Fields(strings.Join(values, " "))...)
			}
		}
	}
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			words = strings.ReplaceAll(words, secret, "***")
		}
	}
	return fmt.Sprintf("%.200q", strings.TrimSpace(words))
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}

// Close closes the idle connections, unless the client is the user's.
func (t *Target) Close() {
	if t.transport != nil {
		t.transport.CloseIdleConnections()
	}
}

// A statusError is an answer that is no success.
type statusError struct {
	host    string
	status  int
	excerpt string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s answered %d %s: %s", e.host, e.status, http.StatusText(e.status), e.excerpt)
}

// BlamesBody reports whether err says that sending the same body again is of
// no use. An internal server error may mean either, and counts once overdue.
func BlamesBody(err error, overdue bool) bool {
	failure, ok := errors.AsType[*statusError](err)
	if !ok {
		return false
	}
	switch failure.status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return true
	}
	return overdue && failure.status == http.StatusInternalServerError
}

// WaitUntil returns nil at a time, or the error of ctx if that is done first.
func WaitUntil(ctx context.Context, at time.Time) error {
	if wait := time.Until(at); wait > 0 {
		ctxtime.Sleep(ctx, wait)
	}
	return ctx.Err()
}
