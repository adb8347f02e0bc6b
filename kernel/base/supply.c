// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supply.h"

#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "libstp/engine/verbs/host.h"

/* The engine's allocator is not told its engine. Each device has one of these at most. */
static LIST_HEAD(open_supplies);
static DEFINE_SPINLOCK(supplies_lock);

void stp_supply_plan(struct stp_supply *supply, size_t size, bool is_ring)
{
	if (supply->num_items == STP_SUPPLY_ITEMS)
		return;
	supply->items[supply->num_items++] = (struct stp_supply_item){ NULL, size, is_ring };
	supply->was_short = true;
}

static void *fetch(const struct stp_supply_item *item)
{
	const gfp_t flags = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN;

	return item->is_ring ? __vmalloc(PAGE_ALIGN(item->size), flags)
			     : kvmalloc(item->size, flags);
}

int stp_supply_fetch(struct stp_supply *supply)
{
	supply->was_short = false;
	for (u32 i = 0; i < supply->num_items; i++) {
		struct stp_supply_item *item = &supply->items[i];

		item->memory = item->memory ?: fetch(item);
		if (!item->memory)
			return -ENOMEM;
	}
	return 0;
}

void stp_supply_open(struct stp_supply *supply)
{
	supply->task = current;
	spin_lock(&supplies_lock);
	list_add(&supply->node, &open_supplies);
	spin_unlock(&supplies_lock);
}

void stp_supply_close(struct stp_supply *supply)
{
	spin_lock(&supplies_lock);
	list_del(&supply->node);
	spin_unlock(&supplies_lock);
}

bool stp_supply_settle(struct stp_supply *supply, int result)
{
	while (supply->num_freed)
		vfree(supply->freed[--supply->num_freed]);
	if (result == -ENOMEM && supply->was_short)
		return true;
	while (supply->num_items)
		kvfree(supply->items[--supply->num_items].memory);
	return false;
}

/* A pass of the engine always has softirqs off, and a command has only while it moves packets. */
static struct stp_supply *own_supply(void)
{
	struct stp_supply *supply, *found = NULL;

	if (softirq_count())
		return NULL;
	spin_lock(&supplies_lock);
	list_for_each_entry(supply, &open_supplies, node)
		if (supply->task == current)
			found = supply;
	spin_unlock(&supplies_lock);
	return found;
}

static void *take(size_t size, bool is_ring)
{
	struct stp_supply *supply = own_supply();
	void *memory = NULL;

	for (u32 i = 0; supply && !memory && i < supply->num_items; i++)
		if (supply->items[i].size == size && supply->items[i].is_ring == is_ring)
			swap(memory, supply->items[i].memory);
	if (!memory && !is_ring)
		memory = kzalloc(size, GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN);
	if (!memory && supply)
		stp_supply_plan(supply, size, is_ring);
	return memory;
}

void *stp_host_alloc(size_t size)
{
	return softirq_count() ? kzalloc(size, GFP_ATOMIC | __GFP_NOWARN) : take(size, false);
}

void *stp_host_alloc_ring(size_t size)
{
	return take(size, true);
}

void stp_host_free(void *memory)
{
	struct stp_supply *supply = is_vmalloc_addr(memory) ? own_supply() : NULL;

	if (supply && supply->num_freed < STP_SUPPLY_ITEMS)
		supply->freed[supply->num_freed++] = memory;
	else
		kvfree(memory);
}

void stp_host_free_ring(void *memory, size_t size)
{
	stp_host_free(memory);
}
