// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rdma_core.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libstp/engine/abi/kernel_abi.h"
#include "libstp/os/cancel.h"
#include "libstp/os/log.h"

/* Before this one, a provider registered itself with another struct. */
#define OLDEST_ABI 33
#define NEWEST_ABI 255

#define TEXT_OF(...)  #__VA_ARGS__
#define EXPANDED(...) TEXT_OF(__VA_ARGS__)

#define MAX_SLOTS	  128
#define MAX_CONTEXT_FRONT 2048
#define DEVICE_SIZE	  (sizeof(struct ibv_device) + 256)
#define MATCH_MODALIAS	  2
#define MATCH_DRIVER_ID	  3
#define QP_IS_EXTENDED	  2
#define FLUSH_OFFSET	  (offsetof(struct ibv_qp_ex, wr_atomic_write) + sizeof(stp_verb_function))

struct match {
	void *driver_data;
	union {
		const char *modalias;
		uint64_t driver_id;
	};
	uint16_t vendor, device;
	uint8_t kind;
};

struct device_ops {
	const char *name;
	uint32_t least_abi, greatest_abi;
	const struct match *matches;
	const void *static_providers;
	const void *match_device;
	void *(*alloc_context)(struct ibv_device *device, int command_fd, void *private_data);
	const void *import_context;
	void *(*alloc_device)(void *sysfs_device);
	void (*free_device)(void *device);
};

/* The library's own context grows at its front, and its functions take a pointer to that. */
static struct {
	void *(*alloc_context)(struct ibv_device *device, int command_fd, size_t size, void *offset,
			       uint32_t driver_id);
	void (*set_ops)(void *front, const stp_verb_function *table);
	void (*uninit_context)(void *front);
	int abi;
	size_t front_size;
	size_t qp_mask_offset; /* zero if it was not found */
	stp_verb_function table[MAX_SLOTS];
	const struct stp_driver *driver;
} library;

static size_t find_front_size(const char *front, const struct ibv_device *device)
{
	for (size_t size = 0; size < MAX_CONTEXT_FRONT; size += sizeof(void *))
		if (((const struct ibv_context *)(front + size))->device == device)
			return size;
	return 0;
}

/* A program may have loaded it privately, so it is not always in the global scope. */
static void *open_library(void)
{
	return dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
}

static bool library_exports(const char *symbol)
{
	void *verbs = open_library();
	bool found = dlsym(verbs, symbol);

	dlclose(verbs);
	return found;
}

/* Gives the library a table whose every slot holds its own number, and sees where each goes. */
static bool find_slots(char *front)
{
	uintptr_t numbers[MAX_SLOTS];

	for (size_t i = 0; i < MAX_SLOTS; i++)
		numbers[i] = i + 1;
	library.set_ops(front, (const stp_verb_function *)numbers);
	for (size_t i = 0; i < library.driver->num_verbs; i++) {
		const struct stp_verb *verb = &library.driver->verbs[i];
		uintptr_t number = *(uintptr_t *)(front + library.front_size + verb->mirror);
		uintptr_t slot = number - 1 + verb->distance;

		if (verb->symbol && !library_exports(verb->symbol))
			continue;
		if (number - 1 >= MAX_SLOTS || slot >= MAX_SLOTS ||
		    (library.table[slot] && library.table[slot] != verb->function))
			return false;
		library.table[slot] = verb->function;
	}
	return true;
}

static size_t find_qp_mask(void)
{
	union {
		struct ibv_qp qp;
		char bytes[sizeof(struct ibv_qp_ex) + STP_QP_PRIVATE_BYTES];
	} trial;

	for (size_t at = sizeof(trial.qp); at + sizeof(uint64_t) <= sizeof(trial);
	     at += sizeof(uint32_t)) {
		memset(&trial, 0, sizeof(trial));
		*(uint32_t *)(trial.bytes + at) = QP_IS_EXTENDED;
		if (ibv_qp_to_qp_ex(&trial.qp))
			return at;
	}
	return 0;
}

static bool measure(struct ibv_device *device)
{
	char *front = library.alloc_context(
		device, -1, MAX_CONTEXT_FRONT + sizeof(struct ibv_context), NULL, STP_DRIVER_ID);
	bool understood;

	if (!front)
		return false;
	library.front_size = find_front_size(front, device);
	understood = library.front_size && find_slots(front);
	library.qp_mask_offset = find_qp_mask();
	library.uninit_context(front);
	free(front);
	return understood;
}

static bool is_known(int abi)
{
	static const int known[] = { STP_KNOWN_ABIS };

	for (size_t i = 0; i < STP_ARRAY_SIZE(known); i++)
		if (known[i] == abi)
			return true;
	return false;
}

