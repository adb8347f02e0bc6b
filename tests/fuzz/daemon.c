// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * All that stpd reads: its own requests, rdma_cm's and umad's commands, and the CM, PMA and Hello
 * MADs on QP1. Each request must draw a reply, and once its clients have left stpd must hold
 * nothing.
 */
#include <arpa/inet.h>
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/input.h"
#include "lib/stpd.h"
#include "libstp/control/client.h"
#include "libstp/control/cm_memory.h"
#include "libstp/control/taps.h"
#include "libstp/engine/wire/hello.h"
#include "libstp/os/shm.h"
#include "libstp/user/udp/address.h"
#include "utils/stpd/base/holds.h"
#include "utils/stpd/device/addresses.h"
#include "utils/stpd/device/shared_debug.h"
#include "utils/stpd/qp1.h"
#include "utils/stpd/rdma_cm/ip_header.h"
#include "utils/stpd/rdma_cm/manager.h"
#include "utils/stpd/net/routes.h"
#include "utils/stpd/counters/totals.h"
#include "utils/stpd/net/udp_group.h"
#include "utils/stpd/device/instance.h"

#define MAX_STEPS   64
#define NUM_CLIENTS 2
#define NUM_FILES   2
#define NUM_CELLS   24
#define FIRST_PORT  7000
#define PACKET_SIZE (STP_BTH_SIZE + STP_DETH_SIZE + STP_MAD_SIZE + STP_ICRC_SIZE)

/* The first is ours, and the second a neighbour's. See add_fuzzing_network(). */
static const char *const address_names[] = { "::ffff:192.0.2.1",  "::ffff:192.0.2.2",
					     "::ffff:0.0.0.0",	  "2001:db8::1",
					     "2001:db8::2",	  "::",
					     "::ffff:127.0.0.1",  "::1",
					     "::ffff:239.1.2.3",  "ff0e::1",
					     "fe80::1",		  "fe80::2",
					     "::ffff:203.0.113.1" };
static struct stp_gid addresses[STP_ARRAY_SIZE(address_names)];

/* The clients' side. A descriptor is -1 until it is needed. */
static struct program {
	int sockets[NUM_CLIENTS], events[NUM_CLIENTS];
	int channels[NUM_FILES], umads[NUM_FILES];
	u64 contexts[NUM_CLIENTS];
	u32 qpns[NUM_CLIENTS];
	int memory_fd;
	struct stp_cm_memory *memory; /* its channels are the last two cells */
	u32 newest_id;
} program;

static void close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static int hear(int socket, struct stp_reply *reply)
{
	struct stp_fds received;

	stpd_run_for(0);
	require(stp_receive_with_fds(socket, reply, sizeof(*reply), &received, MSG_DONTWAIT) ==
		sizeof(*reply));
	require(reply->error >= 0);
	stp_fds_close(&received);
	return reply->error;
}

static int socket_of(u32 client)
{
	int *fd = &program.sockets[client];
	struct sockaddr_un address;
	socklen_t length = stp_control_address(STP_ROCE_PORT, &address);
	struct stp_reply greeting;

	if (*fd >= 0)
		return *fd;
	*fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	require(!connect(*fd, (struct sockaddr *)&address, length) && !hear(*fd, &greeting));
	return *fd;
}

static int ask(u32 client, struct stp_request *request, const struct stp_fds *fds,
	       struct stp_reply *reply)
{
	request->version = STP_CONTROL_VERSION;
	require(!stp_send_with_fds(socket_of(client), request, sizeof(*request), fds, 0));
	return hear(socket_of(client), reply);
}

/* Returns its reading end. */
static int open_file(int *reader, struct stp_request request)
{
	struct stp_reply reply;
	int ends[2];

	if (*reader >= 0)
		return *reader;
	require(!pipe2(ends, O_NONBLOCK));
	require(!ask(0, &request, &(struct stp_fds){ 1, { ends[1] } }, &reply));
	close(ends[1]);
	return *reader = ends[0];
}

static void create_memory(void)
{
	program.memory_fd = stp_cm_memory_create();
	program.memory = stp_cm_memory_map(program.memory_fd);
	require(program.memory && stp_cm_memory_grow(program.memory_fd, NUM_CELLS) > NUM_CELLS);
}

