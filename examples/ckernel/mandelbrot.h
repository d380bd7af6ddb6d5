#include <stddef.h>
#include <stdint.h>

// A square grey image, row by row.
typedef struct {
	uint8_t *pixels;
	size_t size;
} canvas;

// draw_rows draws rows lo to hi-1 of the canvas at arg.
void draw_rows(void *arg, size_t lo, size_t hi);