static void complain_of_abi(void)
{
	static bool has_complained;

	if (has_complained)
		return;
	has_complained = true;
	if (is_known(library.abi))
		stp_complain(
			"this libibverbs has changed provider ABI %d in a way that STP " STP_VERSION
			" does not know; use a newer STP or another rdma-core",
			library.abi);
	else
		stp_complain("this libibverbs has provider ABI %d, and STP " STP_VERSION
			     " knows only " EXPANDED(
				     STP_KNOWN_ABIS) "; use a newer STP or another rdma-core",
			     library.abi);
}

static bool is_understood(struct ibv_device *device)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool understood;
	bool result;

	pthread_mutex_lock(&lock);
	if (!understood && is_known(library.abi) && library.alloc_context && library.set_ops &&
	    library.uninit_context)
		understood = measure(device);
	if (!understood)
		complain_of_abi();
	result = understood;
	pthread_mutex_unlock(&lock);
	return result;
}

static void *alloc_context(struct ibv_device *device, int command_fd, void *private_data)
{
	STP_NO_CANCEL;
	struct ibv_context *context;
	char *front;
	int error;

	(void)private_data;
	if (!is_understood(device)) {
		close(command_fd);
		errno = EOPNOTSUPP;
		return NULL;
	}
	front = library.alloc_context(device, command_fd,
				      library.front_size + library.driver->context_size, NULL,
				      STP_DRIVER_ID);
	if (!front)
		return NULL;
	context = (struct ibv_context *)(front + library.front_size);
	error = library.driver->open(context);
	if (error) {
		stp_driver_free_context(context);
		errno = error;
		return NULL;
	}
	library.set_ops(front, library.table);
	return front;
}

void stp_driver_free_context(struct ibv_context *context)
{
	char *front = (char *)context - library.front_size;

	library.uninit_context(front);
	free(front);
}

bool stp_driver_has_flush(void)
{
	return library.qp_mask_offset >= FLUSH_OFFSET + sizeof(stp_verb_function);
}

void stp_driver_set_flush(struct ibv_qp_ex *qp, stp_verb_function builder)
{
	if (stp_driver_has_flush())
		memcpy((char *)qp + FLUSH_OFFSET, &builder, sizeof(builder));
}

bool stp_driver_mark_extended(struct ibv_qp *qp)
{
	if (library.qp_mask_offset)
		*(uint32_t *)((char *)qp + library.qp_mask_offset) = QP_IS_EXTENDED;
	return library.qp_mask_offset;
}

static void *alloc_device(void *sysfs_device)
{
	(void)sysfs_device;
	return calloc(1, DEVICE_SIZE);
}

static const struct match matches[] = {
	{ .driver_id = STP_DRIVER_ID, .kind = MATCH_DRIVER_ID },
	{ .modalias = "rdma_device:*Nstp*", .kind = MATCH_MODALIAS },
	{},
};

static const struct device_ops device_ops = {
	.name = "stp",
	.least_abi = STP_KERNEL_ABI,
	.greatest_abi = STP_KERNEL_ABI,
	.matches = matches,
	.alloc_context = alloc_context,
	.alloc_device = alloc_device,
	.free_device = free,
};

/* The library keeps the table of a device's provider just behind the public struct. */
bool stp_driver_owns(const struct ibv_device *device)
{
	return *(const struct device_ops *const *)(device + 1) == &device_ops;
}

/* The number of the ABI is in the name of this function. */
static void *find_registration(void *verbs)
{
	void *function = NULL;
	char name[64];

	for (int abi = OLDEST_ABI; abi <= NEWEST_ABI && !function; abi++) {
		(void)snprintf(name, sizeof(name), "verbs_register_driver_%d", abi);
		function = dlsym(verbs, name);
		library.abi = abi;
	}
	return function;
}

/* Under an unknown ABI the device is still listed, and opening it says why it cannot be used. */
void stp_driver_register(const struct stp_driver *driver)
{
	void *verbs = open_library();
	void (*register_driver)(const struct device_ops *ops);

	if (!verbs)
		return;
	register_driver = find_registration(verbs);
	library.alloc_context = dlsym(verbs, "_verbs_init_and_alloc_context");
	library.set_ops = dlsym(verbs, "verbs_set_ops");
	library.uninit_context = dlsym(verbs, "verbs_uninit_context");
	library.driver = driver;
	if (register_driver)
		register_driver(&device_ops);
	else
		stp_complain(
			"this libibverbs has no provider ABI that STP knows; use rdma-core 34 or later");
	dlclose(verbs);
}
