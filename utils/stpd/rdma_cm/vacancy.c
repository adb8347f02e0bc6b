// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "vacancy.h"

#define GRACE (500 * STP_MSEC)

static struct stp_list vacancies = { &vacancies, &vacancies };

void vacancy_init(struct vacancy *vacancy)
{
	stp_list_init(&vacancy->link);
}

void vacancy_open(struct vacancy *vacancy, u64 service_id)
{
	vacancy_close(vacancy);
	*vacancy = (struct vacancy){ .service_id = service_id };
	stp_list_append(&vacancies, &vacancy->link);
}

void vacancy_close(struct vacancy *vacancy)
{
	stp_list_remove(&vacancy->link);
}

bool vacancy_defers(u64 service_id, u64 now)
{
	struct vacancy *vacancy, *following;

	stp_list_for_each_safe(vacancy, following, &vacancies, link) {
		if (vacancy->service_id != service_id)
			continue;
		if (!vacancy->end)
			vacancy->end = now + GRACE;
		if (now < vacancy->end)
			return true;
		vacancy_close(vacancy);
	}
	return false;
}
