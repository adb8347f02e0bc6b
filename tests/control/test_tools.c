// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* stp-run and stpctl, as a user meets them. */
#include <signal.h>

#include "fake_context.h"
#include "libstp/os/shm.h"

TEST(the_status_is_that_of_the_command)
{
	expect_shell("stp-run true", 0, "");
	expect_shell("stp-run -- sh -c 'exit 42'", 42, "");
	expect_shell("stp-run echo --port --help", 0, "--port --help\n");
	expect_shell("exec stp-run sh -c 'kill -TERM $$'", -SIGTERM, "");
	expect_shell("stp-run ./missing", 127, "stp: cannot run './missing': No such file*\n");
	expect_shell("touch plain; stp-run ./plain", 126,
		     "stp: cannot run './plain': Permission*\n");
}

TEST(bad_usage_is_named)
{
	expect_shell("stp-run", 2, "stp: no command given; see stp-run --help\n");
	expect_shell("stp-run --fast true", 2, "*unknown option '--fast'*");
	expect_shell("stp-run -xy true", 2, "*unknown option '-xy'*");
	expect_shell("stp-run --port", 2, "*missing value for '--port'*");
	expect_shell("stp-run --port 70000 true", 2, "*'70000' for --port*");
	expect_shell("stp-run --path '' true", 2, "*'' for --path*auto or udp\n");
	expect_shell("stp-run --netdev nic9 true", 2, "*no such interface 'nic9'*");
	expect_shell("stp-run $(yes -- --netdev lo | head -n 9) true", 2, "*--netdev*up to 8*");
	expect_shell("STP_NETDEV=nic9 stp-run true", 2, "*STP_NETDEV: no such interface 'nic9'*");
	expect_shell("STP_SCHEDULED=maybe stp-run true", 2, "*'maybe' for STP_SCHEDULED*");
	expect_shell("stpctl", 2, "*no command given*");
	expect_shell("stpctl state", 2, "*unknown command 'state'*");
	expect_shell("stpctl status now", 2, "*unexpected argument 'now'*");
	assert_int_equal(stp_control_connect(&defaults), -ECONNREFUSED);
}

TEST(help_and_version_are_printed)
{
	expect_shell("stp-run --help", 0, "Usage: stp-run *Examples:*");
	expect_shell("stpctl status --help", 0, "Usage: stpctl status *");
	expect_shell("stp-run --version; stpd --version", 0,
		     "stp-run " STP_VERSION "\nstpd " STP_VERSION "\n");
}

TEST(the_environment_is_extended_once)
{
	expect_shell(
		"STP_PATH=bad stp-run --netdev lo --path udp stp-run printenv STP_NETDEV STP_PATH",
		0, "lo\nudp\n");
	expect_shell("export ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0;"
		     "LD_PRELOAD=libdl.so.2 RDMAV_DRIVERS=other stp-run stp-run "
		     "printenv LD_PRELOAD RDMAV_DRIVERS | sed 's|/[^:]*/||'",
		     0, "libdl.so.2:libstp-preload.so\nother:libstp\n");
}

TEST(the_command_gets_no_extra_descriptors)
{
	shell("ls /proc/self/fd >plain; stp-run ls /proc/self/fd | cmp plain");
	shell("stp-run sh -c 'test -d /dev/infiniband; exec ls /proc/self/fd' | cmp plain");
}

TEST(the_tree_can_move_to_a_path_with_a_space)
{
	shell("from=$(dirname \"$(command -v stpd)\"); mkdir -p 'a b/bin' 'a b/lib';"
	      "cp \"$from/stpd\" \"$from/stp-run\" 'a b/bin';"
	      "cp \"$from/../lib/libstp-preload.so\" 'a b/lib'; ln -s 'a b/bin/stp-run' link");
	expect_shell("./link ./link sh -c 'cd /; ls /sys/class/infiniband'", 0, "stp0\n");
	open_instance(NULL);
	end_daemon(SIGTERM);
	expect_shell("rm 'a b/bin/stpd'; ./link true", 125, "stp: cannot find stpd*");
}

TEST(a_taken_port_draws_one_message)
{
	occupy_udp_port(false);
	expect_shell("stp-run ls /sys/class/infiniband 2>message; wc -l <message; cat message", 0,
		     "stp0\n1\n*port 4791: Address already in use*another user's device*--port N*");
	open_instance(NULL);
	expect_shell("stpctl status --json", 0, "*\"udp_port_error\":\"Address already in use\"*");
	expect_shell("stp-run --port 4792 stpctl status --json", 0,
		     "*\"udp_port\":4792,\"udp_port_error\":null*");
	defaults.udp_port = 4792;
	open_instance(NULL);
	end_daemon(SIGTERM);
	defaults.udp_port = 4791;
}

