// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Long transfers. The initiator sends and the target receives, unless a scenario says otherwise. */
#include <infiniband/stpdv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../verbs/scenario.h"

#define WINDOW (256 * KIB)
#define LENGTH (5 * WINDOW + 77)
#define SKEW   1001UL /* of a buffer in its mapping */

/* Ordinary requests are numbered from zero. */
#define SEND_ID	   (1ULL << 40)
#define RECEIVE_ID (2ULL << 40)

struct side {
	struct connection *connection;
	uint8_t *bytes;
	size_t length;
	uint64_t seed;
	uint64_t id;
	uint32_t window;
	bool sends;
};

static uint8_t *map_memory(size_t length, int protection, int flags)
{
	void *memory = mmap(NULL, length, protection, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	check(memory != MAP_FAILED);
	return memory;
}

static struct side side_create(struct connection *connection, size_t length, bool sends)
{
	struct side side = {
		.connection = connection,
		.bytes = map_memory(length + 2 * SKEW, PROT_READ | PROT_WRITE, MAP_PRIVATE) + SKEW,
		.length = length,
		.seed = new_seed(connection->endpoint),
		.window = WINDOW,
		.sends = sends,
	};

	side.id = (sends ? SEND_ID : RECEIVE_ID) + (uint32_t)side.seed;
	memset(side.bytes - SKEW, BLANK, length + 2 * SKEW);
	if (sends)
		pattern_fill(side.bytes, length, side.seed, 0);
	return side;
}

static void side_destroy(const struct side *side)
{
	check_ok(munmap(side->bytes - SKEW, side->length + 2 * SKEW));
}

static int try_post(const struct side *side)
{
	struct stpdv_long_wr wr = {
		.wr_id = side->id,
		.addr = (uintptr_t)side->bytes,
		.length = side->length,
		.window = side->window,
	};

	return (side->sends ? stpdv_post_long_send : stpdv_post_long_recv)(side->connection->qp,
									   &wr, sizeof(wr));
}

static struct ibv_cq *cq_of(const struct side *side)
{
	return side->sends ? side->connection->sends.cq : side->connection->receives.cq;
}

/* Returns the length that a receive reports. */
static uint64_t expect_end(const struct side *side, enum ibv_wc_status status)
{
	struct ibv_wc wc = await_completion(cq_of(side));

	check_status(&wc, status);
	check_equal(wc.wr_id, side->id);
	check_equal(wc.opcode, side->sends ? IBV_WC_SEND : STPDV_WC_LONG_RECV);
	check_equal(stpdv_cancel_long(side->connection->qp, side->id), ENOENT);
	if (side->sends && !status)
		side->connection->endpoint->bytes_moved += side->length;
	return STPDV_LONG_LENGTH(wc.byte_len, wc.imm_data);
}

static void expect_success(const struct side *side, size_t length)
{
	uint64_t reported = expect_end(side, IBV_WC_SUCCESS);

	if (!side->sends) {
		check_equal(reported, length);
		pattern_check(side->bytes, length, side->seed, 0);
		blank_check(side->bytes - SKEW, SKEW, "what lies before the buffer");
		blank_check(side->bytes + length, side->length - length + SKEW, "what follows");
	}
	side_destroy(side);
}

/* Also shows that the QP has survived whatever came before. */
static void finish(struct connection *connection)
{
	struct side side = side_create(connection, LENGTH, connection->endpoint->initiator);

	check_ok(try_post(&side));
	expect_success(&side, LENGTH);
	barrier(connection->endpoint);
	connection_close(connection);
}

static int query(const struct side *side, struct stpdv_long_progress *progress)
{
	return stpdv_query_long(side->connection->qp, side->id, progress, sizeof(*progress));
}

SCENARIO(long, edge_lengths)
{
	static const size_t lengths[] = { 0, 1, 65, 4096, WINDOW / 4, WINDOW + 1, 9 * MIB + 1 };
	struct connection *connection = connection_open(self, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		size_t room = self->initiator ? 0 : i % 2 * WINDOW;
		struct side side = side_create(connection, lengths[i] + room, self->initiator);

		side.window = i % 2 ? WINDOW : 0;
		check_ok(try_post(&side));
		expect_success(&side, lengths[i]);
	}
	finish(connection);
}

SCENARIO(long, both_ways_among_ordinary_messages)
{
	struct connection *connection = connection_open(self, NULL);
	struct buffer note = buffer_create(self, 2UL * SHORT_MESSAGE);
	struct side sides[4];

	post_receive(connection, buffer_sge(&note, 0, SHORT_MESSAGE));
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		sides[i] = side_create(connection, LENGTH + i, i % 2 == self->initiator);
		check_ok(try_post(&sides[i]));
	}
	post(connection, IBV_WR_SEND, buffer_sge(&note, SHORT_MESSAGE, 1), (struct remote){});
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		expect_success(&sides[i], LENGTH + i);
	expect_send(connection, IBV_WC_SUCCESS);
	check_equal(expect_receive(connection, IBV_WC_SUCCESS).byte_len, 1);
	buffer_destroy(&note);
	finish(connection);
}

