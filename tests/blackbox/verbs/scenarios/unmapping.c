// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Registered memory is unmapped, and other memory takes its address. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../scenario.h"

#define AREA	   (512 * KIB)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE	   (MAP_PRIVATE | MAP_ANONYMOUS)

/* The ways into glibc's allocator that a sanitizer leaves alone. */
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void libc_free(void *block) __asm__("__libc_free");
int libc_mallopt(int parameter, int value) __asm__("__libc_mallopt");

static uint8_t *map_blank(uint8_t *address, size_t length, int flags)
{
	uint8_t *bytes = mmap(address, length, READ_WRITE, PRIVATE | flags, -1, 0);

	check(bytes != MAP_FAILED);
	return memset(bytes, BLANK, length);
}

static struct buffer register_at(struct endpoint *self, uint8_t *bytes, size_t length, int access)
{
	struct buffer buffer = { bytes, length, ibv_reg_mr(self->pd, bytes, length, access) };

	check(buffer.mr);
	return buffer;
}

static void release(struct buffer *buffer)
{
	check_ok(ibv_dereg_mr(buffer->mr));
	check(!munmap(buffer->bytes, buffer->length));
}

static void replace(uint8_t *bytes, size_t length)
{
	map_blank(bytes, length, MAP_FIXED);
}

static struct remote place_in(const struct buffer *buffer, size_t offset)
{
	return (struct remote){ (uintptr_t)buffer->bytes + offset, buffer->mr->rkey };
}

/* Two QPs of this process that are connected to each other, with a buffer to write from. */
struct probe {
	struct endpoint *self;
	struct connection *writer, *target;
	struct buffer source;
};

static void probe_write(struct probe *probe, struct remote place, enum ibv_wc_status status)
{
	post(probe->writer, IBV_WR_RDMA_WRITE, buffer_sge(&probe->source, 0, SHORT_MESSAGE), place);
	expect_send(probe->writer, status);
	if (status != IBV_WC_SUCCESS)
		expect_async_event(probe->self, IBV_EVENT_QP_ACCESS_ERR, probe->target->qp);
}

static void reconnect(struct connection *loop, const struct connection *other)
{
	connection_move(loop, IBV_QPS_RESET);
	loop->peer.qpn = other->qp->qp_num;
	connection_start(loop, NULL);
}

/* After its first message the device maps nothing more, which could take a freed address. */
static struct probe probe_open(struct endpoint *self)
{
	struct probe probe = { self, connection_loop(self, NULL), connection_loop(self, NULL),
			       buffer_create(self, SHORT_MESSAGE) };

	reconnect(probe.writer, probe.target);
	reconnect(probe.target, probe.writer);
	pattern_fill(probe.source.bytes, SHORT_MESSAGE, 1, 0);
	probe_write(&probe, place_in(&probe.source, 0), IBV_WC_SUCCESS);
	return probe;
}

static void probe_close(struct probe *probe)
{
	connection_close(probe->writer);
	connection_close(probe->target);
	buffer_destroy(&probe->source);
}

static void try_write(struct endpoint *self, struct remote place, enum ibv_wc_status status)
{
	struct probe probe = probe_open(self);

	probe_write(&probe, place, status);
	probe_close(&probe);
}

static void by_munmap(uint8_t *area)
{
	check(!munmap(area, AREA - 1));
	map_blank(area, AREA, MAP_FIXED_NOREPLACE);
}

static void by_system_call(uint8_t *area)
{
	check(!syscall(SYS_munmap, area, AREA));
	map_blank(area, AREA, MAP_FIXED_NOREPLACE);
}

static void by_mapping_over(uint8_t *area)
{
	replace(area, AREA);
}

static void by_shrinking(uint8_t *area)
{
	check(mremap(area, AREA, AREA / 2, 0) == area);
	map_blank(area + AREA / 2, AREA / 2, MAP_FIXED_NOREPLACE);
}

static void by_moving_away(uint8_t *area)
{
	uint8_t *other = map_blank(NULL, AREA, 0);

	check(mremap(area, AREA, AREA, MREMAP_MAYMOVE | MREMAP_FIXED, other) == other);
	map_blank(area, AREA, MAP_FIXED_NOREPLACE);
	check(!munmap(other, AREA));
}

static void by_moving_over(uint8_t *area)
{
	check(mremap(map_blank(NULL, AREA, 0), AREA, AREA, MREMAP_MAYMOVE | MREMAP_FIXED, area) ==
	      area);
}

