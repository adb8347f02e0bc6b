// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "store.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libstp/control/messages.h"
#include "libstp/control/names.h"

struct message {
	u32 version;
	u32 has_sockets;
};

/* At the start of the memory. An item's size is zero until it has a place. */
struct directory {
	struct {
		u32 offset, size;
	} items[NUM_STORE_ITEMS];
};

static int store = -1, memory = -1;
static struct stp_fds counters;

static bool peek(int fd, bool has_sockets, struct stp_fds *fds)
{
	struct message message;

	if (stp_receive_with_fds(fd, &message, sizeof(message), fds, MSG_PEEK | MSG_DONTWAIT) ==
		    sizeof(message) &&
	    message.version == STP_CONTROL_VERSION && message.has_sockets == has_sockets &&
	    fds->count)
		return true;
	stp_fds_close(fds);
	return false;
}

static void seek(int fd, int offset)
{
	setsockopt(fd, SOL_SOCKET, SO_PEEK_OFF, &offset, sizeof(offset));
}

static int add(bool has_sockets, const struct stp_fds *fds)
{
	const struct message message = { STP_CONTROL_VERSION, has_sockets };

	return stp_send_with_fds(store, &message, sizeof(message), fds, MSG_DONTWAIT);
}

bool store_inherit(int fd)
{
	seek(fd, 0);
	if (!peek(fd, false, &counters))
		return false;
	store = fd;
	memory = counters.fd[--counters.count];
	return true;
}

const struct stp_fds *store_inherited_counters(void)
{
	return &counters;
}

static int memory_file(void)
{
	if (memory < 0)
		memory = memfd_create("stp-store", MFD_CLOEXEC);
	return memory;
}

int store_create(u16 udp_port, const struct stp_fds *live_files)
{
	struct stp_fds first = *live_files;

	if (store >= 0)
		return 0;
	store = stp_store_name_take(geteuid(), udp_port);
	if (store < 0)
		return store;
	setsockopt(store, SOL_SOCKET, SO_SNDBUF, &(int){ INT_MAX / 2 }, sizeof(int));
	first.fd[first.count++] = memory_file();
	return add(false, &first);
}

void store_close(void)
{
	close(store);
	store = -1;
}

int store_socket(void)
{
	return store;
}

static void *map_item(int fd, enum store_item item, size_t size)
{
	struct directory directory = {};
	u32 page = getpagesize();

	if (pread(fd, &directory, sizeof(directory), 0) < 0)
		return MAP_FAILED;
	if (directory.items[item].size != size) {
		u32 offset = (lseek(fd, 0, SEEK_END) / page + 1) * page;

		directory.items[item].offset = offset;
		directory.items[item].size = size;
		if (ftruncate(fd, (off_t)(offset + size)) ||
		    pwrite(fd, &directory, sizeof(directory), 0) < 0)
			return MAP_FAILED;
	}
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		    directory.items[item].offset);
}

/* Under a small ulimit -f, stpd still works, and its successor starts the item afresh. */
void *store_memory(enum store_item item, size_t size)
{
	void *mapping = map_item(memory_file(), item, size);

	if (mapping == MAP_FAILED)
		mapping = calloc(1, size);
	if (!mapping)
		abort();
	return mapping;
}

int store_add_sockets(const struct stp_fds *sockets)
{
	return add(true, sockets);
}

void store_rewind(int fd)
{
	seek(fd, sizeof(struct message));
}

bool store_next_sockets(int fd, struct stp_fds *sockets)
{
	return peek(fd, true, sockets);
}
