// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm_memory.h"

#include <sys/mman.h>

#include "libstp/os/shm.h"

#define HEADER_SIZE offsetof(struct stp_cm_memory, cells)

int stp_cm_memory_create(void)
{
	return stp_shm_create_growing("stp-rdma-cm", HEADER_SIZE);
}

struct stp_cm_memory *stp_cm_memory_map(int fd)
{
	return stp_shm_map_partial(fd, HEADER_SIZE, sizeof(struct stp_cm_memory),
				   PROT_READ | PROT_WRITE);
}

u32 stp_cm_memory_cells(int fd)
{
	return stp_min(stp_excess(stp_shm_size(fd), HEADER_SIZE) / sizeof(struct stp_cm_cell),
		       STP_CM_MAX_CELLS);
}

u32 stp_cm_memory_grow(int fd, u32 handle)
{
	size_t cells = stp_min(2 * (u64)handle + 1, STP_CM_MAX_CELLS);

	if (handle >= stp_cm_memory_cells(fd))
		stp_shm_grow(fd, HEADER_SIZE + cells * sizeof(struct stp_cm_cell));
	return stp_cm_memory_cells(fd);
}

void stp_cm_record_read(const struct stp_cm_cell *cell, struct stp_cm_record *record)
{
	u32 version;

	do {
		version = stp_load_acquire(&cell->version);
		*record = version ? cell->records[version % 2] : (struct stp_cm_record){};
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (version != stp_read_once(&cell->version));
}

void stp_cm_record_write(struct stp_cm_cell *cell, const struct stp_cm_record *record)
{
	u32 version = stp_read_once(&cell->version) + 1;

	stp_write_barrier();
	cell->records[version % 2] = *record;
	stp_store_release(&cell->version, version);
}
