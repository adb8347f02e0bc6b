// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Writes and rewrites records in a file-backed region until it is killed, printing the number of
 * each once its FLUSH has completed. Afterwards, checks the file against the last such number.
 */
#include <infiniband/stpdv.h>
#include <stdio.h>
#include <stdlib.h>

#include "../verbs/lib/check.h"
#include "../verbs/lib/pattern.h"
#include "../verbs/lib/work.h"

#define RECORD	     ((size_t)6001) /* so that records share pages */
#define SLOTS	     16
#define MOST_RECORDS 1000000

static size_t place_of(uint64_t number)
{
	return scramble(number) % SLOTS * RECORD;
}

static void write_durably(struct connection *connection, const struct buffer *record,
			  const struct stpdv_remote_region *log, uint64_t number)
{
	struct stpdv_flush_wr flush = {
		.remote_addr = log->addr + place_of(number),
		.length = RECORD,
		.rkey = log->rkey,
		.send_flags = IBV_SEND_SIGNALED,
		.flags = number % 2 ? STPDV_FLUSH_RANGE : 0,
	};

	pattern_fill(record->bytes, RECORD, number, 0);
	post(connection, IBV_WR_RDMA_WRITE, buffer_sge(record, 0, RECORD),
	     (struct remote){ flush.remote_addr, log->rkey });
	flush.wr_id = connection->sends.posted++;
	check_ok(stpdv_post_flush(connection->qp, &flush, sizeof(flush)));
	expect_all_sends(connection, IBV_WC_SUCCESS);
}

static void stream(const char *directory, const char *name, bool is_mapped)
{
	struct stpdv_region_init_attr attr = {
		.name = name,
		.directory = directory,
		.length = SLOTS * RECORD,
		.access = IBV_ACCESS_REMOTE_WRITE,
		.flags = is_mapped ? 0 : STPDV_REGION_NO_MAPPING,
	};
	struct stpdv_remote_region log;
	struct connection *connection;
	struct endpoint self = {};
	struct buffer record;

	endpoint_open_device(&self);
	record = buffer_create(&self, RECORD);
	connection = connection_loop(&self, NULL);
	check(stpdv_create_region(self.pd, &attr, sizeof(attr)));
	check_ok(stpdv_open_region(connection->qp, name, 60000, &log, sizeof(log)));
	check_equal(!!(log.flags & STPDV_REMOTE_MAPPED), is_mapped);
	setlinebuf(stdout);
	for (uint64_t number = 1; number <= MOST_RECORDS; number++) {
		write_durably(connection, &record, &log, number);
		printf("%s flushed %llu\n", name, (unsigned long long)number);
	}
	fail("nobody has killed the writer");
}

/* Any part of the record after the last may be there too. */
static void verify(const char *path, uint64_t last)
{
	static uint8_t found[SLOTS * RECORD + 1], flushed[SLOTS * RECORD], next[SLOTS * RECORD];
	FILE *file = fopen(path, "rb");

	check(file);
	check_equal(fread(found, 1, sizeof(found), file), sizeof(flushed));
	fclose(file);
	for (uint64_t number = 1; number <= last; number++)
		pattern_fill(flushed + place_of(number), RECORD, number, 0);
	memcpy(next, flushed, sizeof(next));
	pattern_fill(next + place_of(last + 1), RECORD, last + 1, 0);
	for (size_t i = 0; i < sizeof(flushed); i++)
		if (found[i] != flushed[i] && found[i] != next[i])
			fail("byte %zu of record %zu was flushed, and is not in %s", i % RECORD,
			     i / RECORD, path);
}

int main(int argc, char **argv)
{
	if (argc == 4 && (!strcmp(argv[1], "mapped") || !strcmp(argv[1], "unmapped")))
		stream(argv[2], argv[3], !strcmp(argv[1], "mapped"));
	else if (argc == 4 && !strcmp(argv[1], "verify"))
		verify(argv[2], strtoull(argv[3], NULL, 10));
	else
		errx(2, "usage: record-stream mapped|unmapped DIRECTORY NAME\n"
			"       record-stream verify FILE LAST");
	return 0;
}