SCENARIO(long, short_receive)
{
	struct connection *connection = connection_open(self, NULL);
	struct side side = side_create(connection, LENGTH + self->initiator, self->initiator);

	check_ok(try_post(&side));
	expect_end(&side, side.sends ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_LOC_LEN_ERR);
	if (!side.sends)
		blank_check(side.bytes, side.length, "a refused buffer");
	side_destroy(&side);
	finish(connection);
}

SCENARIO(long, forbidden_memory)
{
	struct connection *connection = connection_open(self, NULL);

	for (int at_sender = 0; at_sender < 2; at_sender++) {
		struct side side = side_create(connection, LENGTH, self->initiator);
		bool is_at_fault = side.sends == at_sender;
		uint64_t reported;

		if (is_at_fault)
			check_ok(mprotect(side.bytes - SKEW + 4 * WINDOW, 1,
					  side.sends ? PROT_NONE : PROT_READ));
		check_ok(try_post(&side));
		reported = expect_end(&side, is_at_fault ? IBV_WC_LOC_PROT_ERR : IBV_WC_REM_OP_ERR);
		if (!side.sends)
			pattern_check(side.bytes, reported, side.seed, 0);
		side_destroy(&side);
	}
	finish(connection);
}

/* A transfer of zeros, far longer than any scenario lets it run. */
static struct side start_endless(struct connection *connection)
{
	struct side side = {
		.connection = connection,
		.length = 64 * GIB,
		.id = 7,
		.window = WINDOW,
		.sends = connection->endpoint->initiator,
	};
	struct stpdv_long_progress progress = {};
	time_t deadline = new_deadline();

	side.bytes = map_memory(side.length + 2 * SKEW, PROT_READ | PROT_WRITE, MAP_PRIVATE) + SKEW;
	check_ok(try_post(&side));
	while (progress.moved < LENGTH) {
		uint64_t before = progress.moved;

		check_deadline(deadline, "progress");
		usleep(100);
		check_ok(query(&side, &progress));
		check(progress.moved >= before);
	}
	check_equal(progress.length, side.length);
	check_equal(progress.window, WINDOW);
	check_equal(progress.flags, STPDV_LONG_BEGUN);
	barrier(connection->endpoint);
	return side;
}

SCENARIO(long, either_side_cancels)
{
	struct connection *connection = connection_open(self, NULL);

	for (int at_sender = 0; at_sender < 2; at_sender++) {
		struct side side = start_endless(connection);
		uint64_t reported;

		if (side.sends == at_sender)
			check_ok(stpdv_cancel_long(connection->qp, side.id));
		reported = expect_end(&side, IBV_WC_REM_ABORT_ERR);
		check(side.sends || reported >= LENGTH);
		side_destroy(&side);
	}
	finish(connection);
}

/* The number that follows `name` at the start of a line. */
static size_t read_figure(const char *path, const char *name)
{
	FILE *file = fopen(path, "re");
	char line[256];

	check(file);
	while (fgets(line, sizeof(line), file) && strncmp(line, name, strlen(name)) != 0)
		;
	check(!feof(file));
	fclose(file);
	return strtoul(line + strlen(name), NULL, 10);
}

static size_t memory_figure(const char *name)
{
	return read_figure("/proc/self/status", name) * KIB;
}

/* VmPin is only the module's own account. Pins that move between the two readings count as none. */
static long pinned_on_machine(void)
{
	size_t acquired = read_figure("/proc/vmstat", "nr_foll_pin_acquired");

	return (long)(acquired - read_figure("/proc/vmstat", "nr_foll_pin_released")) *
	       getpagesize();
}

static void await_unpinned(void)
{
	time_t deadline = new_deadline();

	for (; memory_figure("VmPin:"); usleep(1000))
		check_deadline(deadline, "the return of pinned pages");
}

