// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "stream.h"

#include "headers.h"

#define BLOCK_MASK ((1U << STP_QPN_BLOCK_SHIFT) - 1)
#define DELAY_UNIT (4 * STP_USEC)
#define IDLE_UNIT  1024

static void parse_report(struct stp_stream_report *report, const u8 *p)
{
	report->num_ranges = stp_take(&p, 1);
	report->highest_number = stp_take(&p, 3);
	report->window = stp_take(&p, 4);
	report->serial = stp_take(&p, 2);
	report->delay = stp_take(&p, 2) * DELAY_UNIT;
	report->marks = stp_take(&p, 2);
	report->padded_number = stp_take(&p, 2);
	report->idle_window = stp_take(&p, 2) * IDLE_UNIT;
	report->duplicates = stp_take(&p, 2) >> 8;
	report->ranges = p;
}

static void build_report(const struct stp_stream_report *report, u8 **p)
{
	stp_give(p, 1, report->num_ranges);
	stp_give(p, 3, report->highest_number);
	stp_give(p, 4, report->window);
	stp_give(p, 2, report->serial);
	stp_give(p, 2, stp_min(report->delay / DELAY_UNIT, 0xffff));
	stp_give(p, 2, report->marks);
	stp_give(p, 2, report->padded_number);
	stp_give(p, 2, stp_min(report->idle_window / IDLE_UNIT, 0xffff));
	stp_give(p, 2, report->duplicates << 8);
	if (report->num_ranges)
		stp_memcpy(*p, report->ranges, (size_t)report->num_ranges * STP_RANGE_SIZE);
	*p += (size_t)report->num_ranges * STP_RANGE_SIZE;
}

bool stp_stream_header_parse(struct stp_stream_header *header, const u8 *data, u32 size)
{
	const u8 words = STP_STREAM_VOID | STP_STREAM_CHECKED;
	const u8 *p = data + 4;
	u32 blocks;

	if (unlikely(size < STP_STREAM_HEADER_SIZE || data[0] != STP_OP_STREAM))
		return false;
	blocks = stp_take(&p, 4) & STP_24_BITS;
	header->dest_block = blocks >> STP_QPN_BLOCK_SHIFT;
	header->source_block = blocks & BLOCK_MASK;
	header->flags = data[STP_STREAM_AT_FLAGS];
	header->number = stp_take(&p, 4) & STP_24_BITS;
	header->connection = stp_take(&p, 4);
	header->offset = stp_take(&p, 4);
	header->arrived = stp_take(&p, 4);
	if (header->flags & STP_STREAM_CLEAR_TO_SEND) {
		if (size < STP_STREAM_HEADER_SIZE + STP_REPORT_SIZE)
			return false;
		parse_report(&header->report, p);
	}
	if (unlikely(size < stp_stream_header_size(header) || header->flags & STP_STREAM_RESERVED ||
		     (header->flags & words) == words ||
		     header->source_block > STP_24_BITS >> STP_QPN_BLOCK_SHIFT))
		return false;
	if (header->flags & words)
		header->word =
			stp_get_be(data + stp_stream_header_size(header) - STP_STREAM_WORD_SIZE,
				   STP_STREAM_WORD_SIZE);
	return true;
}

void stp_stream_header_build(const struct stp_stream_header *header, u8 *data)
{
	stp_give(&data, 4, (u32)STP_OP_STREAM << 24 | STP_DEFAULT_PKEY);
	stp_give(&data, 4, header->dest_block << STP_QPN_BLOCK_SHIFT | header->source_block);
	stp_give(&data, 4, (u32)header->flags << 24 | (header->number & STP_24_BITS));
	stp_give(&data, 4, header->connection);
	stp_give(&data, 4, header->offset);
	stp_give(&data, 4, header->arrived);
	if (header->flags & STP_STREAM_CLEAR_TO_SEND)
		build_report(&header->report, &data);
	if (header->flags & (STP_STREAM_VOID | STP_STREAM_CHECKED))
		stp_give(&data, STP_STREAM_WORD_SIZE, header->word);
}

u32 stp_stream_header_crc(const u8 *data, u32 header_size, const u8 *frame, u32 frame_headers)
{
	u32 crc = stp_host_crc32c(~0U, data, header_size - STP_STREAM_WORD_SIZE);

	return ~stp_host_crc32c(crc, frame, frame_headers);
}
