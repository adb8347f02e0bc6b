// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opens the first device through a libibverbs that it loads privately, as NCCL does. */
#include <dlfcn.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>

static void *find(void *library, const char *name)
{
	void *function = library ? dlvsym(library, name, "IBVERBS_1.1") : NULL;

	if (!function)
		errx(1, "%s", dlerror());
	return function;
}

#define CALL(library, name, ...) ((__typeof__(&(name)))find(library, #name))(__VA_ARGS__)

int main(void)
{
	void *verbs = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);
	int error = CALL(verbs, ibv_fork_init);
	struct ibv_device **devices = CALL(verbs, ibv_get_device_list, NULL);
	struct ibv_context *context =
		devices && *devices ? CALL(verbs, ibv_open_device, *devices) : NULL;

	if (error || !context)
		err(1, "cannot open a device");
	printf("opened %s\n", context->device->name);
	CALL(verbs, ibv_free_device_list, devices);
	return CALL(verbs, ibv_close_device, context);
}