SCENARIO(long, qp_ends_in_mid_transfer)
{
	struct connection *connection = connection_open(self, NULL);
	struct side side = start_endless(connection), late = side;

	if (side.sends) {
		expect_end(&side, IBV_WC_RETRY_EXC_ERR);
		check_equal(connection_state(connection), IBV_QPS_ERR);
		late.sends = false;
		check_ok(try_post(&late));
		expect_end(&late, IBV_WC_WR_FLUSH_ERR);
		check_ok(try_post(&side));
		expect_end(&side, IBV_WC_WR_FLUSH_ERR);
	}
	connection_close(connection);
	side_destroy(&side);
	await_unpinned();
}

SCENARIO(long, another_qp_takes_no_receive)
{
	const struct connection_options options = { .few_retries = true };
	struct connection *connection = connection_open(self, NULL);
	struct side side = side_create(connection, LENGTH, self->initiator);

	if (side.sends) {
		struct side stray = side;

		stray.connection = connection_create(self, &options);
		stray.connection->peer = connection->peer;
		connection_start(stray.connection, &options);
		stray.length = 1;
		check_ok(try_post(&stray));
		check(await_completion(cq_of(&stray)).status != IBV_WC_SUCCESS);
		connection_close(stray.connection);
	}
	check_ok(try_post(&side));
	expect_success(&side, LENGTH);
	finish(connection);
}

static void check_refusals(struct connection *connection, bool sends)
{
	int (*post_long)(struct ibv_qp *, const struct stpdv_long_wr *, size_t) =
		sends ? stpdv_post_long_send : stpdv_post_long_recv;
	static const struct stpdv_long_wr invalid[] = {
		{ .reserved = 1 },
		{ .window = WINDOW / 2 },
		{ .window = 3 * WINDOW },
		{ .window = 512 * MIB },
		{ .length = (1ULL << 46) + 1 },
		{ .addr = UINT64_MAX, .length = 2 },
	};
	const struct stpdv_long_wr newer = { .comp_mask = 1 };

	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		check_equal(post_long(connection->qp, &invalid[i], sizeof(invalid[i])), EINVAL);
	check_equal(post_long(connection->qp, NULL, sizeof(newer)), EINVAL);
	check_equal(post_long(connection->qp, &newer, sizeof(newer)), EOPNOTSUPP);
}

SCENARIO(long, refusals_and_limits)
{
	struct connection *connection = connection_create(self, NULL);
	struct side side = { .connection = connection, .length = 1, .window = WINDOW };
	struct stpdv_long_progress progress;

	check_equal(try_post(&side), EINVAL);
	connection_establish(connection, NULL);
	check_refusals(connection, true);
	check_refusals(connection, false);
	check_equal(query(&side, &progress), ENOENT);
	for (side.id = 0; side.id < 64; side.id++)
		check_ok(try_post(&side));
	check_equal(try_post(&side), ENOMEM);
	while (side.id--) {
		check_equal(try_post(&side), EEXIST);
		check_ok(query(&side, &progress));
		check_equal(progress.flags, 0);
		check_ok(stpdv_cancel_long(connection->qp, side.id));
		check_equal(expect_end(&side, IBV_WC_REM_ABORT_ERR), 0);
	}
	barrier(self);
	finish(connection);
}

static bool is_in_kernel(const struct endpoint *self)
{
	struct stpdv_device_attr device;

	check_ok(stpdv_query_device(self->context, &device, sizeof(device)));
	check(device.caps & STPDV_CAP_LONG_TRANSFERS);
	return device.host == STPDV_HOST_KERNEL;
}

SCENARIO(long, windows_obey_the_memlock_limit)
{
	struct connection *connection = connection_open(self, NULL);
	struct side side = { .connection = connection, .length = GIB, .window = 8 * WINDOW };
	struct stpdv_long_progress progress;
	size_t queues = memory_figure("VmPin:");
	struct rlimit usual;

	check_ok(getrlimit(RLIMIT_MEMLOCK, &usual));
	check_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 7 * WINDOW, usual.rlim_max }));
	if (is_in_kernel(self))
		check_equal(try_post(&side), ENOMEM);
	side.window = 0;
	check_ok(try_post(&side));
	check_ok(query(&side, &progress));
	check_equal(progress.window, is_in_kernel(self) ? WINDOW : 32 * MIB);
	check_ok(stpdv_cancel_long(connection->qp, side.id));
	expect_end(&side, IBV_WC_REM_ABORT_ERR);
	check_equal(memory_figure("VmPin:"), queues);
	check_ok(setrlimit(RLIMIT_MEMLOCK, &usual));
	barrier(self);
	finish(connection);
}

