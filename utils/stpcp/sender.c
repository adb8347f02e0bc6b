// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "display.h"
#include "session.h"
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

static bool is_unchanged(int fd, const struct stat *before)
{
	struct stat now;

	return !fstat(fd, &now) && now.st_size == before->st_size &&
	       !memcmp(&now.st_mtim, &before->st_mtim, sizeof(now.st_mtim));
}

/* Returns NULL, or what is wrong. */
static const char *copy(struct session *session, int fd, const struct stat *file,
			struct message offer, struct bar *bar)
{
	if (!session_ask(session, offer) || !send_data(session, fd, file->st_size, bar))
		return session->problem;
	if (!is_unchanged(fd, file))
		return "it changed while it was being sent";
	return session_ask(session, (struct message){ .type = MESSAGE_COMMIT }) ? NULL
										: session->problem;
}

static const char *send_open_file(struct session *session, const struct settings *settings, int fd,
				  const char *name)
{
	struct message offer = { .type = MESSAGE_OFFER };
	const char *problem;
	struct stat file;
	struct bar bar;

	if (fstat(fd, &file))
		return strerror(errno);
	if (!S_ISREG(file.st_mode))
		return "it is not a regular file";
	if (!memccpy(offer.text, name, '\0', sizeof(offer.text)))
		return strerror(ENAMETOOLONG);
	offer.flags = settings->replace ? MESSAGE_REPLACE : 0;
	offer.mode = file.st_mode & ACCESSPERMS;
	offer.length = file.st_size;
	bar = bar_start(name, file.st_size, !settings->quiet);
	problem = copy(session, fd, &file, offer, &bar);
	bar_end(&bar, !problem);
	return problem;
}

static bool send_file(struct session *session, const struct settings *settings, const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	const char *problem =
		fd < 0 ? strerror(errno) : send_open_file(session, settings, fd, basename(path));

	if (problem)
		display_problem(path, problem);
	if (fd >= 0)
		close(fd);
	return !problem;
}

bool send_files(const struct settings *settings, char *const *paths, int count)
{
	struct session session = {};
	bool is_connected = session_connect(&session, settings->address), all_sent = is_connected;

	if (!is_connected)
		display_problem(settings->place, session.problem);
	for (int i = 0; is_connected && i < count; i++) {
		if (session.is_broken)
			display_problem(paths[i], "not sent");
		if (session.is_broken || !send_file(&session, settings, paths[i]))
			all_sent = false;
	}
	session_close(&session);
	return all_sent;
}
