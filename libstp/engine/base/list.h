/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Intrusive circular lists. A node that is on no list points at itself. */
#ifndef STP_ENGINE_BASE_LIST_H
#define STP_ENGINE_BASE_LIST_H

#include "base.h"

struct stp_list {
	struct stp_list *next, *prev;
};

static inline void stp_list_init(struct stp_list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool stp_list_empty(const struct stp_list *list)
{
	return list->next == list;
}

static inline bool stp_list_linked(const struct stp_list *node)
{
	return node->next != node;
}

static inline void stp_list_append(struct stp_list *list, struct stp_list *node)
{
	node->prev = list->prev;
	node->next = list;
	list->prev->next = node;
	list->prev = node;
}

/* Harmless on a node that is on no list. */
static inline void stp_list_remove(struct stp_list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	stp_list_init(node);
}

/* Whatever `to` held is forgotten, and `from` is left empty. */
static inline void stp_list_move_all(struct stp_list *to, struct stp_list *from)
{
	stp_list_append(from, to);
	stp_list_remove(from);
}

#define stp_list_first(list, type, member) \
	(stp_list_empty(list) ? NULL : stp_container_of((list)->next, type, member))

#define stp_list_for_each(item, list, member)                                      \
	for ((item) = stp_container_of((list)->next, __typeof__(*(item)), member); \
	     &(item)->member != (list);                                            \
	     (item) = stp_container_of((item)->member.next, __typeof__(*(item)), member))

/* The body may remove or free `item`, and no other. */
#define stp_list_for_each_safe(item, following, list, member)                                   \
	for ((item) = stp_container_of((list)->next, __typeof__(*(item)), member);              \
	     &(item)->member != (list) &&                                                       \
	     ((following) = stp_container_of((item)->member.next, __typeof__(*(item)), member), \
	     true);                                                                             \
	     (item) = (following))

#endif
