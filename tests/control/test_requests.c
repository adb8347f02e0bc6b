// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "fake_context.h"
#include "libstp/os/shm.h"

static int send_raw(int socket, const void *message, size_t size)
{
	struct stp_reply reply;

	assert_int_equal(send(socket, message, size, 0), size);
	assert_int_equal(recv(socket, &reply, sizeof(reply), 0), sizeof(reply));
	return reply.error;
}

static int descriptors_of(pid_t pid)
{
	int count = 0;

	for (int fd = 0; fd < 256; fd++) {
		struct stat status;
		char path[64];

		snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
		count += !lstat(path, &status);
	}
	return count;
}

TEST(malformed_requests_are_answered_and_do_no_harm)
{
	struct stp_request two[2] = { REQUEST(INSTANCE, .version = STP_CONTROL_VERSION + 1) };
	int socket = open_instance(NULL);

	assert_int_equal(send_raw(socket, two, 1), EMSGSIZE);
	assert_int_equal(send_raw(socket, two, sizeof(two)), EMSGSIZE);
	assert_int_equal(send_raw(socket, two, sizeof(two[0])), EPROTO);
	assert_int_equal(call(socket, (struct stp_request){ 0 }, NULL, NULL), -EOPNOTSUPP);
	assert_int_equal(call(socket, (struct stp_request){ .type = ~0U }, NULL, NULL),
			 -EOPNOTSUPP);
	assert_int_equal(call(socket, REQUEST(BLOCK), NULL, NULL), -ENOTCONN);
	assert_int_equal(call(socket, REQUEST(BLOCK), NULL, NULL), -ENOTCONN);
	assert_int_equal(call(socket, REQUEST(OPEN), NULL, NULL), -EINVAL);
	assert_int_equal(call(socket, REQUEST(INSTANCE, .netdevs.count = 9), NULL, NULL), -EINVAL);
	assert_int_equal(call(socket, REQUEST(INSTANCE, .netdevs.count = 1), NULL, NULL), -EINVAL);
	assert_int_equal(call(socket, REQUEST(INSTANCE, .netdevs = { 1, { "with-no-last-nul" } }),
			      NULL, NULL),
			 -EINVAL);
	assert_int_equal(call(socket, REQUEST(INSTANCE), NULL, NULL), 0);
}

TEST(wrong_descriptors_are_refused_and_not_kept)
{
	pid_t daemon;
	int socket = open_instance(NULL), before;
	int wrong[] = { open("/dev/null", O_RDONLY), memfd_create("unsealed", 0),
			stp_shm_create("short", 1) };
	struct stp_fds good;

	assert_int_equal(ftruncate(wrong[1], sizeof(struct stp_context_page)), 0);
	make_open_fds(&good);
	daemon = report()->pid;
	before = descriptors_of(daemon);
	for (size_t w = 0; w < STP_ARRAY_SIZE(wrong); w++) {
		struct stp_fds one = { 1, { wrong[w] } };

		assert_int_equal(call(socket, REQUEST(INSTANCE), &one, NULL), -EINVAL);
		assert_int_equal(call(socket, REQUEST(STATUS), &one, NULL), -EINVAL);
		for (unsigned int i = 0; i < good.count; i++) {
			struct stp_fds mixed = good;

			mixed.fd[i] = wrong[w];
			assert_int_equal(call(socket, REQUEST(OPEN), &mixed, NULL), -EINVAL);
		}
	}
	assert_eventually(descriptors_of(daemon) <= before);
	assert_int_equal(call(socket, REQUEST(OPEN), &good, NULL), 0);
	assert_int_equal(call(socket, REQUEST(OPEN), &good, NULL), -EISCONN);
	assert_int_equal(call(socket, REQUEST(ATTACH), &(struct stp_fds){ 1, { wrong[1] } }, NULL),
			 -EINVAL);
}

TEST(a_client_that_reads_no_replies_is_dropped)
{
	struct stp_request request = REQUEST(BLOCK, .version = STP_CONTROL_VERSION);
	int other = open_instance(NULL), deaf = open_instance(NULL);
	int error = 0;

	for (int i = 0; i < 100000 && !error; i++)
		error = stp_send_with_fds(deaf, &request, sizeof(request), NULL, 0);
	assert_true(error == -EPIPE || error == -ECONNRESET);
	assert_int_equal(call(other, REQUEST(INSTANCE), NULL, NULL), 0);
}

TEST(contexts_are_served_up_to_the_limit)
{
	static struct fake_context contexts[STP_MAX_CONTEXTS];
	bool dealt[2048] = { [0] = true, [2047] = true };
	struct fake_context extra;
	u64 old_id;

	for (int i = 0; i < STP_MAX_CONTEXTS; i++) {
		contexts[i] = fake_open(NULL);
		assert_false(dealt[contexts[i].qpn >> STP_QPN_BLOCK_SHIFT]);
		dealt[contexts[i].qpn >> STP_QPN_BLOCK_SHIFT] = true;
	}
	assert_int_equal(fake_try_open(&extra, NULL), -EUSERS);
	assert_int_equal(report()->num_contexts, STP_MAX_CONTEXTS);

	for (int i = 0; i < 256; i++) {
		struct stp_reply reply;

		assert_int_equal(call(contexts[i].socket, REQUEST(BLOCK), NULL, &reply), 0);
		assert_in_range(reply.block, 1, 2046);
		assert_false(dealt[reply.block]);
		dealt[reply.block] = true;
	}
	assert_int_equal(call(contexts[300].socket, REQUEST(BLOCK), NULL, NULL), -ENOSPC);

	old_id = contexts[7].id;
	fake_close(&contexts[7]);
	contexts[7] = fake_open(NULL);
	assert_int_not_equal(contexts[7].id, old_id);
	assert_int_equal(call(contexts[300].socket, REQUEST(BLOCK), NULL, NULL), 0);
	for (int i = 0; i < STP_MAX_CONTEXTS; i++)
		fake_close(&contexts[i]);
}

