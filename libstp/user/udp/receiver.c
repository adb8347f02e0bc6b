// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * While Data is due, a look at the first header of a datagram tells where all its packets should
 * belong, and the kernel scatters their payloads there, where their ICRCs are checked. Those that
 * prove to be something else are moved to where a plain receive would have put them.
 */
#include "receiver.h"

#include <errno.h>
#include <linux/sock_diag.h>

#include "address.h"
#include "libstp/control/scope.h"
#include "libstp/engine/scheduled/scheduled.h"
#include "libstp/os/spans.h"

/* After a fault, long enough for a copy to find the same fault and report it. */
#define COPY_ONLY_DATAGRAMS 1024

/* No datagram takes less than this of the budget, which is a third of the socket's buffer. */
#define LEAST_CHARGE 128

/* The packets of a datagram whose payloads were received in place. */
struct placement {
	struct stp_packet first;
	u32 overhead; /* of each: its headers, and an ICRC if it has one */
	u32 num_spans;
	u32 count;
};

u32 stp_receiver_reserve(int fd, u32 size)
{
	/* The kernel doubles what it is asked for. */
	int wanted = size ? (int)(size / 2) : STP_SOCKET_BUFFER, bytes = 0;
	socklen_t length = sizeof(int);

	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &wanted, length);
	/* The kernel charges up to twice a packet's size, and frees a quarter of the buffer late.
	 */
	getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, &length);
	return bytes / 3;
}

u32 stp_receiver_room(const struct stp_receiver *receiver)
{
	u32 memory[SK_MEMINFO_VARS] = {};
	socklen_t size = sizeof(memory);

	getsockopt(receiver->fd, SOL_SOCKET, SO_MEMINFO, memory, &size);
	return stp_excess(receiver->engine->config.receive_budget,
			  memory[SK_MEMINFO_RMEM_ALLOC] / 2);
}

void stp_receiver_init(struct stp_receiver *receiver, struct stp_engine *engine, int fd, u16 port)
{
	u32 memory[SK_MEMINFO_VARS] = {};
	socklen_t size = sizeof(memory);

	receiver->engine = engine;
	receiver->fd = fd;
	receiver->port = port;
	/* The socket has served other contexts. */
	stp_listener_take_multicast(fd, false);
	stp_listener_report_headers(fd, false);
	getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &size);
	receiver->socket_drops = memory[SK_MEMINFO_DROPS];
}

static int receive(struct stp_receiver *receiver, size_t num_iov, int flags,
		   struct stp_datagram *datagram)
{
	int error = stp_listener_receive(receiver->fd, receiver->port, receiver->iov, num_iov,
					 flags, datagram);

	if (!error)
		receiver->origin = (struct stp_origin){
			.source = datagram->flow.source,
			.destination = datagram->flow.destination,
			.traffic_class = datagram->flow.traffic_class,
			.hop_limit = datagram->flow.hop_limit,
		};
	return error;
}

static bool is_in_scope(const struct stp_receiver *receiver, const struct stp_datagram *datagram)
{
	return !receiver->scope ||
	       stp_port_serves(receiver->scope, &datagram->flow.destination, datagram->ifindex);
}

static u32 segment_length(const struct stp_datagram *datagram, u32 offset)
{
	return stp_min(datagram->segment_size, datagram->length - offset);
}

/* Lays out the receive of the datagram whose first header is staged. Returns the entries used. */
static u32 plan(struct stp_receiver *receiver, const struct stp_datagram *datagram,
		struct placement *placement)
{
	u32 offset = 0, staged = 0, payload = 0, room = 0, num_iov = 0;

	placement->first.origin = &receiver->origin;
	if (is_in_scope(receiver, datagram) &&
	    stp_packet_parse(&placement->first, receiver->staging, segment_length(datagram, 0),
			     STP_FRAMING_UDP) &&
	    stp_packet_size(&placement->first) == datagram->segment_size) {
		placement->overhead = datagram->segment_size - placement->first.length;
		placement->num_spans = stp_engine_predict(receiver->engine, &placement->first,
							  datagram->length, receiver->spans);
	}
	for (u32 i = 0; i < placement->num_spans; i++)
		room += receiver->spans[i].length;

	while (room && offset < datagram->length && placement->count < STP_BURST_PACKETS) {
		u32 length = stp_excess(segment_length(datagram, offset), placement->overhead);

		if (!length || payload + length > room)
			break;
		receiver->iov[num_iov++] = (struct iovec){ receiver->staging + staged,
							   offset + STP_DATA_HEADERS - staged };
		num_iov += stp_spans_slice(receiver->spans, placement->num_spans, payload, length,
					   receiver->iov + num_iov);
		staged = offset + STP_DATA_HEADERS + length;
		offset += placement->overhead + length;
		payload += length;
		placement->count++;
	}
	receiver->iov[num_iov] =
		(struct iovec){ receiver->staging + staged, STP_MAX_DATAGRAM - staged };
	return num_iov + 1;
}

/* Moves the payloads from `index` on back to the staging area. */
static void take_back(struct stp_receiver *receiver, const struct stp_datagram *datagram,
		      struct placement *placement, u32 index)
{
	for (u32 i = index; i < placement->count; i++) {
		u32 offset = i * datagram->segment_size;

		stp_spans_read(receiver->spans, placement->num_spans, i * placement->first.length,
			       segment_length(datagram, offset) - placement->overhead,
			       receiver->staging + offset + STP_DATA_HEADERS);
	}
	placement->count = index;
}

