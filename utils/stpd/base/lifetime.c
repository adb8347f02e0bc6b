// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lifetime.h"

#include "loop.h"

#define LINGER STP_SEC

static unsigned int users, connections;
static struct timer linger;

static void leave_if_idle(void)
{
	if (!users && !connections && !stp_list_linked(&linger.node))
		loop_stop();
}

static void linger_expired(struct timer *timer)
{
	(void)timer;
	leave_if_idle();
}

void lifetime_start(void)
{
	timer_init(&linger, linger_expired);
	users = 1;
}

void lifetime_add_user(void)
{
	users++;
	timer_stop(&linger);
}

void lifetime_remove_user(void)
{
	if (!--users)
		timer_start(&linger, LINGER);
}

void lifetime_add_connection(void)
{
	connections++;
}

void lifetime_remove_connection(void)
{
	connections--;
	leave_if_idle();
}
