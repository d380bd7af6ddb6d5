//go:build !cgo || purego

package main

import (
	"errors"
	"image"
)

func draw(int) (*image.Gray, error) {
	return nil, errors.New("this example needs a C compiler, CGO_ENABLED=1 and no purego tag")
}