static void drop_memory(void)
{
	munmap(program.memory, sizeof(*program.memory));
	close(program.memory_fd);
}

static u32 channel_handle(u32 index)
{
	return NUM_CELLS - 2 * index;
}

/* The connection may be new, or may have joined something else. */
static int channel_at(u32 index)
{
	struct stp_request join = { .type = STP_REQUEST_RDMA_CM_JOIN };
	struct stp_fds memory = { 1, { program.memory_fd } };
	struct stp_reply reply;

	if (ask(0, &join, &memory, &reply) == EISCONN && program.channels[index] < 0) {
		close_if_open(&program.sockets[0]);
		require(!ask(0, &join, &memory, &reply));
	}
	return open_file(&program.channels[index],
			 (struct stp_request){ .type = STP_REQUEST_RDMA_CM_OPEN,
					       .cm_channel = channel_handle(index) });
}

static int umad_at(u32 index)
{
	return open_file(&program.umads[index],
			 (struct stp_request){ .type = STP_REQUEST_UMAD_OPEN });
}

/* stpd's own requests */

static int any_descriptor(struct input *input)
{
	int ends[2], kept = input_below(input, 2);

	switch (input_below(input, 9)) {
	case 0:
		return stp_shm_create("page", kept ? sizeof(struct stp_context_page) : 1);
	case 1:
		return eventfd(0, 0);
	case 2:
		require(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
		break;
	case 3:
		require(!pipe(ends));
		break;
	case 4:
		return dup(channel_at(kept));
	case 5:
		return dup(umad_at(kept));
	case 6:
		return (int)syscall(SYS_pidfd_open, getpid(), 0);
	case 7:
		return stp_tap_memory_create();
	default:
		return open(kept ? "/" : "/dev/null", O_RDONLY);
	}
	close(ends[!kept]);
	return ends[kept];
}

static void send_request(struct input *input)
{
	u32 client = input_below(input, NUM_CLIENTS), other = input_below(input, NUM_CLIENTS);
	struct stp_request requests[2] = { {
		.version = STP_CONTROL_VERSION,
		.peer = program.contexts[other],
	} };
	struct stp_fds fds = { .count = input_size(input, 3) % (STP_MAX_FDS + 1) };
	size_t size = sizeof(requests[0]);
	struct stp_reply reply;
	u32 choice;

	requests->type = input_below(input, 28);
	requests->gid = INPUT_PICK(input, addresses);
	choice = input_below(input, 4);
	if (choice % 2)
		requests->netdevs = (struct stp_netdevs){ 2, { "lo", "eth0" }, choice == 3 };
	for (u32 i = 0; i < fds.count; i++)
		fds.fd[i] = any_descriptor(input);
	input_spoil(input, requests, size);
	if (input_below(input, 16) == 1)
		size = 1 + input_number(input, 2) % sizeof(requests);
	require(!stp_send_with_fds(socket_of(client), requests, size, &fds, 0));
	stp_fds_close(&fds);
	hear(socket_of(client), &reply);
}

static void open_context(struct input *input)
{
	u32 client = input_below(input, NUM_CLIENTS);
	struct stp_request request = { .type = STP_REQUEST_OPEN };
	struct stp_reply reply;
	struct stp_fds fds;
	int events[2];

	require(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, events));
	fds = (struct stp_fds){ 3,
				{ stp_shm_create("page", sizeof(struct stp_context_page)),
				  eventfd(0, 0), events[1] } };
	if (input->left) {
		u8 page[offsetof(struct stp_context_page, qp_entries[2])] = { 0 };

		input_spoil(input, page, sizeof(page));
		require(write(fds.fd[0], page, sizeof(page)) == sizeof(page));
	}
	if (!ask(client, &request, &fds, &reply)) {
		program.contexts[client] = reply.context;
		program.qpns[client] = reply.block << STP_QPN_BLOCK_SHIFT;
	}
	stp_fds_close(&fds);
	close_if_open(&program.events[client]);
	program.events[client] = events[0];
}