static void by_discarding(uint8_t *area)
{
	check(!madvise(area, AREA, MADV_DONTNEED));
	memset(area, BLANK, AREA);
}

static void by_attaching_over(uint8_t *area)
{
	int id = shmget(IPC_PRIVATE, AREA, 0600);

	check(id >= 0 && shmat(id, area, SHM_REMAP) == area && !shmctl(id, IPC_RMID, NULL));
	memset(area, BLANK, AREA);
}

static void by_detaching(uint8_t *area)
{
	check(!shmdt(area));
	map_blank(area, AREA, MAP_FIXED_NOREPLACE);
}

static void lose_mapping(struct endpoint *self, void (*lose)(uint8_t *area))
{
	struct probe probe = probe_open(self);
	uint8_t *bytes = map_blank(NULL, AREA, 0);
	struct buffer area;

	if (lose == by_detaching)
		by_attaching_over(bytes);
	area = register_at(self, bytes, AREA, FULL_ACCESS);
	probe_write(&probe, place_in(&area, AREA - SHORT_MESSAGE), IBV_WC_SUCCESS);
	lose(bytes);
	probe_write(&probe, place_in(&area, AREA - SHORT_MESSAGE), IBV_WC_REM_ACCESS_ERR);
	blank_check(bytes, AREA, "the new memory");
	printf("expect: was unmapped or freed after rkey 0x%x was registered\n", area.mr->rkey);
	release(&area);
	probe_close(&probe);
}

SCENARIO(unmapping, unmapping_calls)
{
	static void (*const ways[])(uint8_t * area) = {
		by_munmap,	by_system_call, by_mapping_over,   by_shrinking, by_moving_away,
		by_moving_over, by_discarding,	by_attaching_over, by_detaching,
	};

	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
		printf("way %zu\n", i);
		lose_mapping(self, ways[i]);
	}
}

