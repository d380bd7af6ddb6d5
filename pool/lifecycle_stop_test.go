package pool

import (
	"context"
	"errors"
	"testing"
)

// A task may notice the stop and end, and the pool with it, before Shutdown returns.
func TestShutdownReportsAStopThatEndedAtOnce(t *testing.T) {
	p, err := New(Config{})
	if err != nil {
		t.Fatal(err)
	}
	started, stopped := make(chan struct{}), make(chan struct{})
	if err = p.Go(func(*Worker) { close(started); <-stopped }); err != nil {
		t.Fatal(err)
	}
	<-started
	p.tryAddStopHook(new(stopHook), callbackFunc(func() { close(stopped); <-p.Done() }))

	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err = p.Shutdown(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("Shutdown returned %v, expected a ShutdownError", err)
	}
}
