// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tables.h"

#include <sys/mman.h>

#include "session.h"

struct tables *tables_create(void)
{
	struct tables *tables = mmap(NULL, sizeof(*tables), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	pthread_mutexattr_t manner;

	if (tables == MAP_FAILED)
		return NULL;
	pthread_mutexattr_init(&manner);
	pthread_mutexattr_setpshared(&manner, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&manner, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&tables->lock, &manner);
	pthread_mutexattr_destroy(&manner);
	stp_list_init(&tables->free_entries);
	return tables;
}

/* stpd keeps a cell until it has read the ID's last command, and has told the peer. */
static struct handle_entry *reuse_oldest(struct session *session)
{
	struct tables *tables = session->tables;
	struct handle_entry *entry =
		stp_list_first(&tables->free_entries, struct handle_entry, in_free);

	if (!entry)
		return NULL;
	stp_list_remove(&entry->in_free);
	if (entry->last_command <= stp_load_acquire(&session->memory->consumed) &&
	    !stp_load_acquire(&cell_of(session, entry)->version))
		return entry;
	stp_list_append(&tables->free_entries, &entry->in_free);
	return NULL;
}

static struct handle_entry *take_unused(struct session *session)
{
	struct tables *tables = session->tables;
	u32 handle = tables->last_handle + 2;

	if (handle >= tables->num_cells)
		tables->num_cells = stp_cm_memory_grow(session->memory_fd, handle);
	if (handle >= tables->num_cells)
		return NULL;
	tables->last_handle = handle;
	return &tables->entries[handle];
}

struct handle_entry *entry_take(struct session *session)
{
	struct handle_entry *entry = reuse_oldest(session);

	if (!entry)
		entry = take_unused(session);
	if (!entry)
		return NULL;
	memset(entry, 0, sizeof(*entry));
	memset(cell_of(session, entry), 0, offsetof(struct stp_cm_cell, events));
	return entry;
}

void entry_free(struct tables *tables, struct handle_entry *entry)
{
	entry->kind = ENTRY_FREE;
	if (!stp_cm_is_request_handle(handle_of(tables, entry)))
		stp_list_append(&tables->free_entries, &entry->in_free);
}

struct item *item_take(struct tables *tables)
{
	struct item *item = tables->free_items;

	if (!item)
		return tables->num_items < MAX_ITEMS ? &tables->items[tables->num_items++] : NULL;
	tables->free_items = item->next_free;
	memset(item, 0, sizeof(*item));
	return item;
}

void item_free(struct tables *tables, struct item *item)
{
	item->is_group = false;
	item->next_free = tables->free_items;
	tables->free_items = item;
}
