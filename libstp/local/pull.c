// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Taking a loan: one copy from the sender's memory to ours, shared between the two processes. */
#include "inbox.h"
#include "libstp/os/spans.h"

/* Below this, a second system call costs more than the half copy that it saves. */
#define LEAST_TO_SHARE (32 * 1024)

struct pull {
	struct stp_inbox *inbox;
	const struct stp_span *to;
	u32 num_to;
	struct stp_span from[STP_MAX_SGE];
	u32 num_from;
};

static int read_part(const struct pull *pull, u32 offset, u32 length)
{
	struct iovec ours[STP_MAX_SGE], theirs[STP_MAX_SGE];
	u32 num_ours = stp_spans_slice(pull->to, pull->num_to, offset, length, ours);
	u32 num_theirs = stp_spans_slice(pull->from, pull->num_from, offset, length, theirs);

	return stp_process_read(pull->inbox->process, (struct stp_iovecs){ ours, num_ours },
				(struct stp_iovecs){ theirs, num_theirs }, length);
}

/* Returns how much of the front has been offered to the sender. */
static u32 make_offer(const struct pull *pull, u32 length)
{
	const struct stp_inbox *inbox = pull->inbox;
	struct stp_offer *offer = &inbox->channel->offer;
	u32 half = length / 2 & -STP_CACHE_LINE;

	if (length + STP_TAIL_SIZE < LEAST_TO_SHARE || inbox->copies_alone ||
	    stp_read_once(&inbox->process->page->attention) == STP_ATTENTION_ASLEEP ||
	    stp_load_acquire(&offer->state) == STP_OFFER_TAKEN)
		return 0;
	offer->writer = 0;
	offer->position = inbox->ring.position;
	offer->length = half;
	offer->count = stp_spans_slice(pull->to, pull->num_to, 0, half, offer->pieces);
	stp_store_release(&offer->state, STP_OFFER_OPEN);
	return half;
}

/* On return the sender writes no more. Returns whether it has written all that was offered. */
static bool close_offer(const struct stp_inbox *inbox)
{
	struct stp_offer *offer = &inbox->channel->offer;
	u32 open = STP_OFFER_OPEN;

	if (__atomic_compare_exchange_n(&offer->state, &open, STP_OFFER_NONE, false,
					__ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE))
		return false;
	stp_process_stop_writer(inbox->process, &offer->writer, &offer->state, STP_OFFER_TAKEN,
				offer->pieces, STP_MAX_SGE);
	return stp_load_acquire(&offer->state) == STP_OFFER_DONE;
}

static int read_body(const struct pull *pull, u32 length)
{
	u32 offered = make_offer(pull, length);
	int error = read_part(pull, offered, length - offered);

	if (offered && !close_offer(pull->inbox) && !error)
		error = read_part(pull, 0, offered);
	return error;
}

static int write_tail(const struct pull *pull, u32 offset)
{
	const u8 *bytes = pull->inbox->loan->tail;
	struct iovec pieces[STP_MAX_SGE];
	u32 count = stp_spans_slice(pull->to, pull->num_to, offset, STP_TAIL_SIZE, pieces);

	stp_write_barrier();
	for (u32 i = 0; i < count; bytes += pieces[i++].iov_len)
		if (stp_guarded_copy(pieces[i].iov_base, bytes, pieces[i].iov_len))
			return -EFAULT;
	return 0;
}

static void read_loan(struct pull *pull)
{
	const struct stp_loan *loan = pull->inbox->loan;

	pull->num_from =
		stp_min(stp_read_once(&loan->count), stp_min(pull->inbox->loan_room, STP_MAX_SGE));
	for (u32 i = 0; i < pull->num_from; i++)
		pull->from[i] = (struct stp_span){
			.address = (uintptr_t)stp_read_once(&loan->pieces[i].iov_base),
			.length = stp_read_once(&loan->pieces[i].iov_len),
		};
}

int stp_inbox_pull(const struct stp_packet *packet, const struct stp_span *spans, u32 count)
{
	struct stp_inbox *inbox = packet->reference;
	struct stp_channel *channel = inbox->channel;
	u32 *lease = &inbox->loan->lease, body = packet->length - STP_TAIL_SIZE;
	struct pull pull;
	int error = -EAGAIN;

	pull.inbox = inbox;
	pull.to = spans;
	pull.num_to = count;
	read_loan(&pull);
	inbox->loan->reader = stp_own_thread();
	if (!(__atomic_fetch_or(lease, STP_LEASE_READING, __ATOMIC_SEQ_CST) & STP_LEASE_REVOKED))
		error = read_body(&pull, body);
	if (__atomic_fetch_and(lease, ~STP_LEASE_READING, __ATOMIC_SEQ_CST) & STP_LEASE_REVOKED)
		return -EAGAIN;
	if (!error)
		error = write_tail(&pull, body);
	if (unlikely(error)) {
		stp_write_once(&channel->takes_loans, inbox->process->thread != 0);
		stp_write_once(&channel->failed_loans, channel->failed_loans + 1);
	}
	return error;
}
