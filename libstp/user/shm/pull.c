// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Taking a reference, which is how a long payload travels: a rendezvous in which the packet says
 * only where the bytes lie, and we copy them once from the sender's memory to ours. A sender that
 * is awake does half of that copy, so that two processors share it.
 *
 * The sender revokes a reference when it deregisters or unmaps the memory, or its QP fails or ends.
 * A reference that is revoked, or whose copy fails, counts as a lost packet. After a failed copy
 * the bytes come again through the bounce buffer, which finds the fault and reports it at the right
 * end.
 */
#include "rx_ring.h"
#include "libstp/os/spans.h"

/* Below this, a second system call costs more than the half copy that it saves. */
#define LEAST_TO_SHARE (32 * 1024)

struct pull {
	struct stp_rx_ring *rx_ring;
	const struct stp_span *to;
	u32 num_to;
	struct stp_span from[STP_MAX_SGE];
	u32 num_from;
};

static int read_part(const struct pull *pull, u32 to, u32 from, u32 length)
{
	struct iovec ours[STP_MAX_SGE], theirs[STP_MAX_SGE];
	u32 num_ours = stp_spans_slice(pull->to, pull->num_to, to, length, ours);
	u32 num_theirs = stp_spans_slice(pull->from, pull->num_from, from, length, theirs);

	return stp_process_read(pull->rx_ring->process, (struct stp_iovecs){ ours, num_ours },
				(struct stp_iovecs){ theirs, num_theirs }, length);
}

/* About half, cut where a page ends: each system call pays for every page that it touches. */
static u32 share_of(const struct pull *pull, u32 length)
{
	u32 share = length / 2;

	return share - (pull->to->address + share) % STP_LEAST_PAGE;
}

/* Returns how much of the front has been left to the sender. */
static u32 open_split(const struct pull *pull, u32 length)
{
	const struct stp_rx_ring *rx_ring = pull->rx_ring;
	struct stp_split_copy *split = &rx_ring->area->split;
	u32 half = share_of(pull, length);

	if (length + STP_TAIL_SIZE < LEAST_TO_SHARE || rx_ring->copies_alone ||
	    stp_process_is_asleep(rx_ring->process) ||
	    stp_load_acquire(&split->lease.state) & STP_LEASE_BUSY)
		return 0;
	split->position = rx_ring->ring.position;
	split->length = half;
	split->count = stp_spans_slice(pull->to, pull->num_to, 0, half, split->pieces);
	stp_store_release(&split->lease.state, STP_LEASE_VALID);
	return half;
}

/* On return the sender writes no more. Returns whether it has written all that was left to it. */
static bool close_split(const struct stp_rx_ring *rx_ring)
{
	struct stp_split_copy *split = &rx_ring->area->split;

	stp_lease_revoke(&split->lease, rx_ring->process, split->pieces, STP_MAX_SGE);
	return stp_load_acquire(&split->lease.state) == STP_SPLIT_DONE;
}

static int read_body(const struct pull *pull, u32 length)
{
	u32 front = open_split(pull, length);
	int error = read_part(pull, front, front, length - front);

	if (front && !close_split(pull->rx_ring) && !error)
		error = read_part(pull, 0, 0, front);
	return error;
}

static int write_tail(const struct pull *pull, u32 to, u32 from, u32 length)
{
	const u8 *bytes = pull->rx_ring->reference->tail + from;
	struct iovec pieces[STP_MAX_SGE];
	u32 count = stp_spans_slice(pull->to, pull->num_to, to, length, pieces);

	stp_write_barrier();
	for (u32 i = 0; i < count; bytes += pieces[i++].iov_len)
		if (stp_guarded_copy(pieces[i].iov_base, bytes, pieces[i].iov_len))
			return -EFAULT;
	return 0;
}

static void read_reference(struct pull *pull)
{
	const struct stp_reference *reference = pull->rx_ring->reference;

	pull->num_from = stp_min(stp_read_once(&reference->count),
				 stp_min(pull->rx_ring->reference_room, STP_MAX_SGE));
	for (u32 i = 0; i < pull->num_from; i++)
		pull->from[i] = (struct stp_span){
			.address = (uintptr_t)stp_read_once(&reference->pieces[i].iov_base),
			.length = stp_read_once(&reference->pieces[i].iov_len),
		};
}

/* Returns false if the reference has been revoked. Otherwise stop_reading() must follow. */
static bool start_reading(struct pull *pull, const struct stp_packet *packet,
			  const struct stp_span *spans, u32 count)
{
	struct stp_rx_ring *rx_ring = packet->reference;

	pull->rx_ring = rx_ring;
	pull->to = spans;
	pull->num_to = count;
	read_reference(pull);
	return stp_lease_enter(&rx_ring->reference->lease, STP_LEASE_VALID);
}

/* Returns false if the reference has been revoked, and so what was read is void. */
static bool stop_reading(const struct pull *pull)
{
	return stp_lease_leave(&pull->rx_ring->reference->lease) & STP_LEASE_VALID;
}

static int conclude(const struct pull *pull, int error)
{
	struct stp_shm_area *area = pull->rx_ring->area;

	if (unlikely(error)) {
		stp_write_once(&area->takes_references, pull->rx_ring->process->thread != 0);
		stp_write_once(&area->failed_references, area->failed_references + 1);
	}
	return error;
}

int stp_rx_ring_pull(const struct stp_packet *packet, const struct stp_span *spans, u32 count)
{
	u32 body = stp_body_length(packet->length);
	struct pull pull;
	int error;

	if (!start_reading(&pull, packet, spans, count))
		return -EAGAIN;
	error = read_body(&pull, body);
	if (!stop_reading(&pull))
		return -EAGAIN;
	return conclude(&pull, error ? error : write_tail(&pull, body, 0, STP_TAIL_SIZE));
}

int stp_rx_ring_pull_part(const struct stp_packet *packet, u32 offset, const struct stp_span *spans,
			  u32 count)
{
	u32 tail_start = stp_body_length(packet->length), length = 0, body;
	struct pull pull;
	int error = 0;

	for (u32 i = 0; i < count; i++)
		length += spans[i].length;
	body = stp_min(length, stp_excess(tail_start, offset));
	if (!start_reading(&pull, packet, spans, count))
		return -EAGAIN;
	if (body)
		error = read_part(&pull, 0, offset, body);
	if (!stop_reading(&pull))
		return -EAGAIN;
	if (!error && body < length)
		error = write_tail(&pull, body, offset + body - tail_start, length - body);
	return conclude(&pull, error);
}
