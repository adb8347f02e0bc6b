// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The direct verbs of the device itself, and the rules of extensible structs. */
#include <infiniband/stpdv.h>
#include <link.h>
#include <stdlib.h>

#include "../verbs/scenario.h"

static int count_copies(struct dl_phdr_info *object, size_t size, void *count)
{
	(void)size;
	if (strstr(object->dlpi_name, "/libstp.so") || strstr(object->dlpi_name, "/libstp-rdmav"))
		++*(int *)count;
	return 0;
}

SCENARIO(device, library_is_loaded_once)
{
	int copies = 0;

	check(stpdv_is_supported(self->context->device));
	dl_iterate_phdr(count_copies, &copies);
	check_equal(copies, 1);
	check_device_works(self);
}

SCENARIO(device, query_suits_any_caller)
{
	struct {
		struct stpdv_device_attr attr;
		uint8_t later_fields[24];
		uint8_t guard[8];
	} newer;
	size_t length = sizeof(newer) - sizeof(newer.guard);
	const char *preload = getenv("LD_PRELOAD");
	bool under_stp_run = preload && strstr(preload, "libstp-preload");

	memset(&newer, BLANK, sizeof(newer));
	check_equal(stpdv_query_device(self->context, NULL, length), EINVAL);
	check_equal(stpdv_query_device(self->context, &newer.attr, sizeof(uint64_t)), EINVAL);
	blank_check((uint8_t *)&newer, sizeof(newer), "a refused struct");

	check_ok(stpdv_query_device(self->context, &newer.attr, length));
	check_equal(newer.attr.comp_mask, 0);
	check_equal(newer.attr.host, under_stp_run ? STPDV_HOST_USER : STPDV_HOST_KERNEL);
	for (size_t i = 0; i < sizeof(newer.later_fields); i++)
		check_equal(newer.later_fields[i], 0);
	blank_check(newer.guard, sizeof(newer.guard), "what follows the struct");
}
