// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "debug.h"

#include <linux/pid_namespace.h>
#include <linux/rtnetlink.h>
#include <linux/vmalloc.h>

int stp_process_from_caller(u32 *process)
{
	if (!*process)
		return 0;
	rcu_read_lock();
	*process = pid_nr(find_vpid(*process));
	rcu_read_unlock();
	return *process ? 0 : -ESRCH;
}

/* A process that has ended has a number only in the first namespace. */
u32 stp_process_for_caller(u32 process)
{
	if (task_active_pid_ns(current) == &init_pid_ns)
		return process;
	rcu_read_lock();
	process = pid_vnr(find_pid_ns(process, &init_pid_ns));
	rcu_read_unlock();
	return process;
}

static int update_debug(struct stp_engine *engine, const struct stp_debug_update *update)
{
	stp_debug_config_update(&engine->inspection.config, update);
	if (update->changes & STP_CHANGE_QP_ERROR)
		stp_inspection_fail_qps(engine, &update->config.faulted);
	return stp_inspection_apply(engine);
}

int stp_dev_update_debug(struct stp_dev *dev, const struct stp_debug_update *update)
{
	u32 cpu = update->config.emit_cpu;
	int error;

	if (!stp_debug_update_is_valid(update) || cpu > nr_cpu_ids || (cpu && !cpu_online(cpu - 1)))
		return -EINVAL;
	error = STP_COMMAND(dev, update_debug(dev->engine, update));
	rtnl_lock();
	stp_dev_follow_link(dev);
	rtnl_unlock();
	return error;
}

void stp_dev_read_debug_config(struct stp_dev *dev, struct stp_debug_config *config)
{
	/* Anybody may ask, so this must not stop the engine. */
	*config = data_race(dev->engine->inspection.config);
}

void stp_dev_allow_taps(struct stp_dev *dev)
{
	WRITE_ONCE(dev->takes_taps, true);
}

static void detach(struct stp_engine *engine, const struct stp_tap *only)
{
	for (u32 i = 0; i < STP_MAX_TAPS; i++) {
		struct stp_tap *tap = engine->inspection.taps[i];

		if (!tap || (only && tap != only))
			continue;
		engine->inspection.taps[i] = NULL;
		WRITE_ONCE(container_of(tap, struct stp_ktap, base)->is_attached, false);
	}
	stp_inspection_apply(engine);
}

void stp_dev_end_taps(struct stp_dev *dev)
{
	stp_dev_enter(dev);
	WRITE_ONCE(dev->takes_taps, false);
	detach(dev->engine, NULL);
	stp_dev_leave(dev);
}

static int attach(struct stp_ktap *tap)
{
	struct stp_engine *engine = tap->dev->engine;

	if (!READ_ONCE(tap->dev->takes_taps))
		return -ENODEV;
	for (u32 i = 0; i < STP_MAX_TAPS; i++) {
		if (engine->inspection.taps[i])
			continue;
		engine->inspection.taps[i] = &tap->base;
		tap->is_attached = true;
		stp_inspection_apply(engine);
		return 0;
	}
	return -EBUSY;
}

struct stp_ktap *stp_tap_open(struct stp_dev *dev, const struct stp_tap_spec *spec)
{
	struct stp_ktap *tap = kzalloc(sizeof(*tap), GFP_KERNEL);
	int error;

	if (!tap)
		return ERR_PTR(-ENOMEM);
	get_device(&dev->ib.dev);
	tap->dev = dev;
	tap->reader = (struct stp_record_ring){ &tap->marks, vzalloc(STP_RECORD_RING_SIZE) };
	tap->base = (struct stp_tap){ *spec, tap->reader };
	error = tap->reader.bytes ? STP_COMMAND(dev, attach(tap)) : -ENOMEM;
	if (!error)
		return tap;
	stp_tap_close(tap);
	return ERR_PTR(error);
}

/* A device that can no longer be had has ended its taps. */
void stp_tap_close(struct stp_ktap *tap)
{
	struct stp_dev *dev = tap->dev;

	if (ib_device_try_get(&dev->ib)) {
		stp_dev_enter(dev);
		detach(dev->engine, &tap->base);
		stp_dev_leave(dev);
		ib_device_put(&dev->ib);
	}
	put_device(&dev->ib.dev);
	vfree(tap->reader.bytes);
	kfree(tap);
}

/* A kernel client's wr_id is an address in the kernel. */
static void disguise(struct stp_record *record)
{
	if (!record->process && record->kind == STP_RECORD_COMPLETION)
		record->completion.wr_id = 0;
	record->process = stp_process_for_caller(record->process);
}

const void *stp_tap_peek(struct stp_ktap *tap, u32 *length)
{
	u32 size;
	struct stp_record *record = (struct stp_record *)stp_record_peek(&tap->reader, &size);

	if (!record)
		return NULL;
	if (!tap->taken)
		disguise(record);
	*length = min(*length, size - tap->taken);
	return (u8 *)record + tap->taken;
}

void stp_tap_advance(struct stp_ktap *tap, u32 length)
{
	u32 size;

	tap->taken += length;
	if (stp_record_peek(&tap->reader, &size) && tap->taken == size) {
		stp_record_consume(&tap->reader, size);
		tap->taken = 0;
	}
}
