// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "guid.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "libstp/os/hash.h"
#include "utils/stpd/base/store.h"

#define LOCALLY_ADMINISTERED (0x02ULL << 56)

/* A part that cannot be read stays zero. */
struct identity {
	char machine_id[32];
	char host_name[HOST_NAME_MAX + 1];
	char network_namespace[32];
};

static void identify(struct identity *identity)
{
	int fd = open("/etc/machine-id", O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		(void)!read(fd, identity->machine_id, sizeof(identity->machine_id));
		close(fd);
	}
	gethostname(identity->host_name, sizeof(identity->host_name));
	(void)!readlink("/proc/self/ns/net", identity->network_namespace,
			sizeof(identity->network_namespace));
}

static u64 guid_from(u64 hash, const void *bytes, size_t size)
{
	return LOCALLY_ADMINISTERED | stp_hash_add(hash, bytes, size) >> 8;
}

static u64 derive(void)
{
	struct identity identity = { 0 };

	identify(&identity);
	return guid_from(STP_EMPTY_HASH, &identity, sizeof(identity));
}

/* The next stpd may be in another container, with another host name. */
u64 node_guid(void)
{
	u64 *guid = store_memory(STORE_GUID, sizeof(*guid));

	if (!*guid)
		*guid = derive();
	return *guid;
}

u64 rail_guid(u64 node, const char netdev[IF_NAMESIZE])
{
	return guid_from(node, netdev, IF_NAMESIZE);
}
