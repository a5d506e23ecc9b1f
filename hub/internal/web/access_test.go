package web_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/hub/internal/web"
)

func TestDataNeedsTheToken(t *testing.T) {
	s := newSite(t)
	for _, endpoint := range [][2]string{
		{"GET", "/api/query"}, {"GET", "/api/feed"}, {"GET", "/api/events"}, {"GET", "/api/histogram"}, {"GET", "/api/jobs"},
		{"GET", "/api/programs"}, {"PUT", "/api/programs/r/debug"}, {"DELETE", "/api/programs/r/debug"},
		{"GET", "/api/events?token=" + url.QueryEscape(token)},
	} {
		for _, offered := range []string{"", "Bearer ", "Bearer wrong", "Bearer " + token[1:], "Basic " + token} {
			assert.Equal(t, http.StatusUnauthorized, s.request(endpoint[0], endpoint[1], "Authorization", offered).StatusCode, "%s with %q", endpoint, offered)
		}
	}
}

func TestNewRefusesABlankToken(t *testing.T) {
	_, err := web.New(web.Config{})
	assert.ErrorContains(t, err, "token")
}

func TestFeedTakesTheTokenAsASubprotocol(t *testing.T) {
	s := newSite(t)
	dial := func(token string) (*websocket.Conn, *http.Response, error) {
		protocols := []string{"shout.v1", "token." + base64.RawURLEncoding.EncodeToString([]byte(token))}
		return websocket.Dial(t.Context(), s.url+"/api/feed", &websocket.DialOptions{Subprotocols: protocols})
	}
	socket, _, err := dial(token)
	require.NoError(t, err)
	defer func() { _ = socket.CloseNow() }()
	assert.Equal(t, "shout.v1", socket.Subprotocol())

	_, response, err := dial("wrong")
	require.Error(t, err)
	assert.Equal(t, http.StatusUnauthorized, response.StatusCode)
}

func TestForeignHostOrOriginIsRefused(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		header, value string
		allowed       bool
	}{
		{"Host", "localhost:80", true},
		{"Host", "[::1]:80", true},
		{"Host", "LOGS.example.", true},
		{"Host", "other.example", false},
		{"Host", "localhost.other.example", false},
		{"Host", "127.0.0.1.other.example:80", false},
		{"Origin", s.url, true},
		{"Origin", "http://127.0.0.1:1", false},
		{"Origin", "https://other.example", false},
		{"Origin", "null", false},
	} {
		for _, path := range []string{"/", "/static/icon.svg", "/api/events", "/api/feed"} {
			status := s.request("GET", path, c.header, c.value).StatusCode
			assert.Equal(t, !c.allowed, status == http.StatusForbidden, "%s with %s: %s gave %d", path, c.header, c.value, status)
		}
	}
}

func TestPageIsPublicAndUnderAStrictPolicy(t *testing.T) {
	response := newSite(t).request("GET", "/", "Authorization", "")
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), "<title>shout</title>")
	policy := response.Header.Get("Content-Security-Policy")
	assert.Contains(t, policy, "default-src 'none'")
	assert.NotContains(t, policy, "unsafe")
}