/* stpd writes QP1's packets to it, wherever its reader's marks say. */
static void open_tap(struct input *input)
{
	struct stp_request request = { .type = STP_REQUEST_TAP };
	struct stp_fds fds = { 1, { stp_tap_memory_create() } };
	struct stp_record_marks marks = { 0 };
	struct stp_reply reply;

	input_spoil(input, &request.tap, sizeof(request.tap));
	input_spoil(input, &marks, sizeof(marks));
	require(write(fds.fd[0], &marks, sizeof(marks)) == sizeof(marks));
	ask(input_below(input, NUM_CLIENTS), &request, &fds, &reply);
	stp_fds_close(&fds);
}

static void hang_up(struct input *input)
{
	int *const kinds[] = { program.sockets, program.events, program.channels, program.umads };
	int *kind = INPUT_PICK(input, kinds);

	close_if_open(&kind[input_below(input, 2)]);
	stpd_run_for(0);
}

/* rdma_cm */

static void catch_up(void)
{
	struct stp_reply reply;

	ask(0, &(struct stp_request){ .type = STP_REQUEST_RDMA_CM }, NULL, &reply);
}

static void command(u32 channel, struct stp_cm_command command)
{
	struct stp_cm_memory *memory = program.memory;

	channel_at(channel);
	memory->ring[memory->produced++ % STP_CM_RING_SIZE] = command;
	catch_up();
}

static struct sockaddr_in6 any_address(struct input *input)
{
	u32 choice = input_number(input, 1), port = choice / 16 % 4;
	const struct stp_gid *gid = &addresses[choice % 16 % STP_ARRAY_SIZE(addresses)];

	return stp_sockaddr_from_gid(gid, port == 3 ? 0 : FIRST_PORT + port, if_nametoindex("eth0"))
		.v6;
}

static struct stp_cm_command plausible_command(struct input *input, u32 code, u32 id, u32 channel)
{
	struct stp_cm_command made = { code, id, channel_handle(channel), .timeout_ms = 1000 };

	if (code == STP_CM_BIND || code == STP_CM_RESOLVE)
		made.address.v6 = any_address(input);
	else
		made.param.qp_num = 77;
	return made;
}

static void send_command(struct input *input)
{
	u32 channel = input_below(input, NUM_FILES), id = input_below(input, NUM_CELLS);
	struct stp_cm_command made =
		plausible_command(input, input_below(input, STP_CM_NUM_CODES + 1), id, channel);

	input_spoil(input, &made, sizeof(made));
	command(channel, made);
}

static void start_id(struct input *input, u32 channel, u32 first_code, u32 second_code)
{
	static const struct stp_cm_options kinds[] = {
		{ RDMA_PS_TCP, .qp_type = IB_UVERBS_QPT_RC },
		{ RDMA_PS_UDP, .qp_type = IB_UVERBS_QPT_UD },
		{ RDMA_PS_IB, .qp_type = IB_UVERBS_QPT_UC },
		{ RDMA_PS_TCP, IB_UVERBS_QPT_RC, .reuse_address = true },
	};
	u32 id = program.newest_id = program.newest_id % (NUM_CELLS - 2 * NUM_FILES) + 2;

	program.memory->cells[id].options = INPUT_PICK(input, kinds);
	command(channel, plausible_command(input, first_code, id, channel));
	command(channel, plausible_command(input, second_code, id, channel));
}

static void start_listening(struct input *input)
{
	start_id(input, 0, STP_CM_BIND, STP_CM_LISTEN);
}

static void start_connecting(struct input *input)
{
	start_id(input, 1, STP_CM_RESOLVE, STP_CM_CONNECT);
}

static void answer_newest_event(struct input *input)
{
	u32 channel = input_below(input, NUM_FILES);
	u32 id = program.memory->cells[channel_handle(channel)].news / STP_CM_EVENT_SLOTS;
	u32 code = stp_cm_is_request_handle(id) ? STP_CM_ACCEPT : STP_CM_CONFIRM;

	command(channel, plausible_command(input, code, id, channel));
}

static void spoil_cell(struct input *input)
{
	struct stp_cm_cell *cell = &program.memory->cells[input_below(input, NUM_CELLS)];

	if (input_below(input, 2))
		input_spoil(input, cell, offsetof(struct stp_cm_cell, records));
	else
		input_spoil(input, &cell->records[cell->version % 2], sizeof(*cell->records));
}

