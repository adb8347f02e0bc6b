// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/device.h"
#include "libstp/engine/transport/run.h"
#include "net/local.h"
#include "net/receiver.h"

#define SLICE		(2 * STP_MSEC)
#define ROUNDS_PER_PASS 4
#define BURST_BACKLOG	4
#define SHORT_MESSAGE	SZ_8K
#define BLOCKED_WAIT	(200 * STP_USEC)
#define MAX_LINGERINGS	8

enum {
	BUSY,
	PENDING,
	WANTED, /* by a command */
};

static struct workqueue_struct *workers;

int stp_runners_start(void)
{
	workers = alloc_workqueue("stp", WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	return workers ? 0 : -ENOMEM;
}

void stp_runners_stop(void)
{
	destroy_workqueue(workers);
}

void stp_host_async_event(struct stp_engine *engine, enum stp_event event, u64 owner)
{
	struct stp_reporter *reporter = (struct stp_reporter *)(uintptr_t)owner;

	if (list_empty(&reporter->node)) {
		list_add_tail(&reporter->node, &stp_dev_of(engine)->runner.reporters);
		reporter->count = 0;
	}
	if (!memchr(reporter->events, event, reporter->count) &&
	    !WARN_ON_ONCE(reporter->count == ARRAY_SIZE(reporter->events)))
		reporter->events[reporter->count++] = event;
}

void stp_host_completion_event(struct stp_engine *engine, u64 owner)
{
	stp_host_async_event(engine, STP_EVENT_COMPLETION, owner);
}

static void report_events(struct stp_runner *runner)
{
	struct stp_reporter *reporter, *next;

	list_for_each_entry_safe(reporter, next, &runner->reporters, node) {
		list_del_init(&reporter->node);
		for (u32 i = 0; i < reporter->count; i++)
			reporter->report(reporter, reporter->events[i]);
	}
}

void stp_doorbell_ring(struct stp_dev *dev, struct stp_doorbell *doorbell)
{
	/* Orders the descriptors before the mark, even if it is already there. */
	smp_mb__before_atomic();
	if (!test_and_set_bit(0, &doorbell->rung))
		llist_add(&doorbell->node, &dev->runner.doorbells);
}

static void answer_doorbells(struct stp_runner *runner)
{
	struct stp_doorbell *doorbell, *next;
	struct llist_node *list;

	if (llist_empty(&runner->doorbells))
		return;
	list = llist_reverse_order(llist_del_all(&runner->doorbells));
	llist_for_each_entry_safe(doorbell, next, list, node) {
		stp_qp_schedule(doorbell->qp);
		/* Either the QP's next run sees a descriptor, or its poster rings again. */
		xchg(&doorbell->rung, 0);
	}
}

/* Returns whether there is more to do at once. */
static bool pass(struct stp_dev *dev)
{
	struct stp_engine *engine = dev->engine;
	bool more;

	answer_doorbells(&dev->runner);
	more = stp_receiver_poll(dev);
	stp_engine_run_timers(engine);
	for (u32 round = 0; round < ROUNDS_PER_PASS && stp_engine_transmit(engine); round++)
		;
	more |= stp_local_deliver(dev);
	report_events(&dev->runner);
	return more || stp_engine_is_ready(engine);
}

static void set_timer(struct stp_dev *dev)
{
	struct stp_runner *runner = &dev->runner;
	u64 deadline = stp_engine_deadline(dev->engine), now = dev->engine->now;

	if (stp_engine_is_blocked(dev->engine))
		deadline = stp_min(deadline, now + BLOCKED_WAIT);
	if (runner->timer_deadline <= now)
		runner->timer_deadline = STP_NEVER;
	if (deadline < runner->timer_deadline) {
		runner->timer_deadline = deadline;
		hrtimer_start(&runner->timer, ns_to_ktime(deadline), HRTIMER_MODE_ABS);
	}
}

static bool has_backlog(void)
{
	return local_softirq_pending() & BIT(NET_RX_SOFTIRQ);
}

/*
 * Called with softirqs off. In a long transfer they run between the passes, and we keep the engine
 * for what they bring: left to them alone, the transfer would fall to ksoftirqd. After a short
 * message the engine is let go first, for whichever processor the answer comes to.
 */
static bool run_slice(struct stp_dev *dev)
{
	unsigned long *state = &dev->runner.state;
	u64 now = ktime_get_ns(), end = now + SLICE;

	for (;;) {
		bool more;

		test_and_clear_bit(PENDING, state);
		stp_engine_set_time(dev->engine, now);
		dev->runner.bytes_sent = 0;
		dev->runner.frames_sent = 0;
		more = pass(dev) || stp_runner_has_sent_enough(&dev->runner);
		dev->runner.must_keep_order |= dev->runner.bytes_sent > SHORT_MESSAGE ||
					       stp_runner_has_sent_enough(&dev->runner);
		if (more || dev->runner.bytes_sent > SHORT_MESSAGE ||
		    stp_peers_expect_more(dev->peers)) {
			local_bh_enable();
			local_bh_disable();
		}
		if (!more && !test_bit(PENDING, state))
			break;
		now = ktime_get_ns();
		if (now > end || test_bit(WANTED, state) ||
		    (stp_runner_has_sent_enough(&dev->runner) && has_backlog())) {
			set_bit(PENDING, state);
			break;
		}
	}
	set_timer(dev);
	return now <= end;
}

static void release(struct stp_runner *runner)
{
	clear_bit_unlock(BUSY, &runner->state);
	/* Either we see what was marked meanwhile, or whoever marked it finds the engine free. */
	smp_mb__after_atomic();
	if (test_bit(WANTED, &runner->state))
		wake_up(&runner->turn);
}

static bool is_due(const struct stp_runner *runner)
{
	return (READ_ONCE(runner->state) & (BIT(PENDING) | BIT(WANTED))) == BIT(PENDING);
}

/*
 * A veth leaves our packets in this processor's backlog. The next runner's could overtake them from
 * another, so we keep the engine until the softirq that empties it has run.
 */
static bool linger(struct stp_runner *runner)
{
	if (runner->must_keep_order && has_backlog() && runner->lingerings++ < MAX_LINGERINGS) {
		tasklet_schedule(&runner->lingerer);
		return true;
	}
	runner->must_keep_order = false;
	runner->lingerings = 0;
	return false;
}

/* Returns whether the caller may run the engine again. */
static bool end_slice(struct stp_runner *runner)
{
	bool in_time = runner->was_in_time;

	if (linger(runner))
		return false;
	release(runner);
	if (!in_time)
		queue_work(workers, &runner->work);
	return in_time;
}

static void run_if_due(struct stp_dev *dev)
{
	struct stp_runner *runner = &dev->runner;

	local_bh_disable();
	while (is_due(runner) && !test_and_set_bit_lock(BUSY, &runner->state)) {
		runner->was_in_time = run_slice(dev);
		if (!end_slice(runner))
			break;
	}
	local_bh_enable();
}

static void mark_pending(struct stp_runner *runner)
{
	/* Pairs with the barriers of run_slice() and release(). */
	smp_mb__before_atomic();
	set_bit(PENDING, &runner->state);
	smp_mb__after_atomic(); /* as above */
}

/* The worker sends in batches whatever is posted meanwhile. */
void stp_runner_run(struct stp_dev *dev, u32 backlog)
{
	struct stp_runner *runner = &dev->runner;
	u64 began, ended;

	WRITE_ONCE(runner->awaits_answer, backlog < BURST_BACKLOG);
	mark_pending(runner);
	if (backlog < BURST_BACKLOG) {
		run_if_due(dev);
		return;
	}
	if (test_bit(BUSY, &runner->state) || work_pending(&runner->work))
		return;
	began = ktime_get_ns();
	if (began < READ_ONCE(runner->burst_until)) {
		queue_work(workers, &runner->work);
		return;
	}
	WRITE_ONCE(runner->awaits_answer, true);
	run_if_due(dev);
	ended = ktime_get_ns();
	WRITE_ONCE(runner->burst_until, ended + (ended - began) / 4);
}

void stp_runner_kick(struct stp_dev *dev)
{
	struct stp_runner *runner = &dev->runner;
	/* A process would otherwise leave the tasklet to ksoftirqd. */
	bool run_at_once = !in_interrupt() && !irqs_disabled();

	mark_pending(runner);
	if (test_bit(BUSY, &runner->state))
		return;
	if (run_at_once)
		local_bh_disable();
	tasklet_schedule(&runner->tasklet);
	if (run_at_once)
		local_bh_enable();
}

/* A likely answer is taken at once. Other packets gather until their softirq has ended. */
void stp_runner_note_packet(struct stp_dev *dev)
{
	if (!READ_ONCE(dev->runner.awaits_answer)) {
		stp_runner_kick(dev);
		return;
	}
	WRITE_ONCE(dev->runner.awaits_answer, false);
	mark_pending(&dev->runner);
	run_if_due(dev);
}

static void run_tasklet(struct tasklet_struct *tasklet)
{
	run_if_due(container_of(tasklet, struct stp_dev, runner.tasklet));
}

static void run_lingerer(struct tasklet_struct *tasklet)
{
	struct stp_dev *dev = container_of(tasklet, struct stp_dev, runner.lingerer);

	if (end_slice(&dev->runner))
		run_if_due(dev);
}

static void run_work(struct work_struct *work)
{
	run_if_due(container_of(work, struct stp_dev, runner.work));
}

static enum hrtimer_restart expire(struct hrtimer *timer)
{
	stp_runner_kick(container_of(timer, struct stp_dev, runner.timer));
	return HRTIMER_NORESTART;
}

void stp_dev_enter(struct stp_dev *dev)
{
	struct stp_runner *runner = &dev->runner;

	mutex_lock(&runner->commands);
	set_bit(WANTED, &runner->state);
	wait_event(runner->turn, !test_and_set_bit_lock(BUSY, &runner->state));
	runner->frames_sent = 0;
	stp_engine_set_time(dev->engine, ktime_get_ns());
	answer_doorbells(runner);
}

void stp_dev_take_arrivals(struct stp_dev *dev)
{
	local_bh_disable();
	stp_receiver_drain(dev);
	stp_local_deliver(dev);
	local_bh_enable();
}

/* Traffic gets a turn between any two commands. */
void stp_dev_leave(struct stp_dev *dev)
{
	struct stp_runner *runner = &dev->runner;

	clear_bit(WANTED, &runner->state);
	release(runner);
	stp_runner_kick(dev);
	mutex_unlock(&runner->commands);
}

int stp_command_begin(struct stp_dev *dev, struct stp_supply *supply)
{
	int error = stp_supply_fetch(supply);

	if (error)
		return error;
	stp_dev_enter(dev);
	stp_supply_open(supply);
	return 0;
}

void stp_command_end(struct stp_dev *dev, struct stp_supply *supply)
{
	stp_supply_close(supply);
	stp_dev_leave(dev);
}

void stp_runner_init(struct stp_dev *dev)
{
	struct stp_runner *runner = &dev->runner;

	init_llist_head(&runner->doorbells);
	tasklet_setup(&runner->tasklet, run_tasklet);
	tasklet_setup(&runner->lingerer, run_lingerer);
	INIT_WORK(&runner->work, run_work);
	hrtimer_setup(&runner->timer, expire, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	runner->timer_deadline = STP_NEVER;
	mutex_init(&runner->commands);
	init_waitqueue_head(&runner->turn);
	INIT_LIST_HEAD(&runner->reporters);
}

void stp_runner_halt(struct stp_dev *dev)
{
	struct stp_runner *runner = &dev->runner;

	set_bit(WANTED, &runner->state);
	wait_event(runner->turn, !test_and_set_bit_lock(BUSY, &runner->state));
}

void stp_runner_free(struct stp_dev *dev)
{
	struct stp_runner *runner = &dev->runner;

	hrtimer_cancel(&runner->timer);
	tasklet_kill(&runner->tasklet);
	tasklet_kill(&runner->lingerer);
	cancel_work_sync(&runner->work);
}
