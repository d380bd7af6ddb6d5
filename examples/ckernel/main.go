// Ckernel draws the Mandelbrot set with a C function that runs on the pool's
// workers, and writes it as a PNG file. See draw.go for the call.
//
// Usage:
//
//	ckernel [-size pixels] file.png
package main

import (
	"errors"
	"flag"
	"fmt"
	"image/png"
	"os"
	"time"
)

const maxSize = 1 << 15

func main() {
	size := flag.Int("size", 2048, "width and height in `pixels`")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: ckernel [-size pixels] file.png")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	if *size < 1 || *size > maxSize {
		fmt.Fprintf(os.Stderr, "ckernel: -size is %d; it must be from 1 to %d\n", *size, maxSize)
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *size); err != nil {
		fmt.Fprintln(os.Stderr, "ckernel:", err)
		os.Exit(1)
	}
}

func run(path string, size int) error {
	start := time.Now()
	img, err := draw(size)
	if err != nil {
		return err
	}
	fmt.Printf("drew %d x %d pixels in %v\n", size, size, time.Since(start).Round(time.Microsecond))

	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(png.Encode(f, img), f.Close())
}
