// Package goruntime holds every assumption that the module makes about Go's
// runtime beyond its documented behavior.
//
// No offset or wait reason is fixed for a release. Offsets come, by field name,
// from the type descriptors that the linker keeps for the runtime's own
// structs; wait reasons from their String method; and the presence of a
// function from the table that tracebacks use. Each is looked up and checked at
// its first use, so importing the package starts nothing. A failed check
// selects a slower fallback and is listed by [Missing].
package goruntime

// Missing returns the checks that failed, each as "prefix: reason". It runs
// those that have not run yet.
func Missing() []string {
	var missing []string
	for _, check := range []struct {
		prefix string
		err    error
	}{
		{"goroutine layout", getLayout().err},
		{"wait reasons", getWaitReasons().err},
		{"coroutine status", getCoroutineLayout().err},
		{"run queue layout", getProcLayout().err},
		{"function table", getFunctionTable().err},
		{"scheduler metrics", checkSchedMetrics()},
		{"network poller", checkPoller()},
		{"profile labels", checkLabelSet()},
	} {
		if check.err != nil {
			missing = append(missing, check.prefix+": "+check.err.Error())
		}
	}
	return missing
}
