/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The commands of a device, as the provider sees them whichever host runs the engine. All may be
 * called from any thread, and fail with a negative errno. Descriptors travel in rings: see abi.h.
 */
#ifndef STP_DEVICE_H
#define STP_DEVICE_H

#include "libstp/engine/abi/direct.h"
#include "libstp/os/bias.h"

/* Names an object of the device. */
typedef uintptr_t stp_handle;

struct stp_device_info {
	u64 node_guid;
	u32 active_mtu; /* bytes */
	u32 num_gids;
	u32 bad_pkeys;
	u32 bad_qkeys;
	bool port_is_active;
	bool strict;
	bool pages_on_demand;
};

/* In the requests below, `element` is what the object's events will carry. */
struct stp_cq_request {
	u32 entries;
	u32 flags;
	int channel; /* or -1 */
	u64 element;
};

struct stp_srq_request {
	stp_handle pd;
	u32 depth;
	u32 max_sge;
	u64 element;
};

struct stp_qp_request {
	stp_handle pd, send_cq, recv_cq;
	stp_handle srq; /* or zero */
	struct stp_qp_caps caps;
	u32 type;
	bool signal_all;
	u64 element; /* also the tag of its completions */
};

struct stp_created {
	stp_handle handle;
	struct stp_ring_map ring;	  /* of a CQ or SRQ, or a QP's for sends */
	struct stp_ring_map receive_ring; /* of a QP with no SRQ */
	u32 qpn;
};

/* How many events the program has read for an object, and so must acknowledge. */
struct stp_event_counts {
	u32 completion;
	u32 async;
};

enum stp_advice {
	STP_ADVICE_READ,
	STP_ADVICE_WRITE,
	STP_ADVICE_NO_FAULT,
};

struct stp_device;

struct stp_device_ops {
	/* Also destroys whatever is left. The caller closes `async_fd`. */
	void (*close)(struct stp_device *device);
	int (*query)(struct stp_device *device, struct stp_device_info *info);
	int (*check_address)(struct stp_device *device, stp_handle pd,
			     const struct stp_address *address);
	u64 (*read_clock)(struct stp_device *device);

	int (*create_pd)(struct stp_device *device, struct stp_created *created);
	int (*create_cq)(struct stp_device *device, const struct stp_cq_request *request,
			 struct stp_created *created);
	int (*create_srq)(struct stp_device *device, const struct stp_srq_request *request,
			  struct stp_created *created);
	int (*create_qp)(struct stp_device *device, const struct stp_qp_request *request,
			 struct stp_created *created);
	/* For any of those four. Events that the program has not read are withdrawn. */
	int (*destroy)(struct stp_device *device, stp_handle object,
		       struct stp_event_counts *counts);

	/* With a key other than zero, changes that region. */
	int (*register_region)(struct stp_device *device, stp_handle pd,
			       const struct stp_region *region, u32 *key);
	int (*deregister_region)(struct stp_device *device, u32 key);
	/* Gives -EFAULT if the region has lost memory. Needed only once `unmappings` has grown. */
	int (*check_whole)(struct stp_device *device, u32 key);
	int (*prefetch)(struct stp_device *device, stp_handle pd, const struct stp_sge *sge,
			enum stp_advice advice);
	int (*create_window)(struct stp_device *device, stp_handle pd, u32 type, u32 *key);
	int (*destroy_window)(struct stp_device *device, u32 key);

	/* The CQ's consumer must stand still meanwhile. */
	int (*resize_cq)(struct stp_device *device, stp_handle cq, u32 entries,
			 struct stp_ring_map *ring);
	int (*arm_cq)(struct stp_device *device, stp_handle cq, bool solicited_only);
	int (*arm_srq)(struct stp_device *device, stp_handle srq, u32 limit);
	int (*query_srq)(struct stp_device *device, stp_handle srq, u32 *limit);
	int (*modify_qp)(struct stp_device *device, stp_handle qp, const struct stp_qp_attr *attr,
			 u32 mask);
	int (*query_qp)(struct stp_device *device, stp_handle qp, struct stp_qp_attr *attr);
	int (*attach)(struct stp_device *device, stp_handle qp, const struct stp_gid *group);
	int (*detach)(struct stp_device *device, stp_handle qp, const struct stp_gid *group);

	/* `object` is the command's target, or zero for the device. */
	int (*direct)(struct stp_device *device, enum stp_direct_command command, stp_handle object,
		      void *arguments);

	/* The QP has new descriptors. Fails only if the device has gone or is inherited. */
	int (*doorbell)(struct stp_device *device, stp_handle qp);
	/* The program has found a CQ empty, and lends its thread. */
	void (*poll)(struct stp_device *device);
	/* The program has read an event from `async_fd` or a completion channel. */
	void (*event_read)(struct stp_device *device, int fd);
};

struct stp_device {
	const struct stp_device_ops *ops;
	int async_fd;
	bool is_inherited; /* by the child of a fork, which lacks the engine's thread and links */
	u32 unmappings;	   /* grows when regions lose memory, as pinned ones never do */
	struct stp_bias runner; /* of the lock around an engine in this process, if there is one */
};

/* Opens a device whose engine runs in this process: `number` is 0 for stp0. */
int stp_user_device_open(int command_fd, u32 number, struct stp_device **device);

/* Opens the kernel's. Gives -ENOTTY if the descriptor is not one of uverbs. */
int stp_kernel_device_open(int command_fd, struct stp_device **device);

#endif