/* A copy of the memory looks like that of a program whose stpd has died. */
static void hand_over_copy(struct input *input)
{
	struct stp_cm_memory *old = program.memory;

	for (u32 i = 0; i < NUM_FILES; i++)
		close_if_open(&program.channels[i]);
	close_if_open(&program.sockets[0]);
	close(program.memory_fd);
	create_memory();
	memcpy(program.memory, old, offsetof(struct stp_cm_memory, cells[NUM_CELLS]));
	munmap(old, sizeof(*old));
	stpd_run_for(input_below(input, 2) ? 0 : 60 * STP_SEC);
	input_spoil(input, program.memory, offsetof(struct stp_cm_memory, ring[1]));
	channel_at(0);
	catch_up();
}

/* MADs */

static void make_pma_request(struct input *input, u8 mad[STP_MAD_SIZE])
{
	u32 attribute = input_below(input, STP_PMA_NUM_ATTRIBUTES + 1);

	mad[STP_PMA_AT_BASE_VERSION] = mad[STP_PMA_AT_CLASS_VERSION] = STP_PMA_VERSION;
	mad[STP_PMA_AT_CLASS] = STP_PMA_CLASS;
	mad[STP_PMA_AT_METHOD] = STP_PMA_GET + input_below(input, 2);
	mad[STP_PMA_AT_PORT_SELECT] = 1;
	stp_put_be(mad + STP_PMA_AT_ATTRIBUTE, 2,
		   attribute ? stp_pma_attributes[attribute - 1].id : STP_PMA_CLASS_PORT_INFO);
}

static void send_umad(struct input *input)
{
	struct stp_request request = {
		.type = STP_REQUEST_UMAD,
		.umad.header = { .length = sizeof(request.umad), .timeout_ms = 100, .retries = 1 },
	};
	struct stp_fds fds = { 1, { umad_at(input_below(input, NUM_FILES)) } };
	struct stp_reply reply;

	request.umad.header.grh_present = input_below(input, 2);
	memcpy(request.umad.header.gid, &INPUT_PICK(input, addresses), sizeof(struct stp_gid));
	make_pma_request(input, request.umad.mad);
	input_spoil(input, &request.umad, sizeof(request.umad));
	ask(0, &request, &fds, &reply);
}

/* `mad` has the ends of the packet that it answers. */
static void arrive(struct input *input, const struct sent_mad *mad)
{
	const struct stp_packet packet = {
		.opcode = STP_WIRE_UD | STP_OP_SEND_ONLY,
		.traits = stp_opcodes[STP_WIRE_UD | STP_OP_SEND_ONLY].traits,
		.dest_qpn = STP_GSI_QPN,
		.source_qpn = STP_GSI_QPN,
		.qkey = STP_GSI_QKEY,
	};
	struct stp_datagram datagram = {
		.flow = { mad->destination, mad->source, .destination_port = STP_ROCE_PORT },
		.length = PACKET_SIZE,
	};
	u32 choice = input_below(input, 16);
	u8 bytes[PACKET_SIZE] = { 0 }, *exact;
	u32 headers = stp_packet_build(&packet, bytes);

	memcpy(bytes + headers, mad->bytes, STP_MAD_SIZE);
	if (choice == 1)
		input_spoil(input, bytes, headers);
	else
		input_spoil(input, bytes + headers, STP_MAD_SIZE);
	if (choice == 2)
		datagram.length = input_number(input, 2) % PACKET_SIZE;
	if (choice == 3)
		datagram.segment_size = input_number(input, 1);
	if (datagram.length >= STP_BTH_SIZE + STP_ICRC_SIZE)
		stp_icrc_store(&datagram.flow, 0, bytes, datagram.length);
	exact = bytes + PACKET_SIZE - datagram.length;
	memmove(exact, bytes, datagram.length);
	if (choice == 4)
		qp1_bounce(&mad->destination, exact, datagram.length);
	else
		qp1_receive(exact, &datagram, 0);
}

static void receive_new_mad(struct input *input)
{
	struct sent_mad mad = { .source = addresses[0], .destination = addresses[1] };

	if (input_below(input, 2))
		make_pma_request(input, mad.bytes);
	else
		stp_hello_build(&(struct stp_hello){ .dest_qpn = program.qpns[0], .cookie = 1 },
				mad.bytes);
	arrive(input, &mad);
}

