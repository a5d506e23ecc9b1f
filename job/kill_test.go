package job_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/job"
)

var (
	kills = flag.Int("kills", 12, "how many workers TestKillingWorkersLosesNoJob kills")
	seed  = flag.Uint64("seed", 1, "the seed of its choices")
)

const journalVariable = "JOB_TEST_JOURNAL"

func TestMain(m *testing.M) {
	if journal := os.Getenv(journalVariable); journal != "" {
		fmt.Fprintln(os.Stderr, workAsChild(journal))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// workAsChild works until it is killed or its parent goes. It notes in the
// journal when each job begins and ends.
func workAsChild(path string) error {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	slog.SetDefault(slog.New(shout.NewHandler()))
	journal, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	nc, err := job.Connect()
	if err != nil {
		return err
	}
	ctx := context.Background()
	q, err := job.Open[int, int](ctx, nc, "work")
	if err != nil {
		return err
	}
	// With two attempts and one planned failure, a kill that cost an attempt would show.
	return q.Work(ctx, func(ctx context.Context, j *job.Job, n int) (int, error) {
		if n%10 == 3 && j.Attempt() == 1 {
			return 0, io.ErrUnexpectedEOF
		}
		fmt.Fprintln(journal, "begin", n, os.Getpid())
		time.Sleep(time.Duration(n%4*n%50) * time.Millisecond)
		fmt.Fprintln(journal, "end", n, os.Getpid())
		return double(ctx, j, n)
	}, job.WithConcurrency(4), job.WithAttempts(2), noDelay, job.WithClaim(time.Second))
}

func TestKillingWorkersLosesNoJob(t *testing.T) {
	f := newFixture(t)
	f.ctx = t.Context()
	if deadline, ok := t.Deadline(); ok {
		var cancel func()
		f.ctx, cancel = context.WithDeadline(f.ctx, deadline.Add(-time.Second))
		defer cancel()
	}
	dir := t.TempDir()
	path := dir + "/journal"
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	journal := func() string {
		text, _ := os.ReadFile(path)
		return string(text)
	}
	kill := func(cmd *exec.Cmd) {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	spawn := func() *exec.Cmd {
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), journalVariable+"="+path, "SHOUT_URL="+f.server.URL(), "SHOUT_DIR="+dir, "SHOUT_CONSOLE=off")
		cmd.Stderr = os.Stderr
		_, err := cmd.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { kill(cmd) })
		return cmd
	}

	q := f.open()
	var ids []string
	workers := []*exec.Cmd{spawn(), spawn(), spawn()}
	random := rand.New(rand.NewPCG(*seed, 0))
	for range *kills {
		victim := random.IntN(len(workers))
		// A worker is killed only once it has begun a job, and while more are waiting.
		for working := false; !working; {
			working = strings.Contains(journal(), fmt.Sprintf(" %d\n", workers[victim].Process.Pid))
			for range 50 {
				ids = append(ids, f.enqueue(q, len(ids)))
			}
			time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		}
		kill(workers[victim])
		workers[victim] = spawn()
	}

	f.requireDoubled(q, ids)
	f.requireEmpty()
	assert.Empty(t, kept(f, q))
	ended, begins, ends := map[string]bool{}, 0, 0
	for line := range strings.Lines(journal()) {
		if words := strings.Fields(line); words[0] == "end" {
			ended[words[1]] = true
			ends++
		} else {
			begins++
		}
	}
	assert.Len(t, ended, len(ids))
	assert.Greater(t, begins, ends, "the kills should have cut some jobs short")
	t.Logf("%d kills, %d jobs: %d runs cut short, %d ran to their end twice, %d lost", *kills, len(ids), begins-ends, ends-len(ended), len(ids)-len(ended))
}
