//go:build !shout_noembed

package job_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shout/shout"
	"github.com/shout/shout/job"
)

func TestFollowALocalProgram(t *testing.T) {
	t.Setenv("SHOUT_DIR", t.TempDir())
	t.Setenv("SHOUT_URL", "")
	h := shout.NewHandler(shout.WithConsole(shout.ConsoleOff))
	defer h.Close()
	ctx, j := job.Start(job.WithLogger(patient(t), slog.New(h)), "import")
	slog.New(h).InfoContext(ctx, "a line")
	j.Finish(nil)
	assert.Equal(t, []job.Kind{job.Started, job.Logged, job.Finished}, kinds(collect(t, job.Follow(ctx, nil, "import", j.ID()))))
}
