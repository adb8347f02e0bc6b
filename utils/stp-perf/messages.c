// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <endian.h>
#include <err.h>
#include <string.h>

#include "perf.h"

#define SIGNAL_EVERY   16
#define REAPED_AT_ONCE 16

double seconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double seconds_now(void)
{
	return seconds_of(CLOCK_MONOTONIC);
}

static uint64_t offset_of(const struct session *session, uint64_t number)
{
	return session->slots == 1 ? 0 : number % session->slots * session->options.size;
}

/* A slot's last byte is never zero, and never that of the slot's previous message. */
static uint8_t last_byte(uint64_t number)
{
	return 1 + number % 251;
}

static uint64_t word_at(uint64_t number, uint64_t offset)
{
	return htole64((number << 40 ^ number ^ offset) * 0x9e3779b97f4a7c15ULL + 1);
}

static size_t word_size(uint64_t offset, uint64_t end)
{
	return end - offset < sizeof(uint64_t) ? end - offset : sizeof(uint64_t);
}

void message_fill(const struct session *session, uint64_t number)
{
	uint8_t *bytes = session->source + offset_of(session, number);
	uint64_t last = session->options.size - 1;

	for (uint64_t offset = 0; session->options.checks && offset < last; offset += 8)
		memcpy(bytes + offset, &(uint64_t){ word_at(number, offset) },
		       word_size(offset, last));
	bytes[last] = last_byte(number);
}

void message_check(const struct session *session, uint64_t number)
{
	const uint8_t *bytes = session->target + offset_of(session, number);
	uint64_t last = session->options.size - 1;
	bool is_right = bytes[last] == last_byte(number);

	for (uint64_t offset = 0; session->options.checks && offset < last; offset += 8)
		is_right &= !memcmp(bytes + offset, &(uint64_t){ word_at(number, offset) },
				    word_size(offset, last));
	if (!is_right)
		errx(1, "message %llu has wrong bytes", (unsigned long long)number);
}

void message_await_last_byte(const struct session *session, uint64_t number)
{
	const uint8_t *last =
		session->target + offset_of(session, number) + session->options.size - 1;
	uint8_t expected = last_byte(number);

	while (__atomic_load_n(last, __ATOMIC_ACQUIRE) != expected)
		;
}

/* A request's id holds its lane, and the number of requests that its completion ends. */
static uint64_t id_of(const struct session *session, const struct lane *lane, uint32_t covered)
{
	return (uint64_t)(lane - session->lanes) << 32 | covered;
}

static int poll_some(struct ibv_cq *cq, int most, struct ibv_wc *wc)
{
	int count = ibv_poll_cq(cq, most, wc);

	if (count < 0)
		errx(1, "cannot poll a CQ");
	for (int i = 0; i < count; i++)
		if (wc[i].status)
			errx(1, "a request failed: %s", ibv_wc_status_str(wc[i].status));
	return count;
}

void sends_reap(struct session *session)
{
	struct ibv_wc wc[REAPED_AT_ONCE];

	for (int i = poll_some(session->send_cq, REAPED_AT_ONCE, wc); i--;)
		session->lanes[wc[i].wr_id >> 32].sends -= (uint16_t)wc[i].wr_id;
}

void sends_drain(struct session *session)
{
	for (uint32_t i = 0; i < session->options.num_qps; i++)
		while (session->lanes[i].sends)
			sends_reap(session);
}

struct lane *receive_await(struct session *session)
{
	struct lane *lane;
	struct ibv_wc wc;

	while (!poll_some(session->recv_cq, 1, &wc))
		;
	lane = &session->lanes[wc.wr_id >> 32];
	lane->receives--;
	return lane;
}

static int post_by_builders(struct ibv_qp *qp, const struct ibv_send_wr *wr)
{
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp);

	ibv_wr_start(ex);
	ex->wr_id = wr->wr_id;
	ex->wr_flags = wr->send_flags & IBV_SEND_SIGNALED;
	if (wr->opcode == IBV_WR_SEND)
		ibv_wr_send(ex);
	else if (wr->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(ex, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	else
		ibv_wr_rdma_read(ex, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data(ex, (void *)(uintptr_t)wr->sg_list->addr,
				       wr->sg_list->length);
	else
		ibv_wr_set_sge(ex, wr->sg_list->lkey, wr->sg_list->addr, wr->sg_list->length);
	return ibv_wr_complete(ex);
}

static int post_verb(const struct session *session, struct ibv_qp *qp, uint64_t offset, uint64_t id)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_READ };
	static struct ibv_sge sge;
	static struct ibv_send_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };
	const struct options *options = &session->options;
	bool reads = options->operation == READ;

	sge = (struct ibv_sge){ (uintptr_t)(reads ? session->target : session->source) + offset,
				options->size, reads ? session->target_key : session->source_key };
	wr.wr_id = id;
	wr.opcode = opcodes[options->operation];
	wr.send_flags =
		((uint16_t)id ? IBV_SEND_SIGNALED : 0) | (options->is_inline ? IBV_SEND_INLINE : 0);
	wr.wr.rdma.remote_addr = session->remote_address + offset;
	wr.wr.rdma.rkey = session->remote_key;
	return options->uses_builders ? post_by_builders(qp, &wr) : ibv_post_send(qp, &wr, &bad);
}

/* The ids of a QP's long transfers must differ. */
static struct stpdv_long_wr long_request(const struct session *session, const uint8_t *area,
					 uint64_t number, uint64_t id)
{
	return (struct stpdv_long_wr){ .wr_id = id | (uint32_t)number << 17 |
						(area == session->target) << 16,
				       .addr = (uintptr_t)area + offset_of(session, number),
				       .length = session->options.size };
}

void message_post(struct session *session, struct lane *lane, uint64_t number, bool signalled)
{
	bool is_long = session->options.operation == LONG;
	struct stpdv_long_wr wr;
	uint64_t id;

	while (lane->sends == session->depth)
		sends_reap(session);
	lane->sends++;
	signalled |= ++lane->unsignalled == SIGNAL_EVERY || is_long;
	id = id_of(session, lane, signalled ? lane->unsignalled : 0);
	if (signalled)
		lane->unsignalled = 0;
	if (!is_long) {
		must(post_verb(session, lane->qp, offset_of(session, number), id), "posting");
		return;
	}
	wr = long_request(session, session->source, number, id);
	must(stpdv_post_long_send(lane->qp, &wr, sizeof(wr)), "stpdv_post_long_send");
}

void message_offer(struct session *session, struct lane *lane, uint64_t number)
{
	struct stpdv_long_wr whole =
		long_request(session, session->target, number, id_of(session, lane, 1));
	struct ibv_sge sge = { whole.addr, whole.length, session->target_key };
	struct ibv_recv_wr *bad, wr = { whole.wr_id, NULL, &sge, 1 };

	lane->receives++;
	must(session->options.operation == LONG
		     ? stpdv_post_long_recv(lane->qp, &whole, sizeof(whole))
		     : ibv_post_recv(lane->qp, &wr, &bad),
	     "posting a receive");
}