TEST(status_starts_no_daemon)
{
	expect_shell("stpctl status", 3, "stpd is not running*");
	expect_shell("stpctl status --json", 3, "{\"version\":1,\"running\":false}\n");
	open_instance(NULL);
	expect_shell("stpctl status --port 9", 3, "stpd is not running for UDP port 9*");
}

TEST(status_shows_gids_contexts_and_counters)
{
	struct fake_context context = fake_open(&REQUEST(OPEN, .udp_only = true));

	context.page->num_qps = 1;
	context.page->num_cqs = 2;
	context.page->num_mrs = 3;
	context.counters->value[STP_CTR_GRANTS] = 5000000000;
	expect_shell(
		"stpctl status --json | tr -d '\"[]'", 0,
		"{version:1,running:true,device:stp0,host:user,pid:*,udp_port:4791,udp_port_error:null,"
		"gids:{index:0,address:127.0.0.1,netdev:lo},*"
		"contexts:{pid:*,command:test_control_to,path:udp,qps:1,cqs:2,mrs:3,"
		"counters:{udp_tx_packets:0,*,grants:5000000000,*}},qps:,peers:,"
		"orders:{faults:,pid:null,qpn:null,link:up,emit_cpu:null},listeners:,"
		"counters:{udp_tx_packets:0,*,grants:5000000000,*}}\n");
	expect_shell("stpctl status | tr -s ' '", 0,
		     "stp0: port active*\n0 lo 127.0.0.1\n* udp 1 2 3\n\n"
		     "grants 5000000000 grants given\n");
}

TEST(status_shows_peers)
{
	struct fake_context context = fake_open(NULL);
	struct stp_peer_summaries *all = &context.page->peers;

	all->peer[0] = (struct stp_peer_summary){
		.address = gid_of("192.0.2.7"),
		.first_qpn = 0x4000,
		.version = 2,
		.is_used = true,
		.datagram_size = 1472,
		.window = 300000,
		.credit = 200000,
		.round_trip = 123400,
		.repaired_bytes = 5000000000,
	};
	all->peer[STP_MAX_PEER_SUMMARIES - 1] = (struct stp_peer_summary){
		.address = gid_of("2001:db8::1"), .is_used = true, .window = 65536
	};
	all->count = UINT32_MAX;
	expect_shell("stpctl status --json | tr -d '\"[]'", 0,
		     "*,peers:{pid:*,address:192.0.2.7,first_qpn:16384,version:2,"
		     "datagram_size:1472,round_trip_ns:123400,window:300000,credit:200000,"
		     "repaired_bytes:5000000000},{pid:*,address:2001:db8::1,first_qpn:0,"
		     "version:null,datagram_size:null,round_trip_ns:null,window:65536,credit:null,"
		     "repaired_bytes:0},orders:*");
	expect_shell("stpctl status | tr -s ' '", 0,
		     "*\nPEER *\n0x004000 * v2 1472 123.4 us 300000 200000 5000000000 192.0.2.7\n"
		     "0x000000 * RoCE - - 65536 - 0 2001:db8::1\n");
}

TEST(status_survives_a_page_that_ends_before_its_peers)
{
	struct stp_fds fds;
	int socket = stp_control_start(&defaults);

	make_open_fds(&fds);
	close(fds.fd[0]);
	fds.fd[0] = stp_shm_create("page", STP_LEAST_CONTEXT_PAGE);
	assert_int_equal(call(socket, REQUEST(OPEN), &fds, NULL), 0);
	assert_int_equal(report()->num_contexts, 1);
	assert_int_equal(report()->num_peers, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ISOLATED(the_status_is_that_of_the_command),
		ISOLATED(bad_usage_is_named),
		ISOLATED(help_and_version_are_printed),
		ISOLATED(the_environment_is_extended_once),
		ISOLATED(the_command_gets_no_extra_descriptors),
		ISOLATED(the_tree_can_move_to_a_path_with_a_space),
		ISOLATED(a_taken_port_draws_one_message),
		ISOLATED(status_starts_no_daemon),
		ISOLATED(status_shows_gids_contexts_and_counters),
		ISOLATED(status_shows_peers),
		ISOLATED(status_survives_a_page_that_ends_before_its_peers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
