// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Preloaded into any program, it fuzzes the kernel device from the states that the program reaches.
 * Each command is followed by spoiled copies. A thread repeats the latest ones while the program
 * goes on to change and destroy their objects, and for some seeds it also writes into the rings.
 * STP_SPOIL_SEED chooses the flaws. The program may well fail; only the kernel must not.
 */
#include <pthread.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../verbs/lib/spoiling.h"
#include "libstp/engine/abi/kernel_abi.h"

#define MAX_ATTRIBUTES 5
#define MAX_BYTES      1024
#define COPIES	       8
#define KEPT	       64

struct command {
	int fd;
	union {
		struct ib_uverbs_ioctl_hdr header;
		uint8_t bytes[sizeof(struct ib_uverbs_ioctl_hdr) +
			      MAX_ATTRIBUTES * sizeof(struct ib_uverbs_attr)];
	} request;
	uint32_t payloads[MAX_ATTRIBUTES][MAX_BYTES / sizeof(uint32_t)];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct command kept[KEPT];
static struct iovec rings[KEPT];
static unsigned int num_kept, num_rings, num_spoiled;
static bool spoils_rings;

static bool is_output(const struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	if (header->method_id == UVERBS_METHOD_INVOKE_WRITE)
		return id == UVERBS_ATTR_CORE_OUT || id == UVERBS_ATTR_UHW_OUT;
	return id == STP_DIRECT_ATTR_OUT;
}

static bool is_pointer(const struct ib_uverbs_ioctl_hdr *header, const struct ib_uverbs_attr *attr)
{
	return attr->len > sizeof(attr->data) || is_output(header, attr->attr_id);
}

static void record(struct command *command, int fd, const struct ib_uverbs_ioctl_hdr *header)
{
	command->fd = fd;
	memcpy(&command->request, header, header->length);
	for (int i = 0; i < header->num_attrs; i++) {
		const struct ib_uverbs_attr *attr = &header->attrs[i];

		if (is_pointer(header, attr))
			memcpy(command->payloads[i], (void *)(uintptr_t)attr->data, attr->len);
	}
}

static void spoil_attribute(struct command *command, int index)
{
	struct ib_uverbs_ioctl_hdr *header = &command->request.header;
	struct ib_uverbs_attr *attr = &header->attrs[index];
	uint32_t words = stp_max(attr->len / sizeof(uint32_t), 1), word = attr->data;

	if (!random_below(16)) {
		attr->len = random_below(attr->len + 16);
	} else if (is_pointer(header, attr)) {
		spoil_word(&command->payloads[index][random_below(words)]);
	} else {
		spoil_word(&word);
		attr->data = attr->data >> 32 << 32 | word;
	}
}

/* With no flaw it is a plain repeat, which meets its objects in another state. */
static void issue_spoiled(struct command command)
{
	struct ib_uverbs_ioctl_hdr *header = &command.request.header;
	unsigned int count = __atomic_add_fetch(&num_spoiled, 1, __ATOMIC_RELAXED);

	for (int flaws = random_below(4); flaws; flaws--)
		spoil_attribute(&command, (int)random_below(header->num_attrs));
	for (int i = 0; i < header->num_attrs; i++)
		if (is_pointer(header, &header->attrs[i]))
			header->attrs[i].data = (uintptr_t)command.payloads[i];
	if (count % 100 == 0)
		dprintf(STDERR_FILENO, "spoiled 100 commands\n");
	syscall(SYS_ioctl, command.fd, RDMA_VERBS_IOCTL, header);
}

/* The ring may have been unmapped. */
static void spoil_ring(struct iovec ring)
{
	size_t words = stp_min(ring.iov_len, 4096) / sizeof(uint32_t);
	uint32_t word = 0, *place = (uint32_t *)ring.iov_base + random_below(words);
	struct iovec ours = { &word, sizeof(word) }, theirs = { place, sizeof(word) };

	process_vm_readv(getpid(), &ours, 1, &theirs, 1, 0);
	spoil_word(&word);
	process_vm_writev(getpid(), &ours, 1, &theirs, 1, 0);
}

static void *interfere(void *unused)
{
	for (;;) {
		struct command command;
		struct iovec ring;

		usleep(2000);
		pthread_mutex_lock(&lock);
		command = kept[random_below(stp_min(num_kept, KEPT))];
		ring = rings[random_below(stp_min(num_rings + !num_rings, KEPT))];
		pthread_mutex_unlock(&lock);
		issue_spoiled(command);
		for (int i = 0; spoils_rings && ring.iov_len && i < 8; i++)
			spoil_ring(ring);
	}
	return unused;
}

static void keep(const struct command *command)
{
	pthread_t thread;

	pthread_mutex_lock(&lock);
	if (!num_kept)
		pthread_create(&thread, NULL, interfere, NULL);
	kept[num_kept++ % KEPT] = *command;
	pthread_mutex_unlock(&lock);
}

static bool is_ours(const struct ib_uverbs_ioctl_hdr *header)
{
	bool fits = header->driver_id == STP_DRIVER_ID &&
		    header->object_id == UVERBS_OBJECT_DEVICE && header->num_attrs &&
		    header->num_attrs <= MAX_ATTRIBUTES &&
		    (header->method_id == UVERBS_METHOD_INVOKE_WRITE ||
		     header->method_id >= STP_METHOD_DIRECT);

	for (int i = 0; fits && i < header->num_attrs; i++)
		fits = header->attrs[i].len + 16 <= MAX_BYTES;
	return fits;
}

__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request, ...)
{
	struct command command = {};
	va_list arguments;
	void *argument;
	int result;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (request != RDMA_VERBS_IOCTL || !is_ours(argument))
		return (int)syscall(SYS_ioctl, fd, request, argument);
	record(&command, fd, argument);
	result = (int)syscall(SYS_ioctl, fd, request, argument);
	if (result)
		return result;
	keep(&command);
	for (int i = 0; i < COPIES; i++)
		issue_spoiled(command);
	return 0;
}

__attribute__((visibility("default"))) void *mmap(void *address, size_t length, int protection,
						  int flags, int fd, off_t offset)
{
	void *memory = (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);

	pthread_mutex_lock(&lock);
	if (memory != MAP_FAILED && num_kept && fd == kept[0].fd)
		rings[num_rings++ % KEPT] = (struct iovec){ memory, length };
	pthread_mutex_unlock(&lock);
	return memory;
}

__attribute__((constructor)) static void start(void)
{
	const char *seed = getenv("STP_SPOIL_SEED");

	spoiling_start(seed ? strtoull(seed, NULL, 10) : 0, 0, 0);
	spoils_rings = !random_below(3);
}
