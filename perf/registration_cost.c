// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Prints the milliseconds and the kilobytes that it takes to register and deregister N regions. */
#include <err.h>
#include <infiniband/verbs.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

static double kilobytes_allocated(void)
{
	struct mallinfo2 heap = mallinfo2();

	return (double)(heap.uordblks + heap.hblkhd) / 1e3;
}

int main(int argc, char **argv)
{
	static char area[4096];
	size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
	struct ibv_mr **regions = count ? calloc(count, sizeof(struct ibv_mr *)) : NULL;
	double start = seconds(), before = kilobytes_allocated(), taken;

	if (!pd || !regions)
		errx(2, "usage: stp-run registration-cost COUNT");
	for (size_t i = 0; i < count; i++) {
		regions[i] = ibv_reg_mr(pd, area, sizeof(area), IBV_ACCESS_LOCAL_WRITE);
		if (!regions[i])
			err(1, "ibv_reg_mr");
	}
	taken = kilobytes_allocated() - before;
	for (size_t i = 0; i < count; i++)
		if (ibv_dereg_mr(regions[i]))
			errx(1, "ibv_dereg_mr");
	printf("%f %f\n", (seconds() - start) * 1e3, taken);
	free(regions);
	return 0;
}
