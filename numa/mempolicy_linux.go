package numa

import (
	"math/bits"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A nodeMask is the kernel's bitmap of nodes. It is never empty.
type nodeMask []uint

// maxNodeCount is the greatest MAX_NUMNODES that a kernel can be built with.
const maxNodeCount = 1024

func makeNodeMask(node int) nodeMask {
	mask := make(nodeMask, node/bits.UintSize+1)
	mask[node/bits.UintSize] = 1 << (node % bits.UintSize)
	return mask
}

func (m nodeMask) containsNode(node int) bool {
	return node/bits.UintSize < len(m) && m[node/bits.UintSize]>>(node%bits.UintSize)&1 != 0
}

// getMaxNode returns the maxnode argument for m: the kernel uses one bit fewer.
func (m nodeMask) getMaxNode() uintptr { return uintptr(len(m)*bits.UintSize + 1) }

// A memoryPolicy is a thread's policy, as set_mempolicy(2) describes it. Threads
// inherit it, so one from numactl or systemd's NUMAPolicy covers the process.
type memoryPolicy struct {
	mode  int32 // with its flags
	nodes nodeMask
}

func readMemoryPolicy() (memoryPolicy, error) {
	p := memoryPolicy{nodes: make(nodeMask, maxNodeCount/bits.UintSize)}
	_, _, errno := unix.Syscall6(unix.SYS_GET_MEMPOLICY, uintptr(unsafe.Pointer(&p.mode)),
		uintptr(unsafe.Pointer(&p.nodes[0])), p.nodes.getMaxNode(), 0, 0, 0)
	if errno != 0 {
		return memoryPolicy{}, os.NewSyscallError("get_mempolicy", errno)
	}
	return p, nil
}

func setMemoryPolicy(p memoryPolicy) error {
	_, _, errno := unix.Syscall(unix.SYS_SET_MEMPOLICY, uintptr(p.mode), uintptr(unsafe.Pointer(&p.nodes[0])), p.nodes.getMaxNode())
	if errno != 0 {
		return os.NewSyscallError("set_mempolicy", errno)
	}
	return nil
}

// isBinding reports whether p forbids the nodes that it omits. The other modes
// state a default, which an explicit placement overrides.
func (p memoryPolicy) isBinding() bool { return p.mode&^unix.MPOL_MODE_FLAGS == unix.MPOL_BIND }

// filterNodes returns those of the cpuset's nodes that p permits. If that is
// none, the kernel uses them all.
func (p memoryPolicy) filterNodes(nodes []int) []int {
	if !p.isBinding() {
		return nodes
	}
	var permitted []int
	for bit := range maxNodeCount {
		switch {
		case !p.nodes.containsNode(bit):
		case p.mode&unix.MPOL_F_RELATIVE_NODES != 0:
			permitted = append(permitted, nodes[bit%len(nodes)])
		case slices.Contains(nodes, bit):
			permitted = append(permitted, bit)
		}
	}
	if len(permitted) == 0 {
		return nodes
	}
	slices.Sort(permitted)
	return slices.Compact(permitted)
}

// filterByMemoryPolicy is filterNodes for the calling thread's policy.
func filterByMemoryPolicy(nodes []int) []int {
	p, _ := readMemoryPolicy() // if that is refused, p permits every node
	return p.filterNodes(nodes)
}

// preferNode sends the page faults of the calling thread, which must be locked,
// to node, and returns a function that restores its policy. It prefers and does
// not bind, because a fault bound to a full node invokes the OOM killer.
//
// It keeps a binding policy, since a preference would overflow to forbidden nodes.
func preferNode(node int) (restore func()) {
	original, err := readMemoryPolicy()
	if err != nil || original.isBinding() {
		return func() {}
	}
	if err := setMemoryPolicy(memoryPolicy{unix.MPOL_PREFERRED, makeNodeMask(node)}); err != nil {
		return func() {}
	}
	return func() {
		if err := setMemoryPolicy(original); err != nil { // its nodes have left the cpuset
			_ = setMemoryPolicy(memoryPolicy{unix.MPOL_DEFAULT, nodeMask{0}})
		}
	}
}
