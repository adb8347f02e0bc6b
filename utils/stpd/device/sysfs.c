// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sysfs.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libstp/control/nodes.h"
#include "libstp/control/settings.h"

#define QUOTED(x) #x
#define TEXT(x)	  QUOTED(x)

#define VERBS	   "sys/class/infiniband_verbs/"
#define DEVICES	   "sys/class/infiniband/"
#define INTERFACES "sys/class/net/"
#define MAD	   "sys/class/infiniband_mad/"
#define NODES	   "dev/infiniband/"
#define SCRATCH	   "scratch"

/* Within a device's folder. */
#define PORT "ports/1/"

/* Like the attributes of the kernel's empty GID entries, it opens but gives EINVAL when read. */
#define UNREADABLE_FILE "/proc/self/ns/net"

#define MAX_NAME 96

static const struct {
	const char *name;
	const char *text;
} fixed_files[] = {
	{ "board_id", "stp" },
	{ "device/numa_node", "-1" },
	{ "fw_ver", STP_VERSION },
	{ "hca_type", "stp" },
	{ "hw_rev", "0" },
	{ "node_type", "1: CA" },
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
	u32 number;  /* of the device */
	char device[sizeof("stp4294967295")];
	char name[MAX_NAME];
};

/* Returns the name of one of the device's files, which lasts until the next call. */
__attribute__((format(printf, 2, 3))) static const char *in_device(struct writer *writer,
								   const char *format, ...)
{
	int length = snprintf(writer->name, MAX_NAME, DEVICES "%s/", writer->device);
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(writer->name + length, MAX_NAME - length, format, arguments);
	va_end(arguments);
	return writer->name;
}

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

static void put_link(struct writer *writer, const char *name, const char *target)
{
	if (!symlinkat(target, writer->root, name))
		return;
	make_parents(writer, name);
	if (symlinkat(target, writer->root, SCRATCH) ||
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

	if (stp_gid_is_zero(gid)) {
		put_link(writer, in_device(writer, PORT "gid_attrs/ndevs/%d", index),
			 UNREADABLE_FILE);
		put_link(writer, in_device(writer, PORT "gid_attrs/types/%d", index),
			 UNREADABLE_FILE);
	} else {
		put(writer, in_device(writer, PORT "gid_attrs/ndevs/%d", index),
		    table->netdev[index]);
		put(writer, in_device(writer, PORT "gid_attrs/types/%d", index), "RoCE v2");
	}
	put_identifier(writer, in_device(writer, PORT "gids/%d", index), gid->raw,
		       sizeof(gid->raw));
}

/* A card has the interface of its port in device/net, and rxe names it in `parent`. */
static void put_parent(struct writer *writer, const char *before, const char *netdev)
{
	char target[MAX_NAME];

	if (*before)
		unlinkat(writer->root, in_device(writer, "device/net/%s", before), 0);
	(void)snprintf(target, sizeof(target), "/" INTERFACES "%s", netdev);
	if (*netdev)
		put_link(writer, in_device(writer, "device/net/%s", netdev), target);
	put(writer, in_device(writer, "parent"), netdev);
}

static bool has_interface(const struct gid_table *table, const char *netdev)
{
	for (int i = 0; table && i < STP_GID_TABLE_SIZE; i++) {
		if (!strcmp(table->netdev[i], netdev))
			return true;
	}
	return false;
}

/* Each interface that has a GID leads back to the device. */
static void put_interfaces(struct writer *writer, const struct gid_table *before,
			   const struct gid_table *table)
{
	char name[MAX_NAME], target[MAX_NAME];

	(void)snprintf(target, sizeof(target), "../../infiniband/%s/device", writer->device);
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		if (before && *before->netdev[i] && !has_interface(table, before->netdev[i])) {
			(void)snprintf(name, sizeof(name), INTERFACES "%s/device",
				       before->netdev[i]);
			unlinkat(writer->root, name, 0);
			unlinkat(writer->root, dirname(name), AT_REMOVEDIR);
		}
		if (*table->netdev[i] && !has_interface(before, table->netdev[i])) {
			(void)snprintf(name, sizeof(name), INTERFACES "%s/device",
				       table->netdev[i]);
			put_link(writer, name, target);
		}
	}
}

