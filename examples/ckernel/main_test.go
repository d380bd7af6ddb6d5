//go:build cgo && !purego

package main

import (
	"image"
	"image/png"
	"os"
	"path/filepath"
	"testing"
)

func TestRunDrawsTheSet(t *testing.T) {
	const size = 300 // a pixel is 0.01 wide, and the origin is at (225, 150)
	path := filepath.Join(t.TempDir(), "set.png")
	if err := run(path, size); err != nil {
		t.Fatal(err)
	}
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	decoded, err := png.Decode(f)
	if err != nil {
		t.Fatal(err)
	}
	img := decoded.(*image.Gray)
	if actual := img.GrayAt(225, 150).Y; actual != 0 {
		t.Errorf("the origin has shade %d, expected black", actual)
	}
	for row := range size { // The left edge escapes at once.
		if actual := img.GrayAt(0, row).Y; actual != 254 {
			t.Fatalf("row %d starts with shade %d, expected 254", row, actual)
		}
	}
}
