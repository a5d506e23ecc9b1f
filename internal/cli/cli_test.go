package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/cli"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/natstest"
)

func TestFlagsMayFollowOperands(t *testing.T) {
	flags := cli.NewFlags("test", "")
	format := flags.Choice("format", "", "text", "json")
	operands, err := flags.Parse([]string{"a", "--format", "JSON", "-", "--", "-b", "-c"})
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "-", "-b", "-c"}, operands)
	assert.Equal(t, "json", *format)

	assert.ErrorContains(t, flags.ParseOnlyFlags([]string{"-format", "xml"}), "use one of text, json")
	assert.ErrorContains(t, flags.ParseOnlyFlags([]string{"a"}), `unexpected argument "a"`)
}

func settings(t *testing.T, args ...string) (conn.Settings, error) {
	flags := cli.NewFlags("test", "")
	bus := flags.Bus()
	require.NoError(t, flags.ParseOnlyFlags(args))
	return bus.Settings()
}

func TestAFlagBeatsItsVariable(t *testing.T) {
	t.Setenv("SHOUT_DIR", t.TempDir())
	t.Setenv("SHOUT_URL", "nats://variable")
	for want, args := range map[string][]string{"nats://variable": nil, "nats://flag": {"-url", "nats://flag"}, "": {"-url", ""}} {
		s, err := settings(t, args...)
		require.NoError(t, err)
		assert.Equal(t, want, s.URL)
	}
	_, err := settings(t, "-url", "http://me:hunter2@host")
	require.ErrorContains(t, err, "unknown scheme")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestContext(t *testing.T) {
	broker := natstest.Run(t, func(o *server.Options) { o.Username, o.Password = "me", "hunter2" })
	home := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("SHOUT_DIR", home)
	t.Setenv("SHOUT_CREDS", "meant for another cluster")
	dir := filepath.Join(home, "nats", "context")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prod.json"), fmt.Appendf(nil, `{"url":%q,"user":"me","password":"hunter2"}`, broker.URL()), 0o600))

	s, err := settings(t, "-context", "prod")
	require.NoError(t, err)
	nc, err := s.Connect()
	require.NoError(t, err)
	nc.Close()

	_, err = settings(t, "-context", "staging")
	assert.ErrorContains(t, err, `unknown context "staging"`)
}
