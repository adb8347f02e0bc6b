// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "display.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "libstp/os/clock.h"

#define REDRAW_INTERVAL (100 * STP_MSEC)
#define BAR_CELLS	20
#define FIGURES_WIDTH	(BAR_CELLS + 33)

/* Copies what fits in `columns`, and returns the columns used. */
static int make_printable(char to[PATH_MAX], const char *text, int columns)
{
	int used = 0;

	for (const char *end = to + PATH_MAX - MB_LEN_MAX; *text && to < end;) {
		mbstate_t state = {};
		wchar_t character;
		size_t size = mbrtowc(&character, text, strlen(text), &state);
		int width = size <= MB_LEN_MAX ? wcwidth(character) : -1;

		if (used + abs(width) > columns)
			break;
		used += abs(width);
		to = width < 0 ? mempcpy(to, "?", 1) : mempcpy(to, text, size);
		text += size <= MB_LEN_MAX ? size : 1;
	}
	*to = '\0';
	return used;
}

static const char *in_units(double *bytes)
{
	static const char *const units[] = { "B  ", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	size_t unit = 0;

	for (; *bytes >= 1000 && unit + 1 < STP_ARRAY_SIZE(units); unit++)
		*bytes /= 1024;
	return units[unit];
}

static void draw(struct bar *bar, uint64_t position)
{
	double share = bar->size ? (double)position / (double)bar->size : 1;
	double amount = (double)position;
	double rate = amount * STP_SEC / (double)(stp_now() - bar->started_at + 1);
	const char *amount_unit = in_units(&amount), *rate_unit = in_units(&rate);
	char name[PATH_MAX], cells[BAR_CELLS + 1] = "";
	struct winsize terminal = {};
	int room, used;

	ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
	room = (int)stp_excess(terminal.ws_col ? terminal.ws_col : 80, FIGURES_WIDTH);
	used = make_printable(name, bar->name, room);
	memset(cells, '#', (size_t)(share * BAR_CELLS));
	(void)fprintf(stderr, "\r%s%*s [%-*s] %3d%% %5.1f %s %5.1f %s/s", name, room - used, "",
		      BAR_CELLS, cells, (int)(share * 100), amount, amount_unit, rate, rate_unit);
	bar->drawn_at = stp_now();
}

struct bar bar_start(const char *name, uint64_t size, bool is_wanted)
{
	return (struct bar){
		.name = name,
		.size = size,
		.started_at = stp_now(),
		.is_shown = is_wanted && isatty(STDERR_FILENO),
	};
}

void bar_update(void *context, uint64_t position)
{
	struct bar *bar = context;

	if (bar->is_shown && stp_now() - bar->drawn_at >= REDRAW_INTERVAL)
		draw(bar, position);
}

void bar_end(struct bar *bar, bool is_complete)
{
	if (bar->is_shown && is_complete)
		draw(bar, bar->size);
	if (bar->drawn_at)
		(void)fputc('\n', stderr);
}

void display_done(const char *verb, const char *name, uint64_t size)
{
	char printable[PATH_MAX];

	make_printable(printable, name, INT_MAX);
	printf("%s %s (%" PRIu64 " bytes)\n", verb, printable, size);
	(void)fflush(stdout);
}

void display_problem(const char *name, const char *problem)
{
	char printable[2][PATH_MAX];

	make_printable(printable[0], name, INT_MAX);
	make_printable(printable[1], problem, INT_MAX);
	(void)fprintf(stderr, "stpcp: %s: %s\n", printable[0], printable[1]);
}
