// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "segments.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A line is "START-END RIGHTS OFFSET DEVICE INODE NAME". */
static bool is_of_segment(const char *line, u64 address, struct stp_address_range *range)
{
	char *rest;

	if (!strstr(line, " /SYSV"))
		return false;
	range->start = strtoull(line, &rest, 16);
	range->end = strtoull(rest + 1, &rest, 16);
	return range->start - strtoull(rest + strlen(" rwxs"), NULL, 16) == address;
}

/* By system calls that are not cancellation points. */
void segment_for_each_range(u64 address, void (*visit)(struct stp_address_range range))
{
	long maps = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	struct stp_address_range range;
	char text[1024], line[128];
	size_t length = 0;
	long size;

	if (maps < 0)
		return;
	while ((size = syscall(SYS_read, maps, text, sizeof(text))) > 0) {
		for (long i = 0; i < size; i++) {
			if (text[i] != '\n') {
				line[length] = text[i];
				length += length < sizeof(line) - 1;
				continue;
			}
			line[length] = '\0';
			length = 0;
			if (is_of_segment(line, address, &range))
				visit(range);
		}
	}
	syscall(SYS_close, maps);
}
