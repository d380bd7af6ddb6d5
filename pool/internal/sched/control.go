package sched

// Hints are the kinds of work that a node may hold. Whoever queues work raises its
// hint afterwards, and whoever lowers a hint scans the queues afterwards.
type Hints uint64

const (
	Shared    Hints = 1 << (2*permitBits + iota) // any worker may take it
	NodeBound                                    // only this node's workers may take it
	Awaited                                      // likewise, and a blocked worker depends on it
	Hidden                                       // a deque may hold a frame that is not visible yet

	AnyWork = Shared | NodeBound | Awaited
)

// A ControlState is the value of a node's control word.
type ControlState uint64

const (
	oneSearching ControlState = 1
	oneActive    ControlState = 1 << permitBits
)

// SearchingCount returns how many of the node's workers are in state Searching.
func (s ControlState) SearchingCount() int { return int(s & (oneActive - 1)) }

// ActiveCount returns how many of the node's workers have a permit, searching or not.
func (s ControlState) ActiveCount() int { return int(s >> permitBits & (oneActive - 1)) }

// Hints returns the hints that are raised.
func (s ControlState) Hints() Hints { return Hints(s) & (AnyWork | Hidden) }

// LoadControl returns the node's control word.
func (n *Node) LoadControl() ControlState { return ControlState(n.control.value.Load()) }

// RaiseHints raises hints without waking a worker, and returns the new control word.
func (n *Node) RaiseHints(hints Hints) ControlState {
	return ControlState(n.control.update(0, uint64(hints), 0) | uint64(hints))
}

func (n *Node) lowerHints(hints Hints) { n.control.update(uint64(hints), 0, 0) }
