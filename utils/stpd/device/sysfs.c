// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sysfs.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libstp/control/nodes.h"
#include "libstp/control/settings.h"

#define QUOTED(x) #x
#define TEXT(x)	  QUOTED(x)

#define VERBS	"sys/class/infiniband_verbs/"
#define DEVICE	"sys/class/infiniband/stp0/"
#define PORT	DEVICE "ports/1/"
#define NODES	"dev/infiniband/"
#define NETDEVS DEVICE "device/net/"
#define MAD	"sys/class/infiniband_mad/"
#define SCRATCH "scratch"

#define MAX_NAME 96

static const struct {
	const char *name;
	const char *text;
} fixed_files[] = {
	{ VERBS "abi_version", "6" },
	{ MAD "abi_version", "5" },
	{ DEVICE "board_id", "stp" },
	{ DEVICE "fw_ver", STP_VERSION },
	{ DEVICE "hca_type", "stp" },
	{ DEVICE "hw_rev", "0" },
	{ DEVICE "node_desc", "stp0" },
	{ DEVICE "node_type", "1: CA" },
	{ PORT "cap_mask", "0x04000000" }, /* GIDs are IP addresses */
	{ PORT "lid", "0x0" },
	{ PORT "lid_mask_count", "0" },
	{ PORT "link_layer", "Ethernet" },
	{ PORT "pkeys/0", "0xffff" },
	{ PORT "rate", "100 Gb/sec (4X EDR)" },
	{ PORT "sm_lid", "0x0" },
	{ PORT "sm_sl", "0" },
};

struct writer {
	int root;
	bool in_use; /* whether somebody may be reading */
	int error;   /* the first */
};

static void note_failure(struct writer *writer)
{
	if (!writer->error)
		writer->error = -errno;
}

static void make_parents(struct writer *writer, const char *name)
{
	for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
		char parent[MAX_NAME];

		(void)snprintf(parent, sizeof(parent), "%.*s", (int)(slash - name), name);
		if (mkdirat(writer->root, parent, 0755) && errno != EEXIST)
			note_failure(writer);
	}
}

static bool create_file(struct writer *writer, const char *name, const char *text)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	int fd = openat(writer->root, name, flags, 0444);
	bool written;

	if (fd < 0 && errno == ENOENT) {
		make_parents(writer, name);
		fd = openat(writer->root, name, flags, 0444);
	}
	if (fd < 0)
		return false;
	written = dprintf(fd, "%s\n", text) > 0;
	close(fd);
	return written;
}

static void put(struct writer *writer, const char *name, const char *text)
{
	if (!writer->in_use) {
		if (!create_file(writer, name, text))
			note_failure(writer);
	} else if (!create_file(writer, SCRATCH, text) ||
		   renameat(writer->root, SCRATCH, writer->root, name)) {
		note_failure(writer);
		unlinkat(writer->root, SCRATCH, 0);
	}
}

/* Writes up to 16 bytes in the form that GUIDs and GIDs share, 0123:4567:... */
static void put_identifier(struct writer *writer, const char *name, const u8 *bytes, size_t size)
{
	char text[sizeof("0123:") * 8];
	size_t length = 0;

	for (size_t i = 0; i < size; i += 2)
		length += snprintf(text + length, sizeof(text) - length, "%s%02x%02x", i ? ":" : "",
				   bytes[i], bytes[i + 1]);
	put(writer, name, text);
}

static void put_gid(struct writer *writer, const struct gid_table *table, int index)
{
	const struct stp_gid *gid = &table->port.gids[index].gid;
	char name[MAX_NAME];

	(void)snprintf(name, sizeof(name), PORT "gid_attrs/ndevs/%d", index);
	if (stp_gid_is_zero(gid))
		unlinkat(writer->root, name, 0);
	else
		put(writer, name, table->netdev[index]);

	/* libibverbs cannot list the table unless its empty slots have a type too. */
	(void)snprintf(name, sizeof(name), PORT "gid_attrs/types/%d", index);
	put(writer, name, stp_gid_is_zero(gid) ? "IB/RoCE v1" : "RoCE v2");

	(void)snprintf(name, sizeof(name), PORT "gids/%d", index);
	put_identifier(writer, name, gid->raw, sizeof(gid->raw));
}

