/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The slice of libibverbs' private provider ABI that we need. Its headers are not packaged and
 * its layouts change between releases, so rdma_core.c measures them in the running library.
 */
#ifndef STP_PROVIDER_RDMA_CORE_H
#define STP_PROVIDER_RDMA_CORE_H

#include <infiniband/verbs.h>
#include <stdbool.h>

/* libibverbs keeps private fields behind these public structs. They must start as zero. */
#define STP_MR_PRIVATE_BYTES 32
#define STP_QP_PRIVATE_BYTES 128

typedef void (*stp_verb_function)(void);

/*
 * A verb's slot in the table that libibverbs takes is found through the public field that it
 * copies the slot to. A few have no such field, and are found from a neighbour's.
 */
struct stp_verb {
	ptrdiff_t mirror; /* from the start of struct ibv_context */
	int distance;	  /* in slots */
	stp_verb_function function;
	const char *symbol; /* unless NULL, only a library that exports this has the slot */
};

#define STP_BASE_MIRROR(field) ((ptrdiff_t)offsetof(struct ibv_context, ops.field))
#define STP_EXTENDED_MIRROR(field)                          \
	((ptrdiff_t)offsetof(struct verbs_context, field) - \
	 (ptrdiff_t)offsetof(struct verbs_context, context))

struct stp_driver {
	const struct stp_verb *verbs;
	size_t num_verbs;
	size_t context_size; /* of the struct that begins with struct ibv_context */
	/* Returns 0 or a positive errno. */
	int (*open)(struct ibv_context *context);
};

void stp_driver_register(const struct stp_driver *driver);

bool stp_driver_owns(const struct ibv_device *device);

/* Also closes the context's command and event descriptors. */
void stp_driver_free_context(struct ibv_context *context);

/* ibv_wr_flush() came with rdma-core 45, so the running library may have it though ours has not. */
#define STP_QP_EX_WITH_FLUSH (1 << 11)
bool stp_driver_has_flush(void);
void stp_driver_set_flush(struct ibv_qp_ex *qp, stp_verb_function builder);

/* Makes ibv_qp_to_qp_ex() accept the QP. Returns false if this libibverbs cannot. */
bool stp_driver_mark_extended(struct ibv_qp *qp);

#endif
