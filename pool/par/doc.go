// Package par has parallel loops, streams, sequence pipelines and sorts. Replace a
// loop or a sort with one call; there is no threshold to tune.
//
// A call runs on the pool of the calling task, or else on [pool.Common], and the
// caller works too. Calls nest freely. The functions that they are given run as
// part of a task, so they can use [pool.Current], and several run at once.
//
// A call returns only when everything that it started has finished. If one of its
// functions panics, the call skips what it can of the rest, and panics with a
// [*pool.PanicError]. Those that take a context, such as [ForErr], return that
// instead, and only they stop when a context is canceled. An invalid argument
// panics before any work is done.
//
// A loop runs as many calls at once as its pool's parallelism, the caller's
// included. A call that sleeps, or waits for I/O or a subprocess, still counts: to
// run more of those, pass [Concurrency] or wait in [pool.Worker.Block]. While every
// call waits on a channel or a lock and none finishes, the number rises gradually,
// so calls that wait for each other complete. The indices of one chunk of [Range]
// are one call, and the sequence functions need [Concurrency] for that.
//
// Loops split on demand, and remember what they cost: one that took only a
// moment last time wakes no worker. Should it then be slow, it wakes them after
// its first slow chunk, or after a millisecond or two inside one call.
package par
