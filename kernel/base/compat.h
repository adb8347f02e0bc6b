/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that differs between kernels. Kbuild finds out from their headers, and never by version. */
#ifndef STP_KERNEL_BASE_COMPAT_H
#define STP_KERNEL_BASE_COMPAT_H

#include <linux/hrtimer.h>
#include <rdma/uverbs_ioctl.h>

#if IS_ENABLED(CONFIG_HIGHMEM) || BITS_PER_LONG != 64
#error "rdma_stp needs a 64-bit kernel, where every page has an address"
#endif

#ifndef CONFIG_MMU_NOTIFIER
#error "rdma_stp needs MMU notifiers, which CONFIG_INFINIBAND_ON_DEMAND_PAGING brings"
#endif

#ifndef STP_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifdef STP_HAVE_SHMEM_VMA_FLAGS
#define STP_NO_SHMEM_FLAGS EMPTY_VMA_FLAGS
#else
#define STP_NO_SHMEM_FLAGS 0
#endif

#ifndef STP_HAVE_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

/* The type of create_cq's last parameter, and the driver's data in it. */
#ifdef STP_HAVE_CQ_BUNDLE
#define stp_cq_caller uverbs_attr_bundle
#define stp_udata_of(caller)                   \
	({                                     \
		typeof(caller) _c = (caller);  \
		_c ? &_c->driver_udata : NULL; \
	})
#else
#define stp_cq_caller	     ib_udata
#define stp_udata_of(caller) (caller)
#endif

#ifndef STP_HAVE_RESIZE_USER_CQ
#define resize_user_cq resize_cq
#endif

#ifdef STP_HAVE_UNSIGNED_CQ_SIZE
#define STP_CQ_SIZE unsigned int
#else
#define STP_CQ_SIZE int
#endif

/* A device that makes no DMA handles is never given one. */
#ifdef STP_HAVE_DMA_HANDLES
#define STP_DMA_HANDLE_PARAMETER struct ib_dmah *dmah,
#else
#define STP_DMA_HANDLE_PARAMETER
#endif

/* The device reports its port's state itself, which the core would otherwise do a second time. */
#ifdef STP_HAVE_PORT_EVENTS
static inline void stp_ignore_port_event(struct ib_device *ib, struct net_device *netdev,
					 unsigned long event)
{
}

#define STP_OWN_PORT_EVENTS .report_port_event = stp_ignore_port_event,
#else
#define STP_OWN_PORT_EVENTS
#endif

#endif
