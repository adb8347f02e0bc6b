// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Puts records together from the pieces in which netlink brings them. */
#include <stdlib.h>
#include <string.h>

#include "libstp/os/clock.h"
#include "trace_reader.h"
#include "utils/kernel/debug.h"

#define LARGEST_RECORD (STP_RECORD_RING_SIZE / 4)

struct stream {
	u32 filled;
	u64 latest; /* the time of the last record taken */
	_Alignas(struct stp_record) u8 bytes[LARGEST_RECORD + KERNEL_TAP_READ_SIZE];
};

static int take_whole_records(struct trace_reader *reader, struct stream *stream)
{
	u32 used = 0;

	while (stream->filled - used >= sizeof(struct stp_record)) {
		const struct stp_record *record = (const void *)(stream->bytes + used);

		if (record->size < sizeof(*record) || record->size > LARGEST_RECORD)
			return -EPROTO;
		if (record->size > stream->filled - used)
			break;
		reader->take(reader, record, record->size);
		stream->latest = record->time;
		used += record->size;
	}
	stream->filled -= used;
	memmove(stream->bytes, stream->bytes + used, stream->filled);
	return 0;
}

static int drain(struct trace_reader *reader)
{
	struct stream *stream = reader->state;
	u64 now = stp_now();
	int error = 0;

	/* The first read was made ready before now, so only a later one can show the end. */
	for (bool is_first = true; !error && stream->latest < now; is_first = false) {
		int length = kernel_tap_read(&reader->target->kernel,
					     stream->bytes + stream->filled, &reader->lost);

		if (length < 0 || (!length && !is_first))
			return length;
		stream->filled += length;
		error = take_whole_records(reader, stream);
	}
	return error;
}

static void close_trace_reader(struct trace_reader *reader)
{
	free(reader->state);
}

int trace_reader_open_kernel(struct trace_reader *reader, const struct target *target,
			     const struct stp_tap_spec *spec)
{
	struct stream *stream = calloc(1, sizeof(*stream));
	int error = stream ? kernel_tap_open(&target->kernel, spec) : -ENOMEM;

	if (error)
		free(stream);
	else
		*reader = (struct trace_reader){ reader->take, drain,  close_trace_reader,
						 target,       stream, 0 };
	return error;
}
