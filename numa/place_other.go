//go:build !linux

package numa

import "errors"

// Other systems are described as one node, so these are not reached.

func (placement) apply([]byte, bool) error { return errors.ErrUnsupported }

func queryPageNodes([]uintptr) ([]int32, error) { return nil, errors.ErrUnsupported }

func filterByMemoryPolicy(nodes []int) []int { return nodes }
