/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One runner at a time has the engine. Whoever brings it work (a packet, a doorbell, the timer)
 * marks it pending, and runs it only if nobody else is. A run that uses up its slice of time
 * leaves the rest to a worker. Commands wait their turn, and never sleep while they have it.
 */
#ifndef STP_KERNEL_BASE_RUNNER_H
#define STP_KERNEL_BASE_RUNNER_H

#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/llist.h>
#include <linux/workqueue.h>

#include "libstp/engine/abi/abi.h"
#include "supply.h"

struct stp_dev;
struct stp_qp;

struct stp_runner {
	unsigned long state;
	u64 burst_until;    /* a doorbell before then has followed hard on the last */
	bool awaits_answer; /* a process has posted since the latest packet came */
	struct llist_head doorbells;
	struct tasklet_struct tasklet, lingerer;
	struct work_struct work;
	struct hrtimer timer;
	struct mutex commands; /* among those who wait for a turn */
	wait_queue_head_t turn;

	/* The rest is for the present runner. */
	struct list_head reporters;
	u64 timer_deadline;
	u32 bytes_sent;	 /* over UDP, in this pass */
	u32 frames_sent; /* the same, as the interface will count them */
	bool must_keep_order;
	bool was_in_time;
	u8 lingerings;
};

struct stp_doorbell {
	struct llist_node node;
	unsigned long rung;
	struct stp_qp *qp;
};

/* Beside the values of enum stp_event. */
#define STP_EVENT_COMPLETION 0xff

/*
 * What the engine knows as an object's owner. Its events are reported after a pass, in softirq
 * context, and never from within a kernel client's own call.
 */
struct stp_reporter {
	struct list_head node;
	void (*report)(struct stp_reporter *reporter, u8 event);
	u8 count;
	u8 events[7]; /* more kinds than any object has */
};

static inline u64 stp_reporter_init(struct stp_reporter *reporter,
				    void (*report)(struct stp_reporter *reporter, u8 event))
{
	INIT_LIST_HEAD(&reporter->node);
	reporter->report = report;
	return (uintptr_t)reporter;
}

/* Under the runner. */
static inline void stp_reporter_withdraw(struct stp_reporter *reporter)
{
	list_del_init(&reporter->node);
}

/* A veth has no queue to push back, and its ring holds 256 frames until softirqs can run. */
static inline bool stp_runner_has_sent_enough(const struct stp_runner *runner)
{
	return runner->frames_sent >= 128;
}

int stp_runners_start(void);
void stp_runners_stop(void);

void stp_runner_init(struct stp_dev *dev);

/* The engine never runs again. */
void stp_runner_halt(struct stp_dev *dev);

/* Once it has halted, and no packet can come. */
void stp_runner_free(struct stp_dev *dev);

/* From any context: the engine will run soon, in a softirq. */
void stp_runner_kick(struct stp_dev *dev);

/*
 * From a process that holds no lock, and waits for `backlog` requests. It runs the engine on the
 * spot if that is free, unless it has more to post than it can send that way.
 */
void stp_runner_run(struct stp_dev *dev, u32 backlog);

/* From the softirq that has queued a packet. */
void stp_runner_note_packet(struct stp_dev *dev);

/* Marks a QP for the next pass. One of the two above must follow. */
void stp_doorbell_ring(struct stp_dev *dev, struct stp_doorbell *doorbell);

/* Waits to become the runner, for a command. No doorbell rung before it is still queued. */
void stp_dev_enter(struct stp_dev *dev);
void stp_dev_leave(struct stp_dev *dev);

/* For a command that ends a QP's work, whose acknowledgements may have come while it waited. */
void stp_dev_take_arrivals(struct stp_dev *dev);

/* As stp_dev_enter(), with a supply. After success, stp_command_end() leaves. */
int stp_command_begin(struct stp_dev *dev, struct stp_supply *supply);
void stp_command_end(struct stp_dev *dev, struct stp_supply *supply);

/* Gives the value of `call`, made as the runner. It may be made again after it gives -ENOMEM. */
#define STP_SUPPLIED_COMMAND(dev, supply, call)                     \
	({                                                          \
		struct stp_supply *_supply = (supply);              \
		struct stp_dev *_dev = (dev);                       \
		int _result;                                        \
                                                                    \
		do {                                                \
			_result = stp_command_begin(_dev, _supply); \
			if (!_result) {                             \
				_result = (call);                   \
				stp_command_end(_dev, _supply);     \
			}                                           \
		} while (stp_supply_settle(_supply, _result));      \
		_result;                                            \
	})

#define STP_COMMAND(dev, call)                            \
	({                                                \
		struct stp_supply _empty = {};            \
                                                          \
		STP_SUPPLIED_COMMAND(dev, &_empty, call); \
	})

#endif
