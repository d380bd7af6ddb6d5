// Package loop is the engine under every loop of package par. It runs a body
// over the indices 0 to n-1, on as many workers as are free.
//
// The indices are divided into ranges. The caller takes one and forks for thieves
// alone, and each helper that steals such a fork takes a range and forks in turn.
// The caller and the helpers are the loop's participants. A participant claims its
// range in chunks of some microseconds. When that is empty it steals half of what
// another has not claimed, and last of all the unstarted part of an overdue chunk.
//
// The caller exits only when every index has been started, and a participant runs
// every index that it has started. So a loop completes whether or not helpers come.
//
// The loop bounds its own participants, since the pool replaces a worker that
// blocks. A watchdog raises that bound while the calls wait for each other.
//
// A loop that took only microseconds on earlier calls forks nothing. It runs alone,
// or in a burst of such calls with helpers that spin between them. It still times
// its chunks, and requests helpers as soon as one contradicts the estimate.
package loop
