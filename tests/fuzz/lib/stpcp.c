// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "stpcp.h"

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* For serve(), which is all that lies between the session and the disk. */
#include "utils/stpcp/listener.c" // NOLINT(bugprone-suspicious-include)

#define LARGEST_FILE (1 << 20)

static struct input *sender;
static int outside, inside;
static bool owes_reply;

bool session_accept(struct session *session, struct rdma_cm_id *id, const struct greeting *welcome)
{
	(void)id;
	(void)welcome;
	session->problem = "the input has ended";
	return true;
}

void session_close(struct session *session)
{
	(void)session;
}

bool session_hear(struct session *session, struct message *message)
{
	static const char *const names[] = { "a", "b", ".", "..", "../a", "" };

	(void)session;
	require(!owes_reply);
	if (!sender->left)
		return false;
	*message = (struct message){ .mode = 0644 };
	message->type = MESSAGE_OFFER + input_below(sender, 3);
	message->flags = input_below(sender, 2);
	message->offset = input_size(sender, 16);
	message->length = input_size(sender, 16);
	snprintf(message->text, sizeof(message->text), "%s", INPUT_PICK(sender, names));
	input_spoil(sender, message, offsetof(struct message, text[NAME_MAX]));
	owes_reply = true;
	return true;
}

bool session_tell(struct session *session, struct message message)
{
	(void)session;
	require(owes_reply && !message.text[NAME_MAX]);
	owes_reply = false;
	return true;
}

/* The real one maps this stretch. */
bool session_receive_extent(struct session *session, const struct extent *extent)
{
	struct stat status;

	require(!fstat(extent->fd, &status));
	require(extent->length && extent->length <= (u64)status.st_size &&
		extent->offset <= status.st_size - extent->length);
	return session_tell(session, (struct message){ 0 }) && !input_below(sender, 2);
}

void display_done(const char *verb, const char *name, uint64_t size)
{
	struct stat status;

	(void)verb;
	require(!fstatat(inside, name, &status, AT_SYMLINK_NOFOLLOW));
	require((u64)status.st_size == size && !(status.st_mode & ~(S_IFREG | ACCESSPERMS)));
}

void display_problem(const char *name, const char *problem)
{
	require(strlen(name) <= NAME_MAX && *problem);
}

/* Returns how many there were. */
static u32 remove_files(int directory)
{
	DIR *listing = fdopendir(openat(directory, ".", O_RDONLY));
	const struct dirent *entry;
	u32 count = 0;

	require(listing);
	while ((entry = readdir(listing)))
		count += !unlinkat(directory, entry->d_name, 0);
	closedir(listing);
	return count;
}

/* A listener takes as much of the disk as it is offered. */
static void limit_files(rlim_t size)
{
	struct rlimit limit;

	require(!getrlimit(RLIMIT_FSIZE, &limit));
	limit.rlim_cur = stp_min(size, limit.rlim_max);
	require(!setrlimit(RLIMIT_FSIZE, &limit));
}

void stpcp_prepare(const char *scratch_folder)
{
	outside = open(scratch_folder, O_RDONLY);
	require(!mkdirat(outside, "incoming", 0700));
	inside = openat(outside, "incoming", O_RDONLY);
}

/* Only the very request that the sender made is granted, and only once. */
static void check_admission(struct input *input)
{
	struct admission listener, caller = { .token = "token" };
	struct greeting request, spoiled;
	struct rdma_cm_event event = { .param.conn.private_data = &spoiled };
	const struct rdma_cm_id id = {};
	bool is_intact;

	admission_open(&listener, caller.token);
	request = admission_request(&caller, &id);
	require(!admission_grant(&listener, &id, &request));
	require(!admission_take_challenge(&caller, &listener.challenge));
	request = admission_request(&caller, &id);
	spoiled = request;
	input_spoil(input, &spoiled, sizeof(spoiled));
	event.param.conn.private_data_len =
		sizeof(spoiled) - input_size(input, 5) % sizeof(spoiled);
	spoiled = greeting_in(&event);
	is_intact = !memcmp(&spoiled, &request, sizeof(request));
	require(admission_grant(&listener, &id, &spoiled) == is_intact);
	require(admission_grant(&listener, &id, &request) != is_intact);
	require(!admission_grant(&listener, &id, &request));
	require(admission_is_welcome(&caller, &listener.welcome));
	require(!admission_is_welcome(&caller, &request));
}

void stpcp_listen(struct input *input)
{
	struct input same = *input;
	const struct settings settings = { .keep = input_below(input, 2) };
	struct visit visit = { .settings = &settings, .store = { .directory = inside, .fd = -1 } };

	sender = input;
	signal(SIGXFSZ, SIG_IGN);
	limit_files(LARGEST_FILE);
	serve(&visit);
	limit_files(RLIM_INFINITY);
	require(visit.store.fd < 0 && !remove_files(outside));
	remove_files(inside);
	check_admission(&same);
}
