// Jobs enqueues a few jobs, works them, and prints their progress until all
// have finished. It needs no set-up: the queue lives in a server inside the program.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"time"

	"github.com/shout/shout"
	"github.com/shout/shout/job"
	"github.com/shout/shout/job/embedded"
)

// A Video is the payload of a job.
type Video struct {
	File   string
	Frames int64
}

var videos = []Video{{"intro.mov", 60}, {"talk.mov", 150}, {"flaky.mov", 80}, {"outro.mov", 40}}

// encode is the work. One video fails at first, to show a retry.
func encode(ctx context.Context, j *job.Job, v Video) (string, error) {
	slog.InfoContext(ctx, "opened "+v.File)
	for frame := range v.Frames {
		time.Sleep(10 * time.Millisecond)
		if v.File == "flaky.mov" && frame == 30 && j.Attempt() == 1 {
			return "", errors.New("the disk hiccuped")
		}
		j.Progress(frame+1, v.Frames, "frames")
	}
	return v.File + ".webm", nil
}

func main() {
	if err := run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(out io.Writer) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	dir, err := os.MkdirTemp("", "shout-jobs")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server, err := embedded.Start(dir)
	if err != nil {
		return err
	}
	defer server.Close()
	handler := shout.NewHandler(shout.WithConn(server.Conn()), shout.WithConsole(shout.ConsoleOff))
	defer handler.Close()
	slog.SetDefault(slog.New(handler))

	queue, err := job.Open[Video, string](ctx, server.Conn(), "encode")
	if err != nil {
		return err
	}
	files := map[string]string{} // of the jobs that have not ended, by id
	for _, v := range videos {
		id, err := queue.Enqueue(ctx, v)
		if err != nil {
			return err
		}
		files[id] = v.File
	}

	// The worker could as well be in another process, and so could the listener.
	worked := make(chan error)
	go func() {
		err := queue.Work(ctx, encode, job.WithConcurrency(2))
		stop()
		worked <- err
	}()
	err = report(ctx, out, queue, files)
	stop()
	return errors.Join(err, <-worked)
}

// report prints what happens to the jobs until all have ended.
func report(ctx context.Context, out io.Writer, queue *job.Queue[Video, string], files map[string]string) error {
	for u, err := range queue.Follow(ctx, "") {
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%-10s %-9s", files[u.ID], u.Kind)
		switch u.Kind {
		case job.Started:
			fmt.Fprintln(out, "attempt", u.Attempt)
		case job.Progress:
			fmt.Fprintf(out, "%d of %d %s\n", u.Done, u.Total, u.Note)
		case job.Failed:
			fmt.Fprintln(out, u.Error)
		case job.Finished:
			result, err := queue.Wait(ctx, u.ID)
			if err != nil {
				return err
			}
			fmt.Fprintln(out, result, "in", u.Took.Round(time.Millisecond))
		default:
			fmt.Fprintln(out, u.Event.Message)
		}
		if u.Final() {
			delete(files, u.ID)
		}
		if len(files) == 0 {
			break
		}
	}
	return nil
}
