//go:build cgo && !purego

#include "mandelbrot.h"

// shade is black inside the Mandelbrot set, and lighter the sooner x+yi escapes.
static uint8_t shade(double x, double y) {
	double re = 0, im = 0;
	uint8_t left = 255;
	for (; left > 0 && re * re + im * im <= 4; left--) {
		double next = re * re - im * im + x;
		im = 2 * re * im + y;
		re = next;
	}
	return left;
}

void draw_rows(void *arg, size_t lo, size_t hi) {
	const canvas *c = arg;
	const double step = 3.0 / c->size;
	for (size_t row = lo; row < hi; row++)
		for (size_t col = 0; col < c->size; col++)
			c->pixels[row * c->size + col] = shade(col * step - 2.25, row * step - 1.5);
}
