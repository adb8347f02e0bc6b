/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the engine offers beyond verbs joins it through these hooks, any of which may be NULL.
 * extensions/registry.c lists the extensions, and each keeps its state behind a pointer in the QP.
 */
#ifndef STP_ENGINE_VERBS_EXTENSION_H
#define STP_ENGINE_VERBS_EXTENSION_H

#include "qp.h"

/* Where in a QP's lists an extension may add stages. */
enum stp_stage_place {
	STP_RECEIVE_FIRST, /* before a packet is admitted */
	STP_RECEIVE_LAST,  /* for an RC QP's packets of the extension's own class */
	STP_TRANSMIT_FIRST,
	STP_TRANSMIT_OWN,    /* to add packets of its own, while the QP is connected */
	STP_TRANSMIT_FILTER, /* for every batch, just before it leaves */
};

struct stp_extension {
	/* The life of a QP. For `fail` and `reset`, no peer can reach its memory any more. */
	int (*create)(struct stp_qp *qp);
	void (*compose)(const struct stp_qp *qp, enum stp_stage_place place,
			struct stp_stage_list *list);
	void (*expire)(struct stp_qp *qp);
	void (*fail)(struct stp_qp *qp);
	void (*reset)(struct stp_qp *qp);
	void (*destroy)(struct stp_qp *qp);

	/* Only for completions that have an error or whose QP is inspected. */
	void (*complete)(struct stp_qp *qp, const struct stp_cqe *cqe);
	void (*overrun)(const struct stp_qp *qp, const struct stp_cq *cq);

	/* A request of the extension's own is the oldest. `is_sending` holds until it completes. */
	void (*start)(struct stp_qp *qp, struct stp_work *work);
	bool (*is_sending)(const struct stp_qp *qp);

	/* For a packet of its own class: its memory was not there; where its payload belongs. */
	void (*fault)(struct stp_qp *qp, const struct stp_packet *packet);
	bool (*find_target)(struct stp_qp *qp, const struct stp_packet *packet,
			    struct stp_target *target);

	/* Every earlier request has landed. Returns whether it has given the verdict. */
	bool (*take_flush)(struct stp_qp *qp, const struct stp_packet *packet,
			   enum stp_verdict *verdict);
};

/* Takes the payload of a QP's SENDs, in place of the buffer of the receive. */
struct stp_send_sink {
	/* At the last packet it changes `length` to what the receive then holds. */
	enum stp_verdict (*take)(struct stp_qp *qp, const struct stp_packet *packet, u32 offset,
				 u32 *length);
};

/* It ends with NULL. */
extern const struct stp_extension *const stp_extensions[];

#define stp_for_each_extension(extension, hook)                                       \
	for (const struct stp_extension *const *next_ = stp_extensions, *(extension); \
	     ((extension) = *next_); next_++)                                         \
		if ((extension)->hook)

#define STP_EXTENSIONS_CALL(hook, ...)                   \
	do {                                             \
		stp_for_each_extension(extension_, hook) \
			extension_->hook(__VA_ARGS__);   \
	} while (0)

/* Whether any says so. The rest are not asked. */
#define STP_EXTENSIONS_ASK(hook, ...)                                       \
	({                                                                  \
		bool answer_ = false;                                       \
                                                                            \
		stp_for_each_extension(extension_, hook)                    \
			answer_ = answer_ || extension_->hook(__VA_ARGS__); \
		answer_;                                                    \
	})

#endif
