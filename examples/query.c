// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Lists the RDMA devices, and what direct verbs each has. */
#include <err.h>
#include <stdio.h>

#include "lib/link.h"

static void describe(struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	struct stpdv_device_attr attr;

	if (!context)
		err(1, "cannot open %s", device->name);
	must(stpdv_query_device(context, &attr, sizeof(attr)), "stpdv_query_device");
	printf("%s: on the %s host\n", device->name,
	       attr.host == STPDV_HOST_KERNEL ? "kernel" : "user");
	if (attr.caps & STPDV_CAP_PERSISTENT_REGIONS)
		puts("\tpersistent regions");
	if (attr.caps & STPDV_CAP_LONG_TRANSFERS)
		puts("\tlong transfers");
	if (attr.caps & STPDV_CAP_DIRECTED_PLACEMENT)
		puts("\tdirected placement");
	ibv_close_device(context);
}

int main(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	if (!devices || !*devices)
		errx(1, "there is no RDMA device: try stp-run");
	for (struct ibv_device **device = devices; *device; device++) {
		if (stpdv_is_supported(*device))
			describe(*device);
		else
			printf("%s: not an STP device\n", (*device)->name);
	}
	ibv_free_device_list(devices);
	return 0;
}
