//go:build !linux

package fence

import "errors"

func register() error { return errors.ErrUnsupported }

func membarrier() error { return errors.ErrUnsupported }