/* The bulk of a vast message is this much, repeated. No window or packet divides it. */
#define PERIOD (4099 * 4 * KIB)

/* The source repeats one period. What the destination has taken is checked, then given back. */
static uint8_t *map_vast(size_t length, const uint8_t *period, bool sends)
{
	uint8_t *bytes = map_memory(length + PERIOD, PROT_READ | PROT_WRITE, MAP_SHARED);

	for (size_t at = 0; sends && at < length; at += PERIOD)
		check(mremap((void *)period, 0, PERIOD, MREMAP_MAYMOVE | MREMAP_FIXED,
			     bytes + at) == bytes + at);
	return bytes;
}

static size_t check_vast(const struct side *side, const uint8_t *period, size_t from, size_t to)
{
	for (; from < to && (from + PERIOD <= to || to == side->length); from += PERIOD) {
		bytes_check(side->bytes + from, period, to - from < PERIOD ? to - from : PERIOD,
			    from);
		check_ok(madvise(side->bytes + from, PERIOD, MADV_REMOVE));
	}
	return from;
}

static void raise_to(size_t *most, size_t value)
{
	*most = value > *most ? value : *most;
}

/* STP_TEST_LONG_MIB sets the length. The buffers are shared memory, so RssAnon is the device's. */
SCENARIO(vast, memory_stays_bounded)
{
	struct connection *connection = connection_open(self, NULL);
	uint8_t *period = map_memory(PERIOD, PROT_READ | PROT_WRITE, MAP_SHARED);
	struct side side = {
		.connection = connection,
		.length = setting_or("STP_TEST_LONG_MIB", 100) * MIB + 1,
		.sends = self->initiator,
	};
	size_t checked = 0, most_pinned = 0, most_buffered = 0, window = 0;
	size_t own_memory = memory_figure("RssAnon:"), queues = memory_figure("VmPin:");
	long other_pins = pinned_on_machine(), all_pins = 0;
	struct stpdv_long_progress progress;

	pattern_fill(period, PERIOD, new_seed(self), 0);
	side.bytes = map_vast(side.length, period, side.sends);
	check_ok(try_post(&side));
	for (; !query(&side, &progress); usleep(2000)) {
		long pins = pinned_on_machine() - other_pins;

		all_pins = pins > all_pins ? pins : all_pins;
		window = progress.window;
		raise_to(&most_pinned, memory_figure("VmPin:") - queues);
		raise_to(&most_buffered, memory_figure("RssAnon:"));
		if (!side.sends)
			checked = check_vast(&side, period, checked, progress.moved);
	}
	if (side.sends) {
		expect_end(&side, IBV_WC_SUCCESS);
	} else {
		check_equal(expect_end(&side, IBV_WC_SUCCESS), side.length);
		check_vast(&side, period, checked, side.length);
	}
	printf("%zu bytes: window %zu, pinned %zu (both ends: %ld), buffered %zu\n", side.length,
	       window, most_pinned, all_pins, most_buffered - own_memory);
	check_equal(most_pinned != 0, is_in_kernel(self));
	/* Each processor's share of the machine's count may lag a little. */
	check(!is_in_kernel(self) || all_pins <= (long)(2 * window + 2 * MIB));
	check(most_pinned <= window && window <= 32 * MIB &&
	      most_buffered <= own_memory + 32 * MIB);
	check_equal(memory_figure("VmPin:"), queues);
	finish(connection);
}

/* The receiver ends the moment that it has its completion. */
/* The harness lets it go on once the kernel device at the other end has unpinned its window. */
SCENARIO(driven, the_user_host_stops_in_mid_transfer)
{
	struct side side = side_create(connection_open(self, NULL), 32 * MIB, self->initiator);
	struct stpdv_long_progress progress = {};

	check_ok(try_post(&side));
	if (!is_in_kernel(self)) {
		for (time_t deadline = new_deadline(); !progress.moved; usleep(100)) {
			check_deadline(deadline, "progress");
			check_ok(query(&side, &progress));
		}
		printf("pid %d\n", getpid());
		check_ok(raise(SIGSTOP));
	}
	expect_success(&side, side.length);
	finish(side.connection);
}

SCENARIO(driven, long_receiver_exits)
{
	struct side side = side_create(connection_open(self, NULL), LENGTH, self->initiator);

	check_ok(try_post(&side));
	if (side.sends)
		expect_success(&side, LENGTH);
	else
		check_equal(await_completion(cq_of(&side)).status, IBV_WC_SUCCESS);
	_exit(0);
}