static void mirror_addresses(struct sent_mad *mad)
{
	struct stp_cm_message message;
	struct ip_header header;

	if (!stp_cm_parse(&message, mad->bytes) ||
	    (message.kind != STP_CM_REQ && message.kind != STP_CM_SIDR_REQ) ||
	    ip_header_read(&header, &message, 0))
		return;
	header.source =
		stp_sockaddr_from_gid(&mad->destination, ntohs(header.source.v4.sin_port), 0);
	header.destination = stp_sockaddr_from_gid(&mad->source, message.service_id, 0);
	ip_header_write(&header, &message);
	stp_cm_build(&message, mad->bytes);
}

/* The neighbour is a mirror, so stpd plays both ends of each exchange. */
static void reflect_mad(struct input *input)
{
	u32 choice = input_number(input, 1), index;
	struct stp_cm_message message;
	struct sent_mad mad;

	if (!num_sent_mads)
		return;
	index = choice / 4 % num_sent_mads;
	mad = sent_mads[index];
	mirror_addresses(&mad);
	if (choice & 1 && stp_cm_parse(&message, mad.bytes)) {
		message.kind = STP_CM_REQ + input_below(input, STP_CM_SIDR_REP - STP_CM_REQ + 1);
		stp_cm_build(&message, mad.bytes);
	}
	if (!(choice & 2))
		memmove(sent_mads + index, sent_mads + index + 1,
			(--num_sent_mads - index) * sizeof(mad));
	arrive(input, &mad);
}

static void wait_a_while(struct input *input)
{
	stpd_run_for(STP_MSEC << input_below(input, 18));
}

static int count_descriptors(void)
{
	DIR *listing = opendir("/proc/self/fd");
	int count = 0;

	require(listing);
	while (readdir(listing))
		count++;
	closedir(listing);
	return count;
}

static void leave(void)
{
	for (u32 i = 0; i < NUM_CLIENTS; i++) {
		close_if_open(&program.sockets[i]);
		close_if_open(&program.events[i]);
		close_if_open(&program.channels[i]);
		close_if_open(&program.umads[i]);
	}
	stpd_run_for(0);
	holds_end();
	if (shared_debug_current()->config.link_is_down)
		shared_debug_update(&(struct stp_debug_update){ .changes = STP_CHANGE_LINK });
	while (stp_cm_deadline(&manager) != STP_NEVER)
		stpd_run_for(3600 * STP_SEC);
}

void fuzz_prepare(void)
{
	struct instance *instance;

	for (size_t i = 0; i < STP_ARRAY_SIZE(addresses); i++)
		require(inet_pton(AF_INET6, address_names[i], &addresses[i]) == 1);
	if (!if_nametoindex("far"))
		errx(2, "this runs only in the sandbox of ./run fuzz or ./run test");
	stpd_start();
	require(addresses_find(&addresses[0]));

	/* stpd keeps these for good once it has them. */
	require(!instance_get(&(struct stp_netdevs){ 0 }, &instance) &&
		!tree_publish(&instance->tree));
	require(!route_find(&addresses[1], &(struct route){ 0 }));
	for (u32 slot = 1; slot <= NUM_CLIENTS; slot++) {
		require(udp_group_lend(slot) >= 0);
		udp_group_take_back(slot);
	}
}

void fuzz_one(struct input *input)
{
	static void (*const steps[])(struct input *) = {
		start_listening, start_connecting, answer_newest_event, send_command,
		send_command,	 send_command,	   reflect_mad,		reflect_mad,
		reflect_mad,	 receive_new_mad,  send_umad,		send_request,
		open_context,	 hang_up,	   wait_a_while,	hand_over_copy,
		spoil_cell,	 open_tap,
	};
	int descriptors = count_descriptors();

	program = (struct program){ .sockets = { -1, -1 },
				    .events = { -1, -1 },
				    .channels = { -1, -1 },
				    .umads = { -1, -1 } };
	create_memory();
	num_sent_mads = 0;
	stpd_reseed();
	totals_pma()->allows_remote_clears = true;
	totals_kv_file()->count = 0;
	for (u32 i = 0; i < MAX_STEPS && input->left; i++)
		INPUT_PICK(input, steps)(input);
	leave();
	drop_memory();
	require(count_descriptors() == descriptors);
}