TEST(running_out_of_descriptors_turns_clients_away)
{
	int first = open_instance(NULL), sockets[256], count = 0;

	assert_return_code(
		prlimit(report()->pid, RLIMIT_NOFILE, &(struct rlimit){ 256, 256 }, NULL), errno);
	while (count < 255 && (sockets[count] = stp_control_connect(&defaults)) >= 0)
		count++;
	assert_int_equal(stp_control_connect(&defaults), -EMFILE);
	assert_int_equal(call(first, REQUEST(BLOCK), NULL, NULL), -ENOTCONN);

	while (count--)
		hang_up(sockets[count]);
	assert_int_equal(report()->num_contexts, 0);
}

static s64 look_up(const struct fake_context *asker, u32 qpn, const char *address)
{
	const struct stp_directory *directory = &asker->port->directory;
	const struct stp_gid gid = gid_of(address);
	u64 owner = stp_directory_owner(directory, asker->qpn >> STP_QPN_BLOCK_SHIFT, qpn);

	return owner && stp_directory_is_local(directory, &gid) ? (s64)owner : -ENOENT;
}

TEST(lookup_finds_only_what_shared_memory_reaches)
{
	struct fake_context a = fake_open(NULL), b = fake_open(NULL);
	struct fake_context udp = fake_open(&REQUEST(OPEN, .udp_only = true));

	assert_int_equal(look_up(&a, b.qpn + STP_QPN_BLOCK_SIZE - 1, "::"), b.id);
	assert_int_equal(look_up(&a, b.qpn, "127.0.0.1"), b.id);
	assert_int_equal(look_up(&a, a.qpn, "127.0.0.1"), a.id);
	assert_int_equal(look_up(&a, b.qpn, "192.0.2.1"), -ENOENT);
	assert_int_equal(look_up(&a, udp.qpn, "::"), -ENOENT);
	assert_int_equal(look_up(&udp, a.qpn, "::"), -ENOENT);
	assert_int_equal(look_up(&a, 1, "::"), -ENOENT);
	assert_int_equal(look_up(&a, b.qpn | 1U << 24, "::"), -ENOENT);
	fake_close(&b);
	assert_int_equal(look_up(&a, b.qpn, "::"), -ENOENT);
}

TEST(totals_outlive_contexts)
{
	struct fake_context a = fake_open(NULL), b = fake_open(NULL);

	a.counters->value[STP_CTR_GRANTS] = 1ULL << 40;
	b.counters->value[STP_CTR_GRANTS] = 5;
	assert_int_equal(total(STP_CTR_GRANTS), (1ULL << 40) + 5);
	fake_close(&a);
	b.counters->value[STP_CTR_GRANTS]++;
	assert_int_equal(total(STP_CTR_GRANTS), (1ULL << 40) + 6);
	assert_int_equal(report()->contexts[0].counters.value[STP_CTR_GRANTS], 6);
}

#define GRANTS_SHOWN "stpctl counters --prometheus | grep '^stp_grants_total'"

TEST(what_is_counted_after_stpd_is_killed_is_stored_once)
{
	struct fake_context context;
	char folder[PATH_MAX];

	unsetenv("STP_KEEP_COUNTERS");
	assert_non_null(getcwd(folder, sizeof(folder)));
	setenv("XDG_STATE_HOME", folder, 1);
	context = fake_open(NULL);
	context.counters->value[STP_CTR_GRANTS] = 5;
	end_daemon(SIGKILL);
	shell("timeout 10 sh -c 'until grep -qsx \"total.grants 5\" stp/*.counters; do :; done'");
	context.counters->value[STP_CTR_GRANTS] += 2;
	expect_shell(GRANTS_SHOWN, 0, "* 7\n");

	munmap(context.counters, sizeof(*context.counters));
	shell("timeout 10 sh -c 'until grep -qx \"total.grants 7\" stp/*.counters; do :; done'");
	close(context.udp);
	fake_open(NULL).counters->value[STP_CTR_GRANTS]++;
	assert_int_equal(total(STP_CTR_GRANTS), 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ISOLATED(malformed_requests_are_answered_and_do_no_harm),
		ISOLATED(wrong_descriptors_are_refused_and_not_kept),
		ISOLATED(a_client_that_reads_no_replies_is_dropped),
		ISOLATED(contexts_are_served_up_to_the_limit),
		ISOLATED(running_out_of_descriptors_turns_clients_away),
		ISOLATED(lookup_finds_only_what_shared_memory_reaches),
		ISOLATED(totals_outlive_contexts),
		ISOLATED(what_is_counted_after_stpd_is_killed_is_stored_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
