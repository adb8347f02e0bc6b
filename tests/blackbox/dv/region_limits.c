// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A PD takes its 1,024 regions, at no more than the cost in descriptors that the manual states. */
#include <dirent.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "region.h"

#define MAX_REGIONS 1024

static rlim_t descriptors_in_use(void)
{
	DIR *folder = opendir("/proc/self/fd");
	rlim_t count = 0;

	check(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static struct stpdv_region *create(struct endpoint *self, const char *directory, int number)
{
	char name[16];

	snprintf(name, sizeof(name), "region-%d", number);
	return region_create(self->pd, (struct stpdv_region_init_attr){
					       .name = name, .directory = directory, .length = 1 });
}

/* Returns how many it could create, with so many descriptors to spare. */
static int create_all(struct endpoint *self, const char *directory, rlim_t spare, int last_error)
{
	static struct stpdv_region *regions[MAX_REGIONS + 1];
	struct rlimit before;
	int count = 0;

	check_ok(getrlimit(RLIMIT_NOFILE, &before));
	check_ok(setrlimit(RLIMIT_NOFILE,
			   &(struct rlimit){ descriptors_in_use() + spare, before.rlim_max }));
	while ((regions[count] = create(self, directory, count)))
		check(++count <= MAX_REGIONS);
	check_equal(errno, last_error);
	for (int i = 0; i < count; i++)
		check_ok(stpdv_close_region(regions[i]));
	check_ok(setrlimit(RLIMIT_NOFILE, &before));
	return count;
}

SCENARIO(region_limits, a_domain_takes_all_its_regions)
{
	const rlim_t in_memory = 2, in_file = 4;

	if (!self->initiator)
		return;
	check_ok(mkdir("many", 0700));
	check_equal(create_all(self, NULL, (MAX_REGIONS + 1) * in_memory, ENOMEM), MAX_REGIONS);
	check_equal(create_all(self, "many", (MAX_REGIONS + 1) * in_file, ENOMEM), MAX_REGIONS);
	check(create_all(self, "many", 100 * in_file, EMFILE) >= 100);
}
