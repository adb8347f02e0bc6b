// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Fills a disk through libiscsi, each word with its own number, and reads it all back. */
#include <err.h>
#include <iscsi/iscsi.h>
#include <iscsi/scsi-lowlevel.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_SIZE 512

/* libiscsi's iSER takes only requests under 512 KiB. */
#define CHUNK_SIZE  (256 << 10)
#define CHUNK_WORDS (CHUNK_SIZE / sizeof(uint64_t))

static struct iscsi_context *iscsi;
static uint64_t expected[CHUNK_WORDS], found[CHUNK_WORDS];

static int log_in(const char *initiator, const char *text)
{
	struct iscsi_url *url;
	int lun;

	iscsi = iscsi_create_context(initiator);
	url = iscsi ? iscsi_parse_full_url(iscsi, text) : NULL;
	if (!url || iscsi_set_session_type(iscsi, ISCSI_SESSION_NORMAL) ||
	    iscsi_full_connect_sync(iscsi, url->portal, url->lun))
		errx(1, "cannot log in: %s", iscsi_get_error(iscsi));
	lun = url->lun;
	iscsi_destroy_url(url);
	return lun;
}

/* Returns the chunk's first block. */
static uint32_t expect_chunk(uint64_t chunk)
{
	for (size_t i = 0; i < CHUNK_WORDS; i++)
		expected[i] = chunk * CHUNK_WORDS + i;
	return chunk * (CHUNK_SIZE / BLOCK_SIZE);
}

static void complete(struct scsi_task *task)
{
	if (!task || task->status != SCSI_STATUS_GOOD)
		errx(1, "a command failed: %s", iscsi_get_error(iscsi));
	scsi_free_scsi_task(task);
}

int main(int argc, char **argv)
{
	struct scsi_iovec out = { expected, CHUNK_SIZE }, in = { found, CHUNK_SIZE };
	uint64_t chunks;
	int lun;

	if (argc != 4)
		errx(2, "usage: disk-check INITIATOR URL BYTES");
	lun = log_in(argv[1], argv[2]);
	chunks = strtoull(argv[3], NULL, 0) / CHUNK_SIZE;
	for (uint64_t chunk = 0; chunk < chunks; chunk++)
		complete(iscsi_write10_iov_sync(iscsi, lun, expect_chunk(chunk), NULL, CHUNK_SIZE,
						BLOCK_SIZE, 0, 0, 0, 0, 0, &out, 1));
	for (uint64_t chunk = 0; chunk < chunks; chunk++) {
		complete(iscsi_read10_iov_sync(iscsi, lun, expect_chunk(chunk), CHUNK_SIZE,
					       BLOCK_SIZE, 0, 0, 0, 0, 0, &in, 1));
		if (memcmp(found, expected, CHUNK_SIZE) != 0)
			errx(1, "chunk %lu differs", (unsigned long)chunk);
	}
	return iscsi_logout_sync(iscsi) || iscsi_destroy_context(iscsi);
}
