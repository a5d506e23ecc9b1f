package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/natstest"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestDemoServesItsShopAndLeavesNothingBehind(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	ctx, stop := context.WithCancel(t.Context())
	printed, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- run(ctx, writerFunc(func(b []byte) (int, error) {
			printed <- string(b)
			return len(b), nil
		}))
	}()

	var link []string
	select {
	case text := <-printed:
		link = regexp.MustCompile(`(http\S+)#token=(\S+)`).FindStringSubmatch(text)
	case err := <-ended:
		t.Fatal(err)
	}
	for path, want := range map[string]string{"api/events?grep=panic": "goroutine", "api/jobs": "reindex", "api/programs": "payments", "hub/status": "on-call"} {
		assert.Eventually(t, func() bool { return strings.Contains(get(link[1]+path, link[2]), want) }, natstest.Patience, 50*time.Millisecond, path)
	}

	stop()
	require.NoError(t, <-ended)
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func get(url, token string) string {
	request, _ := http.NewRequest(http.MethodGet, url, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}
