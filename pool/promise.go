package pool

import "context"

// NewPromise returns a Future that belongs to no pool, and the function that
// completes it. complete reports whether this call completed it: an earlier call or
// [Future.Cancel] may have. Any goroutine may call complete, and it runs no task.
func NewPromise[R any]() (future *Future[R], complete func(R, error) bool) {
	f := new(Future[R])
	f.ctx.parent = context.Background()
	return f, func(value R, err error) bool {
		if !f.tryComplete(value, err) {
			return false
		}
		f.waiters.wakeAll()
		return true
	}
}

// tryComplete completes a Future that is no task. If it returns true, the caller must wake the waiters.
func (f *Future[R]) tryComplete(value R, err error) bool {
	if !f.tryClaim() {
		return false
	}
	f.value, f.err = value, err
	outcome := Succeeded
	if isCancellation(err) {
		outcome = Cancelled
	} else if err != nil {
		outcome = Failed
	}
	f.publish(outcome)
	return true
}
