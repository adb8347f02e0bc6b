// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/control/taps.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "libstp/os/shm.h"

_Static_assert(STP_TAP_MARKS_SIZE <= STP_RECORD_RING_SIZE, "the marks take the place of a ring");

static off_t offset_of(u32 slot)
{
	return (off_t)(slot + 1) * STP_RECORD_RING_SIZE;
}

int stp_tap_memory_create(void)
{
	return stp_shm_create("stp-tap", offset_of(STP_TAP_RINGS));
}

struct stp_record_marks *stp_tap_marks_map(int memory)
{
	struct stat status;

	errno = EINVAL;
	if (fstat(memory, &status) || status.st_size != offset_of(STP_TAP_RINGS))
		return NULL;
	return stp_shm_map(memory, STP_TAP_MARKS_SIZE, PROT_READ | PROT_WRITE);
}

u8 *stp_tap_bytes_map(int memory, u32 slot)
{
	void *bytes = mmap(NULL, STP_RECORD_RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory,
			   offset_of(slot));

	return bytes == MAP_FAILED ? NULL : bytes;
}

int stp_tap_ring_open(struct stp_record_ring *ring, int memory, u32 slot)
{
	struct stp_record_marks *marks = stp_tap_marks_map(memory);
	u8 *bytes = marks ? stp_tap_bytes_map(memory, slot) : NULL;
	int error = -errno;

	if (bytes) {
		*ring = (struct stp_record_ring){ marks + slot, bytes,
						  stp_read_once(&marks[slot].written) };
		return 0;
	}
	if (marks)
		munmap(marks, STP_TAP_MARKS_SIZE);
	return error;
}

void stp_tap_ring_close(struct stp_record_ring *ring, u32 slot)
{
	munmap(ring->marks - slot, STP_TAP_MARKS_SIZE);
	munmap(ring->bytes, STP_RECORD_RING_SIZE);
}
