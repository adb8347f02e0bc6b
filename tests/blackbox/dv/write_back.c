// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The kernel device's copy of a file: what it writes back, and what it says when it cannot. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "region.h"

#define SIZE	 (16 * KIB + 100)
#define RECORD	 100
#define MANY_FDS 64

static const struct stpdv_region_init_attr in_a_file = { .name = "copied",
							 .directory = ".",
							 .length = SIZE };

static void flush_expecting(struct share *share, enum ibv_wc_status status)
{
	share_post_flush(share, (struct stpdv_flush_wr){});
	expect_send(share->connection, status);
}

static void write_record(struct share *share, size_t offset)
{
	pattern_fill(share->buffer.bytes + offset, RECORD, 1, 0);
	share_post(share, IBV_WR_RDMA_WRITE, offset, RECORD);
	expect_send(share->connection, IBV_WC_SUCCESS);
}

static void close_expecting(struct share *share, int error)
{
	barrier(share->connection->endpoint);
	if (share->own)
		check_equal(stpdv_close_region(share->own), error);
	share->own = NULL;
	share_close(share);
}

/* Changes one byte of the file behind the region's back, and the same in `model`. */
static void write_beside(uint8_t *model, size_t offset)
{
	int fd = open(in_a_file.name, O_WRONLY | O_SYNC);

	model[offset] ^= 0xff;
	check_equal(pwrite(fd, model + offset, 1, (off_t)offset), 1);
	close(fd);
}

static void check_file(const uint8_t *model)
{
	uint8_t *file = read_file(in_a_file.name, SIZE);

	bytes_check(file, model, SIZE, 0);
	free(file);
}

SCENARIO(write_back, others_bytes_outlast_a_flush)
{
	struct share share = share_open(self, in_a_file);
	uint8_t *model = share.buffer.bytes;

	if (self->initiator) {
		flush_expecting(&share, IBV_WC_SUCCESS);
		write_beside(model, RECORD);
		write_beside(model, SIZE - 1);
		write_record(&share, 0);
		write_record(&share, RECORD + 1);
		flush_expecting(&share, IBV_WC_SUCCESS);
		check_file(model);

		/* What has been written back once is not written again. */
		write_beside(model, RECORD / 2);
		write_record(&share, 4 * KIB - 1);
		flush_expecting(&share, IBV_WC_SUCCESS);
		check_file(model);
	}
	share_close(&share);
}

SCENARIO(write_back, others_bytes_outlast_closing)
{
	struct stpdv_region_init_attr attr = in_a_file;
	struct stpdv_region *region;
	uint8_t *model;

	if (self->initiator)
		return;
	region = region_create(self->pd, attr);
	check(region);
	pattern_fill(region->addr, SIZE, 2, 0);
	check_ok(stpdv_close_region(region));

	model = read_file(attr.name, SIZE);
	pattern_check(model, SIZE, 2, 0);
	attr.access = IBV_ACCESS_REMOTE_READ;
	region = region_create(self->pd, attr);
	check(region);
	write_beside(model, 1);
	write_beside(model, 8 * KIB);
	for (size_t offset = 0; offset <= 2; offset += 2)
		((uint8_t *)region->addr)[offset] = ++model[offset];
	check_ok(stpdv_close_region(region));
	check_file(model);
	free(model);
}

enum loss {
	UNLINKED,
	REPLACED,
	EMPTIED,
	SHORTENED,
	NUM_LOSSES
};

static void lose_file(enum loss loss)
{
	if (loss == UNLINKED) {
		check_ok(unlink(in_a_file.name));
	} else if (loss == REPLACED) {
		check_ok(mknod("other", S_IFREG | 0600, 0));
		check_ok(rename("other", in_a_file.name));
	} else {
		check_ok(truncate(in_a_file.name, loss == EMPTIED ? 0 : SIZE - 1));
	}
}

/* The record has been written back already, so the second FLUSH finds nothing to write. */
SCENARIO(write_back, a_lost_copy_is_an_error)
{
	for (enum loss loss = 0; loss < NUM_LOSSES; loss++) {
		struct share share = share_open(self, in_a_file);

		if (self->initiator) {
			write_record(&share, SIZE - RECORD);
			flush_expecting(&share, IBV_WC_SUCCESS);
			lose_file(loss);
			flush_expecting(&share, IBV_WC_REM_OP_ERR);
		}
		close_expecting(&share, EIO);
	}
}

SCENARIO(write_back, only_a_failed_write_makes_closing_fail)
{
	for (enum loss loss = 0; loss < NUM_LOSSES; loss++) {
		struct share share = share_open(self, in_a_file);

		if (self->initiator) {
			write_record(&share, SIZE - RECORD);
			lose_file(loss);
		}
		close_expecting(&share, loss == EMPTIED || loss == SHORTENED ? EIO : 0);
	}
}

SCENARIO(driven, an_owner_exits_with_its_file_cut)
{
	struct stpdv_region_init_attr attr = { .name = "cut\nshort",
					       .directory = ".",
					       .length = SIZE };
	struct stpdv_region *region;

	barrier(self);
	if (!self->initiator) {
		region = region_create(self->pd, attr);
		check(region);
		pattern_fill(region->addr, SIZE, 1, 0);
		check_ok(truncate(attr.name, 0));
	}
	_exit(0);
}

/* The harness has mounted on "thin" a disk whose blocks are taken from "store" as it needs them. */
static struct share open_on_thin_disk(struct endpoint *self, const char *name)
{
	return share_open(self, (struct stpdv_region_init_attr){
					.name = name, .directory = "thin", .length = SIZE });
}

static void break_disk(void)
{
	static const uint8_t zeros[64 * KIB];
	int filler = creat("store/filler", 0600);

	while (write(filler, zeros, sizeof(zeros)) > 0)
		;
	check_equal(errno, ENOSPC);
	close(filler);
}

static void mend_disk(void)
{
	check_ok(unlink("store/filler"));
}

static void sync_every_descriptor(void)
{
	for (int fd = 0; fd < MANY_FDS; fd++)
		fsync(fd);
}

SCENARIO(driven, the_owner_hears_of_a_failed_write_first)
{
	struct share share = open_on_thin_disk(self, "heard");

	if (!self->initiator) {
		int fd = open("thin/heard", O_WRONLY);

		break_disk();
		check_equal(write(fd, share.buffer.bytes, SIZE), SIZE);
		check(fsync(fd));
		close(fd);
		mend_disk();
		sync_every_descriptor();
	}
	barrier(self);
	if (self->initiator)
		flush_expecting(&share, IBV_WC_REM_OP_ERR);
	close_expecting(&share, EIO);
}

SCENARIO(driven, a_record_is_written_again_after_a_failure)
{
	struct share share = open_on_thin_disk(self, "again");
	uint8_t record[RECORD];
	int fd;

	if (self->initiator) {
		break_disk();
		write_record(&share, 0);
		flush_expecting(&share, IBV_WC_REM_OP_ERR);
	}
	close_expecting(&share, EIO);
	if (!self->initiator)
		mend_disk();

	share = open_on_thin_disk(self, "again");
	if (self->initiator) {
		write_record(&share, 0);
		flush_expecting(&share, IBV_WC_SUCCESS);
		fd = open("thin/again", O_RDONLY);
		check_ok(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
		check_equal(read(fd, record, RECORD), RECORD);
		pattern_check(record, RECORD, 1, 0);
		close(fd);
	}
	share_close(&share);
}
