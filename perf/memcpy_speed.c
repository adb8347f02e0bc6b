// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Prints the GB/s at which one core copies one buffer to another, again and again. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

/* Touched, so that no page fault falls into the measurement. */
static void *allocate(size_t size)
{
	void *buffer;

	if (posix_memalign(&buffer, 4096, size))
		errx(1, "cannot allocate %zu bytes", size);
	return memset(buffer, 1, size);
}

int main(int argc, char **argv)
{
	size_t size = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
	size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
	void *from, *to;
	double start;

	if (!size || !count)
		errx(2, "usage: memcpy-speed BYTES COUNT");
	from = allocate(size);
	to = allocate(size);

	start = seconds();
	for (size_t i = 0; i < count; i++) {
		memcpy(to, from, size);
		/* Keeps the compiler from dropping copies that nobody reads. */
		__asm__ volatile("" : : "r"(to) : "memory");
	}
	printf("%f\n", (double)(size * count) / (seconds() - start) / 1e9);
	free(from);
	free(to);
	return 0;
}
