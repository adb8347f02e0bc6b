// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "feed.h"

#include <stdlib.h>
#include <string.h>

#include "libstp/os/clock.h"
#include "libstp/os/log.h"
#include "trace_reader.h"
#include "utils/stpctl/base/arguments.h"
#include "utils/stpctl/base/format.h"

#define ROUND (5 * STP_MSEC)

struct reading {
	struct trace_reader reader;
	struct feed *feed;
	u64 taken;
	u64 clock_offset;
	u32 reported_loss;
	u64 next_loss_report;
};

bool feed_take_option(int option, struct feed *feed)
{
	if (option == 'c')
		feed->count = argument_count(optarg);
	else if (option == 's')
		feed->duration = argument_seconds(optarg);
	else
		return selector_take_option(option, &feed->spec.selector);
	return true;
}

static bool is_full(const struct reading *reading)
{
	return reading->feed->count && reading->taken >= reading->feed->count;
}

static bool decode(const struct stp_packet_record *about, u32 room, struct stp_packet *packet)
{
	u32 header_size = stp_opcodes[about->headers[0]].header_size;

	return about->kept <= stp_min(room, about->length) && about->length <= INT32_MAX &&
	       stp_packet_parse(packet, about->headers, header_size + about->length,
				STP_FRAMING_BARE);
}

static void take_record(struct trace_reader *reader, const struct stp_record *shared, u32 size)
{
	struct reading *reading = stp_container_of(reader, struct reading, reader);
	struct stp_record record = *shared;
	struct sighting sighting = { &record, .wall_time = record.time + reading->clock_offset };

	if (is_full(reading) || record.kind > STP_RECORD_COMPLETION ||
	    (record.kind != STP_RECORD_COMPLETION &&
	     !decode(&record.packet, size - sizeof(record), &sighting.packet)))
		return;
	sighting.packet.bytes = shared->payload;
	reading->feed->take(reading->feed, &sighting);
	reading->taken++;
}

static void report_loss(struct reading *reading)
{
	u32 lost = reading->reader.lost - reading->reported_loss;

	if (!lost || is_full(reading))
		return;
	stp_complain("%u records came too fast, and are missing here; the traffic is whole", lost);
	reading->reported_loss += lost;
	reading->next_loss_report = stp_now() + STP_SEC;
}

static int read_round(struct reading *reading)
{
	int error;

	reading->clock_offset = stp_clock(CLOCK_REALTIME) - stp_now();
	error = reading->reader.drain(&reading->reader);
	if (stp_now() > reading->next_loss_report)
		report_loss(reading);
	return fflush(reading->feed->output) ? -errno : error;
}

static int read_until_done(struct reading *reading, struct ticker *ticker)
{
	u64 end = reading->feed->duration ? stp_now() + reading->feed->duration : STP_NEVER;
	bool goes_on;
	int error;

	do {
		goes_on = ticker_wait(ticker) && stp_now() < end;
		error = read_round(reading);
	} while (goes_on && !error && !is_full(reading));
	report_loss(reading);
	return error;
}

int feed_run(struct feed *feed)
{
	struct reading reading = { .reader.take = take_record, .feed = feed };
	struct ticker ticker = { .interval = ROUND };
	struct target target;
	int status = target_open(&target, true), error;

	if (status)
		return status;
	ticker_start(&ticker);
	error = (target.control < 0 ? trace_reader_open_kernel : trace_reader_open_user)(
		&reading.reader, &target, &feed->spec);
	if (!error) {
		target_await_programs(&target);
		stp_complain("%s %s", feed->activity,
			     format_device(target.source.kernel_device).name);
		error = read_until_done(&reading, &ticker);
		reading.reader.close(&reading.reader);
	}
	if (error)
		status = target_complain(&target, reading.reader.close ? "go on" : "begin", error);
	target_close(&target);
	return status;
}
