package numa

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/affinity/osthread"
)

// apply places mem, which is whole pages. If isFresh, it holds only zeros and
// nobody else has seen it.
//
// Each target gets a thread that faults in its share and then moves the pages that
// were somewhere else already. The thread is pinned and has a memory policy;
// either is enough to steer a fault, so a denied call needs no path of its own. A
// policy on the thread, unlike one on the addresses, can't be inherited by
// whatever the Go heap puts there next.
func (pl placement) apply(mem []byte, isFresh bool) error {
	if len(mem) == 0 {
		return nil
	}
	l := newLayout(mem, pl.targets, pl.policy)
	absent := preparePages(l, isFresh)

	errs := make([]error, len(l.targets))
	var wg sync.WaitGroup
	for i, dst := range l.targets {
		startOnNode(&wg, dst, func() { errs[i] = migratePages(l.share(i), dst.node) })
	}
	wg.Wait()

	// New pages need no checking if the cpuset or a binding policy leaves them no choice.
	forced := absent && len(pl.topology.AllowedMems) == 1 && !pl.topology.Guessed
	if pl.policy.kind != onNode || forced {
		return nil
	}
	return errs[0]
}

// preparePages splits the huge pages that straddle a cut, which would otherwise be
// placed as one, and take their other owners along. It gives fresh memory back to
// the kernel, since the heap recycles pages that already have a node, and reports
// whether all of it went.
func preparePages(l layout, isFresh bool) (absent bool) {
	cuts := l.cuts()
	for _, cut := range cuts {
		if (address(l.mem)+uintptr(cut))%uintptr(hugePageSize) != 0 {
			splitHugePage(l.mem[min(cut, len(l.mem)-pageSize):][:pageSize])
		}
	}
	// One range at a time: across a cut, the kernel would be free to use a huge page again.
	for i := 1; isFresh && i < len(cuts); i++ {
		isFresh = unix.Madvise(l.mem[cuts[i-1]:cuts[i]], unix.MADV_DONTNEED) == nil
	}
	return isFresh
}

// startOnNode calls fn in a new goroutine of wg, on a thread whose page faults go
// to dst as far as the system permits. It restores the thread before wg is done.
func startOnNode(wg *sync.WaitGroup, dst target, fn func()) {
	wg.Add(1)
	go osthread.RunLocked(func() {
		defer wg.Done()
		saved, err := osthread.SaveAffinity()
		if err == nil {
			err = affinity.Pin(dst.cpus)
		}
		if err == nil {
			// Restore fails only if the saved CPUs are gone, and then allows all.
			defer func() { _ = saved.Restore() }()
		}
		restorePolicy := preferNode(dst.node)
		defer restorePolicy()
		fn()
	})
}

// migratePages brings a share's pages to node. It does all that it can, and returns nil
// only if the kernel confirmed every page.
func migratePages(share iter.Seq[[]byte], node int) (err error) {
	var batch [][]byte
	pages := 0
	flush := func() {
		if e := migrateBatch(batch, node); e != nil {
			err = e
		}
		batch, pages = batch[:0], 0
	}
	for chunk := range share {
		batch = append(batch, chunk)
		if pages += len(chunk) / pageSize; pages >= pageBatch {
			flush()
		}
	}
	if pages > 0 {
		flush()
	}
	return err
}

func migrateBatch(chunks [][]byte, node int) error {
	// A page can be busy for a moment, or hidden by the kernel's NUMA balancing.
	const attempts = 4
	for attempt := 1; ; attempt++ {
		var pages []uintptr
		for _, chunk := range chunks {
			populatePages(chunk)
			for at := 0; at < len(chunk); at += pageSize {
				pages = append(pages, address(chunk[at:]))
			}
		}
		// Asking is cheap, while any request to move interrupts every CPU.
		nodes, err := queryPageNodes(pages)
		if err != nil {
			return migrateByBinding(chunks, node, err)
		}
		misplaced := pages[:0]
		for i, page := range pages {
			if int(nodes[i]) != node {
				misplaced = append(misplaced, page)
			}
		}
		if len(misplaced) == 0 {
			return nil
		}
		if attempt == attempts {
			return fmt.Errorf("some pages could not be moved to node %d: it is full, or they are shared or locked", node)
		}
		// The next round finds what failed.
		_, _ = movePages(misplaced, slices.Repeat([]int32{int32(node)}, len(misplaced)))
	}
}

// migrateByBinding serves where move_pages is refused and mbind may not be, as in
// a container with CAP_SYS_NICE.
func migrateByBinding(chunks [][]byte, node int, moveErr error) (err error) {
	for _, chunk := range chunks {
		switch e := bindTemporarily(chunk, node); {
		case errors.Is(e, unix.EIO):
			err = fmt.Errorf("some pages could not be moved to node %d: mbind: %w", node, e)
		case e != nil:
			return fmt.Errorf("cannot check that the pages are on node %d: %w, and mbind: %w", node, moveErr, e)
		}
	}
	return err
}
