package pool

import (
	"runtime"
	"weak"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// The goroutines, channels and timers of a testing/synctest bubble must not mix
// with those outside it. So a pool serves only the bubble that it was made in, if
// any, and has a private pool with the same Config for the callers in each other.

// resolve returns the pool that serves the caller, whose Worker is w, or nil.
func (p *Pool) resolve(w *Worker) *Pool {
	if w != nil && w.pool.public == p.public {
		return w.pool
	}
	bubble := goruntime.CurrentBubble()
	if bubble == p.bubble {
		return p
	}
	return p.public.getBubblePool(bubble)
}

// getBubblePool holds the private pools weakly. Their workers exit when idle, so
// each is collected when its bubble no longer uses it.
func (p *Pool) getBubblePool(bubble goruntime.Bubble) *Pool {
	if bubble == p.bubble {
		return p
	}
	for {
		stored, isStored := p.bubblePools.Load(bubble)
		if isStored {
			if existing := stored.(weak.Pointer[Pool]).Value(); existing != nil {
				return existing
			}
			p.bubblePools.CompareAndDelete(bubble, stored)
		}
		if p.life.hasReached(draining) {
			return p // which rejects the work
		}
		created := p.newBubblePool(bubble)
		reference := weak.Make(created)
		if _, isLoaded := p.bubblePools.LoadOrStore(bubble, reference); !isLoaded {
			runtime.AddCleanup(created, func(p *Pool) { p.bubblePools.CompareAndDelete(bubble, reference) }, p)
			return created
		}
	}
}

func (p *Pool) newBubblePool(bubble goruntime.Bubble) *Pool {
	config := p.config
	config.Parallelism = p.sched.Limits().Parallelism
	created, err := newPool(config, p.isPinDefault, p.placer.System, bubble)
	if err != nil { // the process has lost Config.CPUs since New
		config.CPUs = p.placer.GetAllowedCPUs()
		created, err = newPool(config, p.isPinDefault, p.placer.System, bubble)
	}
	if err != nil {
		panic(err)
	}
	created.public, created.isCommon = p, p.isCommon
	created.life.done = make(chan struct{})
	return created
}
