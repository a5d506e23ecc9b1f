package post_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/sink/internal/post"
)

func target(t *testing.T, url string, s post.Settings) *post.Target {
	target, err := post.New(url, s)
	require.NoError(t, err)
	t.Cleanup(target.Close)
	return target
}

func TestErrorsHoldNoCredential(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprint("no \x1b[2J", r.URL, " ", password, " ", r.Header.Get("X-Key")), http.StatusNotFound)
	}))
	url := strings.Replace(server.URL, "//", "//me:secret1@", 1) + "/hook/secret2?key=secret3"
	to := target(t, url, post.Settings{Header: http.Header{"X-Key": {"Bearer secret4"}}})

	_, answered := to.Post(t.Context(), nil)
	assert.ErrorContains(t, answered, `404 Not Found: "no \x1b[2J/hook/***`)
	server.Close()
	_, refused := to.Post(t.Context(), nil)
	assert.ErrorContains(t, refused, server.Listener.Addr().String())
	_, malformed := post.New("http://me:secret1@host:port/secret2", post.Settings{})
	_, badHeader := post.New(url, post.Settings{Header: http.Header{"X-Key": {"secret4\n"}}})
	for _, err := range []error{answered, refused, malformed, badHeader} {
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestRedirectIsNoSuccess(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/logs", http.RedirectHandler("/login", http.StatusFound))
	mux.HandleFunc("/login", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(mux)
	defer server.Close()
	_, err := target(t, server.URL+"/logs", post.Settings{Client: server.Client()}).Post(t.Context(), nil)
	assert.ErrorContains(t, err, "302")
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestRetryAfterIsHonouredWithinReason(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Sat, 01 Jan 2000 00:01:00 GMT": time.Minute, "86400": 5 * time.Minute, "soon": 0,
	} {
		synctest.Test(t, func(t *testing.T) {
			to := target(t, "http://127.0.0.1", post.Settings{Client: &http.Client{Transport: transport(func(*http.Request) (*http.Response, error) {
				return &http.Response{StatusCode: 429, Header: http.Header{"Retry-After": {header}}, Body: http.NoBody}, nil
			})}})
			start := time.Now()
			for range 2 {
				_, err := to.Post(t.Context(), nil)
				require.ErrorContains(t, err, "429")
			}
			assert.Equal(t, want, time.Since(start))
		})
	}
}

func TestSilentServerIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		to := target(t, "http://127.0.0.1", post.Settings{Client: &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		})}})
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := to.Post(ctx, nil)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = to.Post(t.Context(), nil)
		assert.Error(t, err)
		assert.Equal(t, 31*time.Second, time.Since(start))
	})
}
