package pool_test

import (
	"bytes"
	"context"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

// getProfileLabels returns the calling goroutine's labels, as a profile shows them.
// Only one goroutine may call it at a time.
func getProfileLabels(tb testing.TB) string {
	var profile bytes.Buffer
	expectNoError(tb, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	for record := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(record, "pool_test.getProfileLabels") {
			_, rest, _ := strings.Cut(record, "# labels: ")
			labels, _, _ := strings.Cut(rest, "\n")
			return labels
		}
	}
	tb.Error("the caller is not in the goroutine profile")
	return ""
}

func TestProfileLabelsFollowTasks(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.Name = `a "b"`
		p := openPool(t, c)
		const callerLabels, taskLabels = `{"request":"7"}`, `{"pool":"a \"b\"", "request":"7"}`
		check := func(w *pool.Worker) {
			expectEqual(t, "the task's labels", getProfileLabels(t), taskLabels)
			runOnThief(t, w, func(*pool.Worker) { expectEqual(t, "the thief's labels", getProfileLabels(t), taskLabels) })
		}
		pprof.Do(bg, pprof.Labels("request", "7"), func(context.Context) {
			for _, entry := range entryPoints {
				expectNoError(t, entry.call(bg, p, func(w *pool.Worker) error { check(w); return nil }))
			}
			expectNoError(t, p.Go(func(w *pool.Worker) { check(w); expectNoError(t, p.Go(check)) }))
			waitForQuiescence(t, p)
			expectEqual(t, "the caller's labels", getProfileLabels(t), callerLabels)
		})
		runOnWorker(t, p, func(*pool.Worker) {
			expectEqual(t, "an unlabeled task's labels", getProfileLabels(t), `{"pool":"a \"b\""}`)
		})
		runTask(t, p, noOp)
		expectNoError(t, p.Run(bg, returnNil))
		expectEqual(t, "the labels left on a caller", getProfileLabels(t), "")
	}, 2)
}

func TestLabelsSetInATaskFollowItsForks(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		runTask(t, p, func(w *pool.Worker) {
			pprof.Do(bg, pprof.Labels("phase", "sort"), func(ctx context.Context) {
				expectNoError(t, p.Run(ctx, func(w *pool.Worker) error {
					runOnThief(t, w, func(*pool.Worker) {
						expectEqual(t, "the thief's labels", getProfileLabels(t), `{"phase":"sort", "pool":"forkjoin"}`)
					})
					return nil
				}))
			})
		})
	}, 2)
}
