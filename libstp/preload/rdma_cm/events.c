// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "events.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

#include "ids.h"
#include "libstp/os/file_limit.h"

static u32 *news_of(const struct session *session, const struct channel *channel)
{
	return &session->memory->cells[channel_handle(session, channel)].news;
}

/* Returns what it held before. */
static u32 change_news(u32 *news, u32 from, u32 to)
{
	__atomic_compare_exchange_n(news, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	return from;
}

static struct event *enqueue(struct session *session, struct id *id, u32 type)
{
	struct item *item = item_take(session->tables);

	if (!item)
		return NULL;
	item->event.id = id;
	item->event.type = type;
	stp_list_append(&id->events, &item->event.in_id);
	stp_list_append(&id->channel->events, &item->event.link);
	return &item->event;
}

void event_free(struct session *session, struct event *event)
{
	stp_list_remove(&event->link);
	stp_list_remove(&event->in_id);
	item_free(session->tables, ITEM_OF(event, event));
}

/* A request that nobody can be shown is left to time out. */
static struct event *enqueue_request(struct session *session, struct handle_entry *entry)
{
	struct stp_cm_cell *cell = cell_of(session, entry);
	struct stp_cm_record record;
	struct handle_entry *listener;
	struct event *event;

	stp_cm_record_read(cell, &record);
	listener = &session->tables->entries[record.listener];
	event = listener->kind == ENTRY_ID
			? enqueue(session, &listener->id, STP_UCM_CONNECT_REQUEST)
			: NULL;
	if (!event) {
		__atomic_fetch_or(&cell->guard, STP_CM_DESTROYED, __ATOMIC_SEQ_CST);
		return NULL;
	}
	memset(entry, 0, sizeof(*entry));
	event->newcomer = id_start(entry, listener->id.channel);
	event->newcomer->has_route = true;
	event->newcomer->is_connecting = true;
	event->newcomer->events_collected = 1;
	cell->options = (struct stp_cm_options){ record.port_space, .qp_type = record.qp_type };
	return event;
}

static void receive(struct session *session, u32 handle, const struct stp_cm_event_slot *slot)
{
	struct handle_entry *entry = &session->tables->entries[handle];
	struct event *event = NULL;

	if (slot->type == STP_UCM_CONNECT_REQUEST) {
		event = enqueue_request(session, entry);
	} else if (entry->kind == ENTRY_ID) {
		entry->id.events_collected++;
		event = enqueue(session, &entry->id, slot->type);
	}
	if (event) {
		event->status = slot->status;
		event->has_param = slot->has_param;
	}
}

static struct stp_cm_event_slot *slot_at(const struct session *session, u32 news)
{
	return &session->memory->cells[news / STP_CM_EVENT_SLOTS].events[news % STP_CM_EVENT_SLOTS];
}

void events_collect(struct session *session, struct channel *channel)
{
	u32 *news = news_of(session, channel), newest, oldest = STP_CM_IDLE;

	if (stp_load_acquire(news) <= STP_CM_SIGNALLED)
		return;
	newest = __atomic_exchange_n(news, STP_CM_SIGNALLED, __ATOMIC_SEQ_CST);
	while (newest > STP_CM_SIGNALLED) {
		struct stp_cm_event_slot *slot = slot_at(session, newest);
		u32 older = slot->next;

		slot->next = oldest;
		oldest = newest;
		newest = older;
	}
	for (; oldest != STP_CM_IDLE; oldest = slot_at(session, oldest)->next)
		receive(session, oldest / STP_CM_EVENT_SLOTS, slot_at(session, oldest));
}

static void put_byte(const struct file *file)
{
	(void)!write(file->writer, "", 1);
}

/* read() could block, since the reading end's flags are the program's. gVisor has nothing else. */
static bool take_bytes(int reader)
{
	char bytes[256];
	ssize_t taken =
		vmsplice(reader, &(struct iovec){ bytes, sizeof(bytes) }, 1, SPLICE_F_NONBLOCK);

	if (taken < 0 && errno == ENOSYS &&
	    poll(&(struct pollfd){ .fd = reader, .events = POLLIN }, 1, 0) > 0)
		taken = read(reader, bytes, sizeof(bytes));
	return taken > 0;
}

void events_signal(struct session *session, const struct file *file)
{
	if (change_news(news_of(session, file->channel), STP_CM_IDLE, STP_CM_SIGNALLED) ==
	    STP_CM_IDLE)
		put_byte(file);
}

struct event *event_post(struct session *session, const struct file *file, struct id *id, u32 type)
{
	struct event *event;

	events_collect(session, file->channel);
	event = enqueue(session, id, type);
	if (event)
		events_signal(session, file);
	return event;
}

void events_settle(struct session *session, const struct file *file, int reader)
{
	struct channel *channel = file->channel;

	if (channel->has_spare_bytes)
		take_bytes(reader);
	if (!stp_list_empty(&channel->events) ||
	    change_news(news_of(session, channel), STP_CM_SIGNALLED, STP_CM_IDLE) >
		    STP_CM_SIGNALLED)
		put_byte(file);
}

/* If the byte is neither in the pipe nor still to come from stpd, another thread will settle it. */
void events_withdrawn(struct session *session, const struct file *file, int reader)
{
	if (!stp_list_empty(&file->channel->events))
		return;
	if (take_bytes(reader) || (!session_catch_up(session) && take_bytes(reader)))
		events_settle(session, file, reader);
}

static void recover_cell(struct session *session, u32 handle)
{
	struct handle_entry *entry = &session->tables->entries[handle];
	struct stp_cm_cell *cell = cell_of(session, entry);
	struct stp_cm_record record;

	if (!cell->version || cell->guard & STP_CM_DESTROYED)
		return;
	stp_cm_record_read(cell, &record);
	for (u32 number = entry->kind == ENTRY_ID ? entry->id.events_collected : 0;
	     number < record.num_events; number++)
		receive(session, handle, &cell->events[number % STP_CM_EVENT_SLOTS]);
}

static void recount(struct session *session, struct handle_entry *entry)
{
	struct stp_cm_cell *cell = cell_of(session, entry);
	const struct event *event;

	if (entry->kind == ENTRY_CHANNEL && !stp_list_empty(&entry->channel.events))
		cell->news = STP_CM_SIGNALLED;
	if (entry->kind != ENTRY_ID)
		return;
	cell->waiting = 0;
	stp_list_for_each(event, &entry->id.events, in_id)
		cell->waiting += event->type == STP_UCM_CONNECT_REQUEST;
}

void events_recover(struct session *session)
{
	struct handle_entry *entries = session->tables->entries;
	u32 count = stp_cm_memory_cells(session->memory_fd);

	for (u32 handle = 1; handle < count; handle++) {
		if (entries[handle].kind == ENTRY_CHANNEL)
			events_collect(session, &entries[handle].channel);
	}
	for (u32 handle = 1; handle < count; handle++)
		recover_cell(session, handle);
	for (u32 handle = 1; handle < count; handle++)
		recount(session, &entries[handle]);
}

/* The channel may have been closed a moment ago. */
void events_signal_again(struct session *session, const struct file *file)
{
	struct stp_muted_signals muted;

	if (stp_load_acquire(news_of(session, file->channel)) == STP_CM_IDLE ||
	    file->channel->inode != file->inode)
		return;
	file->channel->has_spare_bytes = true;
	stp_write_signals_mute(&muted);
	stp_write_signals_unmute(&muted, write(file->writer, "", 1) < 0 ? errno : 0);
}