static void put_port(struct writer *writer, const struct gid_table *before,
		     const struct gid_table *table)
{
	const char *parent = table->netdev[gid_table_first(table)];
	const char *old_parent = before ? before->netdev[gid_table_first(before)] : "";
	bool active = table->port.active;

	put_interfaces(writer, before, table);
	if (!before || strcmp(old_parent, parent) != 0)
		put_parent(writer, old_parent, parent);
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		if (!before || strcmp(before->netdev[i], table->netdev[i]) != 0 ||
		    !stp_gid_equal(&before->port.gids[i].gid, &table->port.gids[i].gid))
			put_gid(writer, table, i);
	}
	if (!before || before->port.active != active) {
		put(writer, in_device(writer, PORT "state"), active ? "4: ACTIVE" : "1: DOWN");
		put(writer, in_device(writer, PORT "phys_state"),
		    active ? "5: LinkUp" : "3: Disabled");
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
	char name[3 * MAX_NAME];

	(void)snprintf(name, sizeof(name), "%s%s/%s", folder, node, file);
	put(writer, name, text);
}

static void put_uverbs(struct writer *writer, const char *folder, const char *node)
{
	put_in(writer, folder, node, "abi_version", "1");
	put_in(writer, folder, node, "dev", TEXT(STP_UVERBS_MAJOR) ":" TEXT(STP_UVERBS_MINOR));
	put_in(writer, folder, node, "ibdev", writer->device);
}

static void put_nodes(struct writer *writer)
{
	bool is_alone = access("/sys/class/infiniband", F_OK);
	char uverbs_path[MAX_NAME], umad_path[MAX_NAME];
	const char *uverbs = uverbs_path + strlen(NODES), *umad = umad_path + strlen(NODES);

	(void)snprintf(uverbs_path, MAX_NAME, NODES "uverbs%u",
		       writer->number + (is_alone ? 0 : STP_UVERBS_BESIDE_KERNEL));
	(void)snprintf(umad_path, MAX_NAME, NODES "umad%u",
		       is_alone ? writer->number : STP_UMAD_BESIDE_KERNEL - writer->number);
	put_uverbs(writer, VERBS, uverbs);
	put_uverbs(writer, in_device(writer, "device/infiniband_verbs/"), uverbs);
	put_in(writer, MAD, umad, "dev", TEXT(STP_UMAD_MAJOR) ":" TEXT(STP_UMAD_MINOR));
	put_in(writer, MAD, umad, "ibdev", writer->device);
	put_in(writer, MAD, umad, "port", "1");
	put_node(writer, uverbs_path, STP_NODE_UVERBS);
	put_node(writer, umad_path, STP_NODE_UMAD);
}

static void put_common_files(struct writer *writer)
{
	put(writer, VERBS "abi_version", "6");
	put(writer, MAD "abi_version", "5");
	put_node(writer, NODES "rdma_cm", STP_NODE_RDMA_CM);
	put_node(writer, STP_KERNEL_UMAD_NODE, STP_NODE_UMAD);
}

static void put_device(struct writer *writer, u64 node_guid)
{
	u64 guid = htobe64(node_guid);

	for (size_t i = 0; i < STP_ARRAY_SIZE(fixed_files); i++)
		put(writer, in_device(writer, "%s", fixed_files[i].name), fixed_files[i].text);
	put(writer, in_device(writer, "node_desc"), writer->device);
	put_identifier(writer, in_device(writer, "node_guid"), (u8 *)&guid, sizeof(guid));
	put_identifier(writer, in_device(writer, "sys_image_guid"), (u8 *)&guid, sizeof(guid));
	put_link(writer, in_device(writer, "device/infiniband/%s", writer->device), "../..");
	make_parents(writer, in_device(writer, "device/net/"));
	put_nodes(writer);
}

int sysfs_update(const char *root, u32 number, const struct gid_table *before,
		 const struct gid_table *table)
{
	struct writer writer = { .root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC),
				 .in_use = before,
				 .number = number };

	if (writer.root < 0)
		return -errno;
	(void)snprintf(writer.device, sizeof(writer.device), STP_USER_DEVICE_FORMAT, number);
	if (!before && !number)
		put_common_files(&writer);
	if (!before)
		put_device(&writer, table->port.node_guid);
	put_port(&writer, before, table);
	close(writer.root);
	return writer.error;
}