struct sum {
	u32 crc;
	u32 count;
	struct iovec pieces[STP_MAX_SGE];
};

static void add_pieces(void *argument)
{
	struct sum *sum = argument;

	for (u32 i = 0; i < sum->count; i++)
		sum->crc =
			stp_host_crc32(sum->crc, sum->pieces[i].iov_base, sum->pieces[i].iov_len);
}

/* If something else has written there meanwhile the packet is lost, and its repair is copied. */
static bool is_intact_in_place(const struct stp_receiver *receiver,
			       const struct stp_datagram *datagram,
			       const struct placement *placement, u32 index)
{
	u32 offset = index * datagram->segment_size, size = segment_length(datagram, offset);
	const u8 *data = receiver->staging + offset;
	struct sum sum;

	if (placement->first.traits & STP_LACKS_ICRC)
		return true;
	sum.crc = stp_icrc_begin(&datagram->flow, stp_icrc_ip_id(data, index), data,
				 STP_DATA_HEADERS, size);
	sum.count = stp_spans_slice(receiver->spans, placement->num_spans,
				    index * placement->first.length, size - placement->overhead,
				    sum.pieces);
	return !stp_guarded_call(add_pieces, &sum) && sum.crc == stp_icrc_stored(data, size);
}

static bool check(struct stp_receiver *receiver, const struct stp_datagram *datagram,
		  struct placement *placement, u32 index, struct stp_packet *packet)
{
	u32 offset = index * datagram->segment_size, size = segment_length(datagram, offset);
	const u8 *data = receiver->staging + offset;

	if (index < placement->count) {
		if (likely(stp_is_data(data[0]) &&
			   stp_packet_parse(packet, data, size, STP_FRAMING_UDP) &&
			   stp_data_follows(packet, &placement->first, index, size) &&
			   is_intact_in_place(receiver, datagram, placement, index))) {
			packet->form = STP_PAYLOAD_PLACED;
			return true;
		}
		take_back(receiver, datagram, placement, index);
	}
	if (unlikely(!stp_packet_parse(packet, data, size, STP_FRAMING_UDP))) {
		stp_count(receiver->engine, STP_CTR_RX_MALFORMED, 1);
		return false;
	}
	if (unlikely(!(packet->traits & STP_LACKS_ICRC) &&
		     !stp_icrc_check(&datagram->flow, index, data, size))) {
		stp_count(receiver->engine, STP_CTR_RX_BAD_ICRC, 1);
		return false;
	}
	return true;
}

static void deliver(struct stp_receiver *receiver, const struct stp_datagram *datagram,
		    struct placement *placement)
{
	struct stp_engine *engine = receiver->engine;
	u32 segments = datagram->length ? (datagram->length - 1) / datagram->segment_size + 1 : 1;
	u32 count = 0;

	stp_count(engine, STP_CTR_UDP_RX_PACKETS, segments);
	stp_count(engine, STP_CTR_UDP_RX_BYTES,
		  datagram->length + segments * stp_ip_udp_size(&datagram->flow.source));
	if (unlikely(stp_before(receiver->socket_drops, datagram->socket_drops))) {
		stp_count(engine, STP_CTR_RX_SOCKET_DROPS,
			  datagram->socket_drops - receiver->socket_drops);
		receiver->socket_drops = datagram->socket_drops;
	}
	if (unlikely(!is_in_scope(receiver, datagram))) {
		stp_count(engine, STP_CTR_RX_WRONG_SOURCE, segments);
		return;
	}
	for (u32 i = 0; i < segments; i++) {
		receiver->packets[count].origin = &receiver->origin;
		count += check(receiver, datagram, placement, i, &receiver->packets[count]);
		if (count == STP_BURST_PACKETS || i + 1 == segments) {
			stp_engine_receive(engine, receiver->packets, count);
			count = 0;
		}
	}
}

bool stp_receiver_poll(struct stp_receiver *receiver)
{
	struct placement placement;
	struct stp_datagram datagram;
	u32 num_iov = 1;
	int error;

	if (receiver->fd < 0)
		return false;
	placement.num_spans = 0;
	placement.count = 0;
	receiver->iov[0] = (struct iovec){ receiver->staging, STP_MAX_DATAGRAM };
	if (stp_engine_expects_data(receiver->engine) && !receiver->copy_only) {
		receiver->iov[0].iov_len = STP_MAX_HEADERS;
		if (receive(receiver, 1, MSG_PEEK, &datagram))
			return false;
		num_iov = plan(receiver, &datagram, &placement);
	}
	error = receive(receiver, num_iov, 0, &datagram);
	if (error == -EFAULT)
		receiver->copy_only = COPY_ONLY_DATAGRAMS;
	if (error)
		return error == -EFAULT;
	receiver->copy_only -= receiver->copy_only != 0;
	if (unlikely(datagram.length > STP_MAX_DATAGRAM))
		stp_count(receiver->engine, STP_CTR_RX_MALFORMED, 1);
	else
		deliver(receiver, &datagram, &placement);
	return true;
}

void stp_receiver_drain(struct stp_receiver *receiver)
{
	u32 most = receiver->engine->config.receive_budget / LEAST_CHARGE;

	while (most-- && stp_receiver_poll(receiver))
		;
}