SCENARIO(unmapping, calls_that_unmap_nothing)
{
	uint8_t *bytes = map_blank(NULL, 2 * AREA, 0);
	uint8_t *shared = mmap(NULL, AREA, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct buffer area = register_at(self, bytes, AREA, FULL_ACCESS),
		      shared_area = register_at(self, shared, AREA, FULL_ACCESS);

	check(munmap(bytes + 1, AREA) && shmdt(bytes));
	check(mmap(bytes, AREA, READ_WRITE, MAP_FIXED | MAP_SHARED, -1, 0) == MAP_FAILED);
	check(mmap(bytes, AREA, READ_WRITE, PRIVATE | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED);
	check(mremap(bytes, AREA, 1UL << 62, MREMAP_MAYMOVE) == MAP_FAILED);
	check(mremap(bytes, 2 * AREA, AREA, MREMAP_MAYMOVE) == bytes);
	check(!mprotect(bytes, AREA, PROT_NONE) && !mprotect(bytes, AREA, READ_WRITE));
	check(!madvise(shared, AREA, MADV_DONTNEED));
	try_write(self, place_in(&area, AREA - SHORT_MESSAGE), IBV_WC_SUCCESS);
	try_write(self, place_in(&shared_area, 0), IBV_WC_SUCCESS);
	release(&area);
	release(&shared_area);
}

#define BLOCK	    (64 * KIB)
#define HEAP_BLOCKS 1024 /* fill one heap of a thread's arena */

struct heap {
	struct endpoint *self;
	size_t count;
	uint8_t *blocks[2 * HEAP_BLOCKS];
};

static void fill_heap(struct heap *heap)
{
	/* Leaves room below the blocks for small allocations, which would keep the heap's top. */
	void *spacer = libc_malloc(BLOCK);

	for (size_t i = 0; i < heap->count; i++)
		check(heap->blocks[i] = libc_malloc(BLOCK));
	libc_free(spacer);
}

static void empty_heap(struct heap *heap)
{
	for (size_t i = heap->count; i--;)
		libc_free(heap->blocks[i]);
}

static void *lose_top_of_heap(void *argument)
{
	struct heap *heap = argument;
	struct probe probe = probe_open(heap->self);
	struct buffer top;

	fill_heap(heap);
	top = register_at(heap->self, heap->blocks[heap->count - 1], BLOCK, FULL_ACCESS);
	empty_heap(heap);
	fill_heap(heap);
	probe_write(&probe, place_in(&top, BLOCK / 2), IBV_WC_REM_ACCESS_ERR);
	printf("expect: was unmapped or freed after rkey 0x%x was registered\n", top.mr->rkey);
	empty_heap(heap);
	check_ok(ibv_dereg_mr(top.mr));
	probe_close(&probe);
	return NULL;
}

static void lose_top_of_arena(struct endpoint *self, size_t count)
{
	struct heap heap = { .self = self, .count = count };
	pthread_t thread;

	check_ok(pthread_create(&thread, NULL, lose_top_of_heap, &heap));
	check_ok(pthread_join(thread, NULL));
}

SCENARIO(unmapping, trimmed_heaps)
{
	check(libc_mallopt(M_TRIM_THRESHOLD, BLOCK));
	lose_top_of_heap(&(struct heap){ .self = self, .count = 64 });
	lose_top_of_arena(self, 64);
	lose_top_of_arena(self, HEAP_BLOCKS + 64);
}

/* A registration cache relies on the last part: memory that free() keeps stays registered. */
SCENARIO(unmapping, freed_blocks)
{
	const size_t large = 40 * MIB;
	struct buffer freed = register_at(self, malloc(large), large, FULL_ACCESS),
		      shrunk = register_at(self, libc_malloc(large), large, FULL_ACCESS), kept;
	struct remote in_freed = place_in(&freed, 0);
	void *volatile fresh;

	free(freed.bytes);
	fresh = malloc(large);
	try_write(self, in_freed, IBV_WC_REM_ACCESS_ERR);
	free(fresh);

	check(libc_realloc(shrunk.bytes, large / 2) == shrunk.bytes);
	fresh = libc_malloc(large / 4);
	try_write(self, place_in(&shrunk, 0), IBV_WC_SUCCESS);
	try_write(self, place_in(&shrunk, large - SHORT_MESSAGE), IBV_WC_REM_ACCESS_ERR);
	libc_free(fresh);
	libc_free(shrunk.bytes);

	kept = register_at(self, libc_malloc(SHORT_MESSAGE), SHORT_MESSAGE, FULL_ACCESS);
	libc_free(kept.bytes);
	check(libc_malloc(SHORT_MESSAGE) == kept.bytes);
	try_write(self, place_in(&kept, 0), IBV_WC_SUCCESS);
	libc_free(kept.bytes);
	check(!ibv_dereg_mr(freed.mr) && !ibv_dereg_mr(shrunk.mr) && !ibv_dereg_mr(kept.mr));
}

struct use {
	enum ibv_wr_opcode opcode;
	bool at_target;
	enum ibv_wc_status status; /* at the initiator, for the part that was unmapped */
};

static void use_part(struct connection *connection, const struct use *use, struct ibv_sge sge,
		     struct remote remote, enum ibv_wc_status status)
{
	struct endpoint *self = connection->endpoint;
	bool receives = !self->initiator && use->opcode == IBV_WR_SEND;

	if (receives)
		post_receive(connection, sge);
	barrier(self);
	if (self->initiator) {
		usleep(2000); /* for the target's device to fall asleep, and so to issue a write
				 grant */
		post(connection, use->opcode, sge, remote);
		expect_send(connection, status);
	} else if (receives && status != IBV_WC_LOC_PROT_ERR) {
		expect_receive(connection, status ? IBV_WC_LOC_PROT_ERR : IBV_WC_SUCCESS);
	} else if (status == IBV_WC_REM_ACCESS_ERR) {
		expect_async_event(self, IBV_EVENT_QP_ACCESS_ERR, connection->qp);
	}
	barrier(self);
}

/* One end loses the middle of three parts. */
static void use_around_hole(struct endpoint *self, const struct use *use, size_t length)
{
	struct connection *connection = connection_open(self, NULL);
	struct buffer area = register_at(self, map_blank(NULL, 3 * AREA, 0), 3 * AREA, FULL_ACCESS);
	const size_t offsets[] = { AREA, AREA, AREA - length, 2 * AREA, 0, 2 * AREA - 1 };
	const size_t whole_uses = 2, last = sizeof(offsets) / sizeof(*offsets) - 1;
	struct remote remote = buffer_exchange(self, &area);
	bool loses = self->initiator != use->at_target;

	printf("opcode %d, %zu bytes, at_target %d\n", use->opcode, length, use->at_target);
	for (size_t i = 0; i <= last; i++) {
		if (i == whole_uses && loses)
			replace(area.bytes + AREA, AREA);
		if (i == last && !loses)
			pattern_fill(area.bytes + AREA, AREA, 1, 0);
		use_part(connection, use, buffer_sge(&area, offsets[i], length),
			 (struct remote){ remote.address + offsets[i], remote.rkey },
			 i == last ? use->status : IBV_WC_SUCCESS);
	}
	if (loses)
		blank_check(area.bytes + AREA, AREA, "the new memory");
	else
		pattern_check(area.bytes + AREA, AREA, 1, 0);
	connection_move(connection, IBV_QPS_RESET);
	connection_close(connection);
	release(&area);
}

SCENARIO(unmapping, holes)
{
	static const struct use uses[] = {
		{ IBV_WR_SEND, false, IBV_WC_LOC_PROT_ERR },
		{ IBV_WR_SEND, true, IBV_WC_REM_OP_ERR },
		{ IBV_WR_RDMA_WRITE, false, IBV_WC_LOC_PROT_ERR },
		{ IBV_WR_RDMA_WRITE, true, IBV_WC_REM_ACCESS_ERR },
		{ IBV_WR_RDMA_READ, false, IBV_WC_LOC_PROT_ERR },
		{ IBV_WR_RDMA_READ, true, IBV_WC_REM_ACCESS_ERR },
	};

	for (size_t i = 0; i < sizeof(uses) / sizeof(*uses); i++) {
		use_around_hole(self, &uses[i], SHORT_MESSAGE);
		use_around_hole(self, &uses[i], LONG_MESSAGE);
	}
}

static struct ibv_mw *bind_window(struct endpoint *self, const struct buffer *buffer)
{
	struct connection *loop = connection_loop(self, NULL);
	struct ibv_mw *window = ibv_alloc_mw(self->pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {
		loop->sends.posted++,
		IBV_SEND_SIGNALED,
		{ buffer->mr, (uintptr_t)buffer->bytes, buffer->length, IBV_ACCESS_REMOTE_WRITE },
	};

	check(window);
	check_ok(ibv_bind_mw(loop->qp, window, &bind));
	expect_send(loop, IBV_WC_SUCCESS);
	connection_close(loop);
	return window;
}

SCENARIO(unmapping, other_keys_of_a_hole)
{
	uint8_t *bytes = map_blank(NULL, 2 * AREA, 0);
	struct buffer area = register_at(self, bytes, 2 * AREA, LANE_ACCESS),
		      on_demand =
			      register_at(self, bytes, AREA, FULL_ACCESS | IBV_ACCESS_ON_DEMAND);
	struct ibv_mr *renamed = ibv_reg_mr_iova(self->pd, bytes, 2 * AREA, 0, FULL_ACCESS);
	struct ibv_mw *windows[2] = { bind_window(self, &area) };

	check(renamed);
	replace(bytes, AREA);
	windows[1] = bind_window(self, &area);
	for (int i = 0; i < 2; i++) {
		struct remote start = { (uintptr_t)bytes, windows[i]->rkey };

		try_write(self, start, IBV_WC_REM_ACCESS_ERR);
		try_write(self, (struct remote){ start.address + AREA, start.rkey },
			  IBV_WC_SUCCESS);
		check_ok(ibv_dealloc_mw(windows[i]));
	}
	try_write(self, (struct remote){ 0, renamed->rkey }, IBV_WC_REM_ACCESS_ERR);
	try_write(self, (struct remote){ AREA, renamed->rkey }, IBV_WC_SUCCESS);
	check(ibv_rereg_mr(area.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, FULL_ACCESS));
	try_write(self, place_in(&area, 0), IBV_WC_REM_ACCESS_ERR);
	blank_check(bytes, AREA, "the new memory");

	try_write(self, place_in(&on_demand, 0), IBV_WC_SUCCESS);
	check_ok(ibv_rereg_mr(area.mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, bytes, 2 * AREA, 0));
	try_write(self, place_in(&area, 0), IBV_WC_SUCCESS);
	check(!ibv_dereg_mr(renamed) && !ibv_dereg_mr(on_demand.mr));
	release(&area);
}

/* Returns at the first error. */
static void stream(struct lane *lane, enum ibv_wr_opcode opcode, size_t length)
{
	struct work_queue *sends = &lane->connection->sends;
	struct ibv_wc wc = {};

	lane_run(lane, opcode, length, IBV_WC_SUCCESS);
	barrier(lane->connection->endpoint);
	while (!wc.status) {
		if (sends->posted - sends->completed < 4)
			lane_post(lane, opcode, length);
		poll_completion(lane->connection, sends, &wc);
	}
	expect_all_sends(lane->connection, IBV_WC_WR_FLUSH_ERR);
}

static void unmap_in_mid_stream(struct endpoint *self, enum ibv_wr_opcode opcode, size_t length)
{
	struct lane lane =
		lane_open(self, length, &(struct connection_options){ .few_retries = true });
	struct buffer area = register_at(self, map_blank(NULL, AREA, 0), AREA, FULL_ACCESS);
	uint8_t *fresh = map_blank(NULL, AREA, 0);

	pattern_fill(area.bytes, AREA, lane.seed, 0);
	lane.remote = buffer_exchange(self, &area);
	if (self->initiator) {
		stream(&lane, opcode, length);
		pattern_check(lane.buffer.bytes, length, lane.seed, 0);
	} else {
		barrier(self);
	}
	check(mremap(fresh, AREA, AREA, MREMAP_MAYMOVE | MREMAP_FIXED, area.bytes) == area.bytes);
	barrier(self);
	blank_check(area.bytes, AREA, "the new memory");
	connection_move(lane.connection, IBV_QPS_RESET);
	lane_close(&lane);
	release(&area);
}

SCENARIO(unmapping, in_mid_stream)
{
	for (int round = 0; round < 20; round++)
		unmap_in_mid_stream(self, round % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
				    round % 4 < 2 ? AREA : SHORT_MESSAGE);
}

/* The device's own allocations come to lie under regions, and then it frees them. */
static void *trim_under_regions(void *argument)
{
	struct heap heap = { .self = argument, .count = 8 };

	for (int round = 0; round < 100; round++) {
		struct ibv_cq *cq;
		struct buffer top;

		fill_heap(&heap);
		top = register_at(heap.self, heap.blocks[heap.count - 1], BLOCK, 0);
		check(cq = ibv_create_cq(heap.self->context, 1000, NULL, NULL, 0));
		empty_heap(&heap);
		check_ok(ibv_destroy_cq(cq));
		check_ok(ibv_dereg_mr(top.mr));
	}
	return NULL;
}

SCENARIO(unmapping, trimming_beside_verbs)
{
	pthread_t threads[2];

	check(libc_mallopt(M_TRIM_THRESHOLD, BLOCK) && libc_mallopt(M_ARENA_MAX, 1));
	trim_under_regions(self);
	for (int i = 0; i < 2; i++)
		check_ok(pthread_create(&threads[i], NULL, trim_under_regions, self));
	for (int i = 0; i < 2; i++)
		check_ok(pthread_join(threads[i], NULL));
	check_device_works(self);
}

/* Were any step linear in the regions, this would outlast the case's limit. */
SCENARIO(unmapping, many_regions)
{
	enum {
		REGIONS = 100000
	};
	static struct ibv_mr *regions[REGIONS];
	uint8_t *bytes = map_blank(NULL, AREA, 0);
	size_t page = getpagesize();

	for (size_t i = 0; i < REGIONS; i++)
		check(regions[i] = ibv_reg_mr(self->pd, bytes + i % 2, 3 * page, FULL_ACCESS));
	for (size_t i = 0; i < REGIONS; i++)
		check(mmap(bytes + page, page, READ_WRITE, PRIVATE | MAP_FIXED, -1, 0) !=
		      MAP_FAILED);
	for (size_t i = 0; i < 3; i++)
		try_write(self,
			  (struct remote){ (uintptr_t)bytes + i * page, regions[2 * i]->rkey },
			  i == 1 ? IBV_WC_REM_ACCESS_ERR : IBV_WC_SUCCESS);
	for (size_t i = 0; i < REGIONS; i++)
		check_ok(ibv_dereg_mr(regions[i]));
	check(!munmap(bytes, AREA));
}

static void count_event(int type, void *event, void *count)
{
	(void)type, (void)event;
	__atomic_fetch_add((int *)count, 1, __ATOMIC_RELAXED);
}

/* UCX patches libc too, and both it and the device must see each call. */
SCENARIO(driven, beside_ucx_monitor)
{
	const int unmapped_event = 1 << 17;
	void *library = dlopen("libucs.so.0", RTLD_NOW);
	signed char (*set_handler)(int events, int priority, __typeof__(&count_event) handler,
				   void *argument);
	static int events;
	int before;

	check(library && (set_handler = dlsym(library, "ucm_set_event_handler")));
	check_ok(set_handler(unmapped_event, 0, count_event, &events));
	lose_mapping(self, by_munmap);
	lose_mapping(self, by_mapping_over);
	lose_mapping(self, by_shrinking);
	lose_mapping(self, by_detaching);
	run_freed_blocks(self);
	run_trimmed_heaps(self);
	before = __atomic_load_n(&events, __ATOMIC_RELAXED);
	libc_free(libc_malloc(40 * MIB));
	check(__atomic_load_n(&events, __ATOMIC_RELAXED) > before);
}