/* A card lists the interface of its port here. Ours is the one behind the first GID. */
static void put_netdev(struct writer *writer, const char *before, const char *netdev)
{
	char name[MAX_NAME];

	if (*before) {
		(void)snprintf(name, sizeof(name), NETDEVS "%s", before);
		unlinkat(writer->root, name, AT_REMOVEDIR);
	}
	(void)snprintf(name, sizeof(name), NETDEVS "%s/", netdev);
	make_parents(writer, name);
}

static void put_port(struct writer *writer, const struct gid_table *before,
		     const struct gid_table *table)
{
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		if (!before || strcmp(before->netdev[i], table->netdev[i]) != 0 ||
		    !stp_gid_equal(&before->port.gids[i].gid, &table->port.gids[i].gid))
			put_gid(writer, table, i);
	}
	if (!before || strcmp(before->netdev[0], table->netdev[0]) != 0)
		put_netdev(writer, before ? before->netdev[0] : "", table->netdev[0]);
	if (!before || before->port.active != table->port.active) {
		put(writer, PORT "state", table->port.active ? "4: ACTIVE" : "1: DOWN");
		put(writer, PORT "phys_state", table->port.active ? "5: LinkUp" : "3: Disabled");
	}
}

static void put_node(struct writer *writer, const char *name, enum stp_node node)
{
	make_parents(writer, name);
	if (mknodat(writer->root, name, S_IFSOCK, 0) ||
	    fchmodat(writer->root, name, stp_node_permissions(node), 0))
		note_failure(writer);
}

static void put_in(struct writer *writer, const char *folder, const char *node, const char *file,
		   const char *text)
{
	char name[MAX_NAME];

	(void)snprintf(name, sizeof(name), "%s%s/%s", folder, node, file);
	put(writer, name, text);
}

static void put_uverbs(struct writer *writer, const char *folder, const char *node)
{
	put_in(writer, folder, node, "abi_version", "1");
	put_in(writer, folder, node, "dev", TEXT(STP_UVERBS_MAJOR) ":" TEXT(STP_UVERBS_MINOR));
	put_in(writer, folder, node, "ibdev", STP_USER_DEVICE_NAME);
}

/* The kernel numbers its own nodes from zero, and libibumad looks no further than 63. */
static void put_nodes(struct writer *writer)
{
	bool is_alone = access("/sys/class/infiniband", F_OK);
	const char *uverbs_path = is_alone ? NODES "uverbs0" : NODES "uverbs8192";
	const char *umad_path = is_alone ? NODES "umad0" : NODES "umad63";
	const char *uverbs = uverbs_path + strlen(NODES), *umad = umad_path + strlen(NODES);

	put_uverbs(writer, VERBS, uverbs);
	put_uverbs(writer, DEVICE "device/infiniband_verbs/", uverbs);
	put_in(writer, MAD, umad, "dev", TEXT(STP_UMAD_MAJOR) ":" TEXT(STP_UMAD_MINOR));
	put_in(writer, MAD, umad, "ibdev", STP_USER_DEVICE_NAME);
	put_in(writer, MAD, umad, "port", "1");
	put_node(writer, uverbs_path, STP_NODE_UVERBS);
	put_node(writer, NODES "rdma_cm", STP_NODE_RDMA_CM);
	put_node(writer, umad_path, STP_NODE_UMAD);
	put_node(writer, STP_KERNEL_UMAD_NODE, STP_NODE_UMAD);
}

static void put_device(struct writer *writer, u64 node_guid)
{
	u64 guid = htobe64(node_guid);

	for (size_t i = 0; i < STP_ARRAY_SIZE(fixed_files); i++)
		put(writer, fixed_files[i].name, fixed_files[i].text);
	put_identifier(writer, DEVICE "node_guid", (u8 *)&guid, sizeof(guid));
	put_identifier(writer, DEVICE "sys_image_guid", (u8 *)&guid, sizeof(guid));
	make_parents(writer, PORT "gid_attrs/ndevs/");
	put_nodes(writer);
}

/* With nothing before, writes every file. */
int sysfs_update(const char *root, const struct gid_table *before, const struct gid_table *table)
{
	struct writer writer = { open(root, O_PATH | O_DIRECTORY | O_CLOEXEC), before, 0 };

	if (writer.root < 0)
		return -errno;
	if (!before)
		put_device(&writer, table->port.node_guid);
	put_port(&writer, before, table);
	close(writer.root);
	return writer.error;
}

int sysfs_create(const char *root, const struct gid_table *table)
{
	return mkdir(root, 0755) ? -errno : sysfs_update(root, NULL, table);
}
