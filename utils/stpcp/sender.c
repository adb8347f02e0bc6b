// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "display.h"
#include "session.h"
#include "source.h"
#include "stpcp.h"

/* A shorter hole is sent as zeros, which is quicker than another transfer. */
#define LEAST_HOLE (256 * 1024L)

static off_t next_data(int fd, off_t from, off_t size)
{
	off_t found = lseek(fd, from, SEEK_DATA);

	if (found < 0)
		return errno == ENXIO ? size : from;
	return found < size ? found : size;
}

static off_t end_of_data(int fd, off_t from, off_t size)
{
	for (;;) {
		off_t hole = lseek(fd, from, SEEK_HOLE);

		if (hole <= from || hole >= size)
			return size;
		from = next_data(fd, hole, size);
		if (from == size || from - hole >= LEAST_HOLE)
			return hole;
	}
}

static bool send_data(struct session *session, int fd, off_t size, struct bar *bar)
{
	for (off_t end = 0, start; (start = next_data(fd, end, size)) < size;) {
		end = end_of_data(fd, start, size);
		if (!session_send_extent(
			    session, &(struct extent){ fd, start, end - start, bar_update, bar }))
			return false;
	}
	return true;
}

/* Returns NULL, or what is wrong. */
static const char *copy(struct session *session, const struct source *source, struct message offer,
			struct bar *bar)
{
	if (!session_ask(session, offer) ||
	    !send_data(session, source->contents, source->length, bar))
		return session->problem;
	if (!source_is_unchanged(source))
		return "it changed while it was being sent";
	return session_ask(session, (struct message){ .type = MESSAGE_COMMIT }) ? NULL
										: session->problem;
}

static const char *send_source(struct session *session, const struct settings *settings,
			       const struct source *source, const char *name)
{
	struct message offer = { .type = MESSAGE_OFFER };
	const char *problem;
	struct bar bar;

	if (!memccpy(offer.text, name, '\0', sizeof(offer.text)))
		return strerror(ENAMETOOLONG);
	offer.flags = settings->replace ? MESSAGE_REPLACE : 0;
	offer.mode = source->status.st_mode & ACCESSPERMS;
	offer.length = source->length;
	bar = bar_start(name, source->length, !settings->quiet);
	problem = copy(session, source, offer, &bar);
	bar_end(&bar, !problem);
	return problem;
}

static bool send_file(struct session *session, const struct settings *settings, const char *path)
{
	struct source source;
	const char *problem = source_open(&source, path);

	if (!problem)
		problem = send_source(session, settings, &source, basename(path));
	if (problem)
		display_problem(path, problem);
	source_close(&source);
	return !problem;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void leave_path(void *path)
{
	(void)path;
}

/* Patterns that overlap name a file twice, which is no reason to fail. */
static bool is_repeated(void **seen, const char *path)
{
	bool found = tfind(path, seen, compare_paths);

	(void)tsearch(path, seen, compare_paths);
	return found;
}

bool send_files(const struct settings *settings, char *const *paths, int count)
{
	struct session session = {};
	bool is_connected = session_connect(&session, settings->address, token_given());
	bool all_sent = is_connected;
	void *seen = NULL;

	if (!is_connected)
		display_problem(settings->place, session.problem);
	for (int i = 0; is_connected && i < count; i++) {
		if (is_repeated(&seen, paths[i]))
			continue;
		if (session.is_broken)
			display_problem(paths[i], "not sent");
		if (session.is_broken || !send_file(&session, settings, paths[i]))
			all_sent = false;
	}
	tdestroy(seen, leave_path);
	session_close(&session);
	return all_sent;
}
