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

/* In native byte order. Each slot is an array of 64-bit counts, in the order of the names. */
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

u32 live_file_offset(const struct live_file *file, u32 slot)
{
	return (sizeof(struct header) / file->slot_size + 1 + slot) * file->slot_size;
}

static size_t mapping_size(const struct live_file *file)
{
	return live_file_offset(file, STP_MAX_CONTEXTS + 1);
}

struct stp_counters *live_file_slot(const struct live_file *file, u32 slot)
{
	return (struct stp_counters *)(file->mapping + live_file_offset(file, slot));
}

/* The pages are allocated now, since a store into a hole of a full tmpfs would kill its program. */
int live_file_reserve(struct live_file *file, u32 slot)
{
	int error = slot < file->num_slots
			    ? 0
			    : posix_fallocate(file->fd, 0, live_file_offset(file, slot + 1));

	if (!error)
		file->num_slots = stp_max(file->num_slots, slot + 1);
	return -error;
}

static void write_header(const struct live_file *file, struct header *header)
{
	header->first_slot = live_file_offset(file, 0);
	header->slot_size = file->slot_size;
	header->num_counters = STP_NUM_COUNTERS;
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		(void)snprintf(header->names[i], NAME_SIZE, "%s", stp_counter_info[i].name);
	memcpy(header->magic, MAGIC, sizeof(MAGIC));
	header->crc = checksum(header);
}

static int fill(struct live_file *file, const struct stp_counters *start)
{
	int error = live_file_reserve(file, 0);

	if (error)
		return error;
	file->mapping =
		mmap(NULL, mapping_size(file), PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);
	if (file->mapping == MAP_FAILED)
		return -errno;
	write_header(file, (struct header *)file->mapping);
	*live_file_slot(file, 0) = *start;
	return 0;
}

int live_file_create(struct live_file *file, const char *path, const struct stp_counters *start)
{
	char draft[PATH_MAX + sizeof(".new")];
	int error;

	/* Programs may still have a file of this name mapped, so it is replaced and not rewritten.
	 */
	(void)snprintf(draft, sizeof(draft), "%s.new", path);
	*file = (struct live_file){
		.fd = *path ? open(draft, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
			    : memfd_create("stp-tallies", MFD_CLOEXEC),
		.slot_size = getpagesize(),
	};
	if (file->fd < 0)
		return -errno;
	error = fill(file, start);
	if (!error && *path && rename(draft, path))
		error = -errno;
	if (error && *path)
		unlink(draft);
	if (error)
		close(file->fd);
	return error;
}

int live_file_adopt(struct live_file *file, int fd)
{
	struct header found, wanted = {};

	*file = (struct live_file){ .fd = fd, .slot_size = getpagesize(), .mapping = MAP_FAILED };
	if (fd < 0)
		return -EBADF;
	write_header(file, &wanted);
	live_file_catch_up(file);
	errno = EPROTO;
	if (file->num_slots && pread(fd, &found, sizeof(found), 0) == sizeof(found) &&
	    !memcmp(&found, &wanted, sizeof(found)))
		file->mapping =
			mmap(NULL, mapping_size(file), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return file->mapping == MAP_FAILED ? stp_close_failed(fd) : 0;
}

void live_file_add(const struct live_file *file, struct stp_counters *sum)
{
	for (u32 slot = 0; slot < file->num_slots; slot++) {
		const struct stp_counters *counters = live_file_slot(file, slot);

		for (int i = 0; i < STP_NUM_COUNTERS; i++)
			sum->value[i] += stp_read_once(&counters->value[i]);
	}
}

void live_file_reopen(struct live_file *file)
{
	char path[sizeof("/proc/self/fd/-2147483648")];
	int fd;

	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", file->fd);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return;
	close(file->fd);
	file->fd = fd;
	(void)mmap(file->mapping, mapping_size(file), PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0);
}

void live_file_catch_up(struct live_file *file)
{
	struct stat status;

	if (!fstat(file->fd, &status))
		file->num_slots = stp_excess(stp_min(status.st_size, mapping_size(file)),
					     live_file_offset(file, 0)) /
				  file->slot_size;
}

void live_file_advance(struct stp_counters *totals, const struct stp_counters *readings)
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

void live_file_recover(const char *path, struct stp_counters *totals)
{
	live_file_recover_opened(open(path, O_RDONLY | O_CLOEXEC), path, totals);
}

void live_file_recover_opened(int fd, const char *path, struct stp_counters *totals)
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
