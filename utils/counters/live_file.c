// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "live_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libstp/control/messages.h"
#include "libstp/engine/wire/icrc.h"
#include "libstp/os/fds.h"
#include "kv_file.h"

#define MAGIC	     "stp-tallies 1\n"
#define MAX_COUNTERS 255
#define NAME_SIZE    32

/* In the host's byte order. Each slot is an array of 64-bit counts, in the order of the names. */
struct header {
	char magic[16];
	u32 first_slot;
	u32 slot_size;
	u32 num_counters;
	char names[MAX_COUNTERS][NAME_SIZE];
	u32 crc;
};

_Static_assert(STP_NUM_COUNTERS <= MAX_COUNTERS, "the header must name every counter");

static u32 checksum(const struct header *header)
{
	return stp_host_crc32(0, header, offsetof(struct header, crc));
}

u32 tallies_offset(const struct tallies *tallies, u32 slot)
{
	return (sizeof(struct header) / tallies->slot_size + 1 + slot) * tallies->slot_size;
}

static size_t mapping_size(const struct tallies *tallies)
{
	return tallies_offset(tallies, STP_MAX_CONTEXTS + 1);
}

struct stp_counters *tallies_slot(const struct tallies *tallies, u32 slot)
{
	return (struct stp_counters *)(tallies->mapping + tallies_offset(tallies, slot));
}

/* The pages are allocated now, since a store into a hole of a full tmpfs would kill its program. */
int tallies_reserve(struct tallies *tallies, u32 slot)
{
	int error = slot < tallies->num_slots
			    ? 0
			    : posix_fallocate(tallies->fd, 0, tallies_offset(tallies, slot + 1));

	if (!error)
		tallies->num_slots = stp_max(tallies->num_slots, slot + 1);
	return -error;
}

static void write_header(const struct tallies *tallies)
{
	struct header *header = (struct header *)tallies->mapping;

	header->first_slot = tallies_offset(tallies, 0);
	header->slot_size = tallies->slot_size;
	header->num_counters = STP_NUM_COUNTERS;
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		(void)snprintf(header->names[i], NAME_SIZE, "%s", stp_counter_info[i].name);
	memcpy(header->magic, MAGIC, sizeof(MAGIC));
	header->crc = checksum(header);
}

static int fill(struct tallies *tallies, const struct stp_counters *start)
{
	int error = tallies_reserve(tallies, 0);

	if (error)
		return error;
	tallies->mapping = mmap(NULL, mapping_size(tallies), PROT_READ | PROT_WRITE, MAP_SHARED,
				tallies->fd, 0);
	if (tallies->mapping == MAP_FAILED)
		return -errno;
	write_header(tallies);
	*tallies_slot(tallies, 0) = *start;
	return 0;
}

int tallies_create(struct tallies *tallies, const char *path, const struct stp_counters *start)
{
	char draft[PATH_MAX + sizeof(".new")];
	int error;

	/* A killed stpd's programs may still have the old file mapped, so it is never reused. */
	(void)snprintf(draft, sizeof(draft), "%s.new", path);
	*tallies = (struct tallies){
		.fd = *path ? open(draft, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
			    : memfd_create("stp-tallies", MFD_CLOEXEC),
		.slot_size = getpagesize(),
	};
	if (tallies->fd < 0)
		return -errno;
	error = fill(tallies, start);
	if (!error && *path && rename(draft, path))
		error = -errno;
	if (error && *path)
		unlink(draft);
	if (error)
		close(tallies->fd);
	return error;
}

void tallies_add(const struct tallies *tallies, struct stp_counters *sum)
{
	for (u32 slot = 0; slot < tallies->num_slots; slot++) {
		const struct stp_counters *counters = tallies_slot(tallies, slot);

		for (int i = 0; i < STP_NUM_COUNTERS; i++)
			sum->value[i] += stp_read_once(&counters->value[i]);
	}
}

void tallies_reopen(struct tallies *tallies)
{
	char path[sizeof("/proc/self/fd/-2147483648")];
	int fd;

	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", tallies->fd);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	close(tallies->fd);
	tallies->fd = fd;
	(void)mmap(tallies->mapping, mapping_size(tallies), PROT_READ, MAP_SHARED | MAP_FIXED, fd,
		   0);
}

void tallies_catch_up(struct tallies *tallies)
{
	struct stat status;

	if (!fstat(tallies->fd, &status))
		tallies->num_slots = stp_excess(stp_min(status.st_size, mapping_size(tallies)),
						tallies_offset(tallies, 0)) /
				     tallies->slot_size;
}

void tallies_advance(struct stp_counters *totals, const struct stp_counters *readings)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++) {
		if (stp_counter_is_later(readings->value[i], totals->value[i]))
			totals->value[i] = readings->value[i];
	}
}

static bool read_sums(int fd, struct header *header, u64 sums[MAX_COUNTERS])
{
	u64 slot[MAX_COUNTERS];

	if (read(fd, header, sizeof(*header)) != sizeof(*header) ||
	    header->crc != checksum(header) || memcmp(header->magic, MAGIC, sizeof(MAGIC)) != 0 ||
	    header->num_counters > MAX_COUNTERS || header->slot_size < sizeof(slot))
		return false;
	for (off_t at = header->first_slot; pread(fd, slot, sizeof(slot), at) == sizeof(slot);
	     at += header->slot_size) {
		for (u32 i = 0; i < header->num_counters; i++)
			sums[i] += slot[i];
	}
	return true;
}

void tallies_recover(const char *path, struct stp_counters *totals)
{
	tallies_recover_opened(open(path, O_RDONLY | O_CLOEXEC), path, totals);
}

void tallies_recover_opened(int fd, const char *path, struct stp_counters *totals)
{
	u64 sums[MAX_COUNTERS] = { 0 };
	struct header header;

	if (fd < 0)
		return;
	if (!read_sums(fd, &header, sums)) {
		set_aside(path, "is damaged");
		header.num_counters = 0;
	}
	close(fd);
	for (u32 theirs = 0; theirs < header.num_counters; theirs++) {
		for (int ours = 0; ours < STP_NUM_COUNTERS; ours++) {
			if (!strncmp(header.names[theirs], stp_counter_info[ours].name,
				     NAME_SIZE) &&
			    stp_counter_is_later(sums[theirs], totals->value[ours]))
				totals->value[ours] = sums[theirs];
		}
	}
}
