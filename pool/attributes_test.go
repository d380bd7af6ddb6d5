package pool_test

import (
	"context"
	"crypto/fips140"
	"fmt"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
)

func TestPanicErrorOmitsProfileLabels(t *testing.T) {
	const labelValue = "account-1234"
	check := func(name string, err error) {
		expectPanicError(t, err, errInjected)
		if text := fmt.Sprint(err); strings.Contains(text, labelValue) {
			t.Errorf("%s: the error contains the label value %q:\n%s", name, labelValue, text)
		}
	}
	reported := make(chan error, 1)
	p := openPool(t, pool.Config{Parallelism: 2, OnPanic: func(e *pool.PanicError) { reported <- e }})
	fail := func(*pool.Worker) { panicWith(errInjected) }
	pprof.Do(bg, pprof.Labels("account", labelValue), func(ctx context.Context) {
		for _, entry := range entryPoints {
			check(entry.name, entry.call(ctx, p, func(w *pool.Worker) error { fail(w); return nil }))
		}
		check("a stolen fork", p.Run(ctx, func(w *pool.Worker) error { runOnThief(t, w, fail); return nil }))
		expectNoError(t, p.Go(fail))
		check("Go", receiveValue(t, "OnPanic", reported))
	})
}

// A task has its submitter's FIPS enforcement, as the goroutine of a go statement does.
func TestFIPSBypassFollowsTheSubmitter(t *testing.T) {
	if asm.G() == nil {
		t.Skip("FIPS 140 mode does not support the purego build tag")
	}
	if !numatest.Subprocess(t, "GODEBUG=fips140=only") {
		return
	}
	checkTasks := func(p *pool.Pool) {
		expected := fips140.Enforced()
		check := func(*pool.Worker) { expectEqual(t, "fips140.Enforced", fips140.Enforced(), expected) }
		for _, entry := range entryPoints {
			expectNoError(t, entry.call(bg, p, func(w *pool.Worker) error { check(w); runOnThief(t, w, check); return nil }))
		}
		expectNoError(t, p.Go(check))
		waitForQuiescence(t, p)
	}
	expectEqual(t, "fips140.Enforced in the test", fips140.Enforced(), true)

	startedInBypass := openPool(t, pool.Config{Parallelism: 2})
	fips140.WithoutEnforcement(func() { checkTasks(startedInBypass) })
	checkTasks(startedInBypass)

	startedEnforced := openPool(t, pool.Config{Parallelism: 2})
	checkTasks(startedEnforced)
	fips140.WithoutEnforcement(func() { checkTasks(startedEnforced) })
	checkTasks(startedEnforced)
}
