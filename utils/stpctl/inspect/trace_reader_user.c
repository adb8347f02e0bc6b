// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Merges the rings of all contexts by time. */
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/control/taps.h"
#include "libstp/os/clock.h"
#include "trace_reader.h"

struct rings {
	int memory;
	struct stp_record_marks *marks;
	struct stp_record_ring all[STP_TAP_RINGS];
	struct stp_record_ring *busy[STP_TAP_RINGS];
	u32 num_busy;
};

static int survey(struct trace_reader *reader, struct rings *rings)
{
	rings->num_busy = 0;
	reader->lost = 0;
	for (u32 slot = 0; slot < STP_TAP_RINGS; slot++) {
		struct stp_record_ring *ring = &rings->all[slot];

		ring->marks = &rings->marks[slot];
		reader->lost += stp_read_once(&ring->marks->lost);
		if (stp_read_once(&ring->marks->written) == ring->position)
			continue;
		if (!ring->bytes)
			ring->bytes = stp_tap_bytes_map(rings->memory, slot);
		if (!ring->bytes)
			return -errno;
		rings->busy[rings->num_busy++] = ring;
	}
	return 0;
}

/* Returns false if there is none from before `limit`. */
static bool take_oldest(struct trace_reader *reader, struct rings *rings, u64 limit)
{
	const struct stp_record *oldest = NULL;
	struct stp_record_ring *its_ring = NULL;
	u32 its_size = 0;

	for (u32 i = 0; i < rings->num_busy; i++) {
		u32 size;
		const struct stp_record *record = stp_record_peek(rings->busy[i], &size);

		if (record && record->time < limit) {
			limit = record->time;
			oldest = record;
			its_ring = rings->busy[i];
			its_size = size;
		}
	}
	if (!oldest)
		return false;
	reader->take(reader, oldest, its_size);
	stp_record_consume(its_ring, its_size);
	return true;
}

static int drain(struct trace_reader *reader)
{
	struct pollfd daemon = { .fd = reader->target->control, .events = POLLIN };
	bool has_gone = poll(&daemon, 1, 0) > 0;
	u64 now = stp_now();
	int error = survey(reader, reader->state);

	while (!error && take_oldest(reader, reader->state, now))
		;
	return has_gone ? -ENODEV : error;
}

static void free_rings(struct rings *rings)
{
	for (u32 slot = 0; slot < STP_TAP_RINGS; slot++)
		if (rings->all[slot].bytes)
			munmap(rings->all[slot].bytes, STP_RECORD_RING_SIZE);
	if (rings->marks)
		munmap(rings->marks, STP_TAP_MARKS_SIZE);
	if (rings->memory >= 0)
		close(rings->memory);
	free(rings);
}

static void close_trace_reader(struct trace_reader *reader)
{
	free_rings(reader->state);
}

static int insert(struct rings *rings, int control, const struct stp_tap_spec *spec)
{
	struct stp_request request = { .type = STP_REQUEST_TAP, .tap = *spec };
	struct stp_reply reply;

	rings->memory = stp_tap_memory_create();
	if (rings->memory < 0)
		return rings->memory;
	rings->marks = stp_tap_marks_map(rings->memory);
	if (!rings->marks)
		return -errno;
	return stp_control_call(control, &request, &(struct stp_fds){ 1, { rings->memory } },
				&reply, NULL);
}

int trace_reader_open_user(struct trace_reader *reader, const struct target *target,
			   const struct stp_tap_spec *spec)
{
	struct rings *rings = calloc(1, sizeof(*rings));
	int error;

	if (!rings)
		return -ENOMEM;
	error = insert(rings, target->control, spec);
	if (error)
		free_rings(rings);
	else
		*reader = (struct trace_reader){ reader->take, drain, close_trace_reader,
						 target,       rings, 0 };
	return error;
}
