// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "frames.h"
#include "libstp/os/fds.h"
#include "libstp/os/log.h"
#include "utils/stpctl/base/arguments.h"
#include "utils/stpctl/base/commands.h"

static const char usage[] =
	"Usage: stpctl capture [OPTION...] FILE\n"
	"Write the device's packets, those through shared memory too, to a pcap file that\n"
	"only you can read, until interrupted. A FILE of - is standard output.\n"
	"\n"
	"  --payload N      keep only N bytes of each payload (default all)\n" FEED_OPTIONS_HELP
		OPTIONS_HELP "\n"
	"Examples:\n"
	"  stpctl capture --seconds 10 --payload 64 run.pcap\n"
	"  stpctl capture - | wireshark -k -i -\n";

static void take_packet(struct feed *feed, const struct sighting *sighting)
{
	if (sighting->record->kind != STP_RECORD_COMPLETION)
		frames_write(feed->output, sighting);
}

/* For a pipe, a device, a link, or a file that could not be replaced. */
static int open_existing(const char *path)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return -errno;
	if (fstat(fd, &status))
		return stp_close_failed(fd);
	if (status.st_uid != geteuid() && !S_ISCHR(status.st_mode)) {
		close(fd);
		return -EPERM;
	}
	if (S_ISREG(status.st_mode) && (fchmod(fd, 0600) || ftruncate(fd, 0)))
		return stp_close_failed(fd);
	return fd;
}

/* A file that was there is replaced, since another user may own it or have it open. */
static FILE *create(const char *path)
{
	struct stat status;
	int fd;

	if (!lstat(path, &status) && S_ISREG(status.st_mode))
		(void)unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		fd = errno == EEXIST ? open_existing(path) : -errno;
	if (fd >= 0)
		return fdopen(fd, "w");
	errno = -fd;
	return NULL;
}

static const char *parse_options(int argc, char **argv, struct feed *feed)
{
	static const struct option options[] = {
		OPTIONS_OF_FEEDS{ "payload", required_argument, NULL, 'b' },
		OPTIONS_COMMON,
	};
	const char *path;
	int option;

	while ((option = options_next(argc, argv, options, "stpctl", usage)) >= 0) {
		if (!feed_take_option(option, feed))
			feed->spec.payload = strcmp(optarg, "0") ? argument_count(optarg) : 0;
	}
	path = argument_last(argc, argv);
	if (!path)
		options_refuse("stpctl", "name the file to write", NULL);
	if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
		options_refuse("stpctl", "a capture is not text, so it cannot go to a terminal",
			       NULL);
	return path;
}

int command_capture(int argc, char **argv)
{
	struct feed feed = { .spec.payload = UINT32_MAX,
			     .activity = "capturing",
			     .take = take_packet };
	const char *path = parse_options(argc, argv, &feed);
	int status;

	if (!feed.spec.selector.process && !feed.spec.selector.qpn)
		feed.spec.flags = STP_TAP_ONCE;
	feed.output = strcmp(path, "-") ? create(path) : stdout;
	if (!feed.output) {
		stp_complain("cannot create '%s': %m", path);
		return EXIT_FAILURE;
	}
	frames_begin(feed.output);
	status = feed_run(&feed);
	if (feed.output == stdout || !(ferror(feed.output) | fclose(feed.output)) || status)
		return status;
	stp_complain("cannot write '%s'", path);
	return EXIT_FAILURE;
}
