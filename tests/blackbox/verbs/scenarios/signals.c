// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The program's own handlers for faults, set while the device guards against the same signals. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include "../lib/child.h"
#include "../scenario.h"

static sigjmp_buf recovery;
static char other_stack[256 * KIB];

/* What the latest call of a handler found. */
static volatile struct {
	int calls;
	void *address;
	bool blocks_itself, blocks_usr2, is_on_other_stack;
} seen;

static void note_and_recover(int number)
{
	sigset_t mask;
	stack_t stack;

	sigprocmask(SIG_BLOCK, NULL, &mask);
	sigaltstack(NULL, &stack); // NOLINT(bugprone-signal-handler,cert-*): safe on Linux
	seen.calls++;
	seen.blocks_itself = sigismember(&mask, number);
	seen.blocks_usr2 = sigismember(&mask, SIGUSR2);
	seen.is_on_other_stack = stack.ss_flags & SS_ONSTACK;
	siglongjmp(recovery, 1);
}

static void note_address(int number, siginfo_t *info, void *context)
{
	(void)context;
	seen.address = info->si_addr;
	note_and_recover(number);
}

/* A registered page whose use raises SIGSEGV or SIGBUS. */
static struct ibv_mr *create_trap(struct endpoint *self, int number)
{
	int file = memfd_create("trap", MFD_CLOEXEC);
	struct ibv_mr *mr;
	void *page;

	check(file >= 0 && !ftruncate(file, getpagesize()));
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	mr = ibv_reg_mr(self->pd, page, 1, 0);
	check(mr && !(number == SIGBUS ? ftruncate(file, 0) : mprotect(page, 1, PROT_NONE)));
	close(file);
	return mr;
}

static void let_device_fault(struct endpoint *self, const struct ibv_mr *trap)
{
	struct connection *loop = connection_loop(self, NULL);
	struct buffer sink = buffer_create(self, 1);
	int calls = seen.calls;

	post(loop, IBV_WR_RDMA_WRITE, (struct ibv_sge){ (uintptr_t)trap->addr, 1, trap->lkey },
	     (struct remote){ (uintptr_t)sink.bytes, sink.mr->rkey });
	expect_send(loop, self->pins_memory ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR);
	check_equal(seen.calls, calls);
	connection_close(loop);
	buffer_destroy(&sink);
}

/* The device's faults are its own, before and after one of the program's. */
static void fault_both_ways(struct endpoint *self, int number)
{
	struct ibv_mr *volatile trap = create_trap(self, number);

	seen.calls = 0;
	seen.address = trap->addr;
	let_device_fault(self, trap);
	if (!sigsetjmp(recovery, 1))
		fail("read %d from a trap", *(volatile char *)trap->addr);
	check(seen.calls == 1 && seen.address == trap->addr);
	let_device_fault(self, trap);
	check_ok(ibv_dereg_mr(trap));
}

static sighandler_t handler_of(int number)
{
	struct sigaction action;

	check(!sigaction(number, NULL, &action));
	return action.sa_handler;
}

/* As process launchers do. */
static void reset_in_borrowed_memory(int number)
{
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

	if (!child)
		_exit(signal(number, SIG_DFL) == SIG_ERR); // NOLINT(clang-analyzer-unix.Vfork)
	check_ok(child_wait(child));
}

static void try_handlers(struct endpoint *self, int number)
{
	struct sigaction original, action = {
		.sa_sigaction = note_address,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESETHAND,
	};

	sigaddset(&action.sa_mask, SIGUSR2);
	check(!sigaction(number, &action, &original));
	check(handler_of(number) == action.sa_handler);
	fault_both_ways(self, number);
	check(!seen.blocks_itself && seen.blocks_usr2 && seen.is_on_other_stack);

	check(signal(number, note_and_recover) == SIG_DFL);
	reset_in_borrowed_memory(number);
	fault_both_ways(self, number);
	check(seen.blocks_itself && !seen.blocks_usr2 && !seen.is_on_other_stack);

	check(signal(number, SIG_IGN) == note_and_recover);
	check(!raise(number));
	check(!sigaction(number, &original, NULL));
}

static void fault_with_no_handler(struct endpoint *self)
{
	(void)self;
	check(!setrlimit(RLIMIT_CORE, &(struct rlimit){}) && signal(SIGSEGV, SIG_DFL) != SIG_ERR);
	fail("read %d from a trap",
	     *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

SCENARIO(single, own_fault_handlers)
{
	stack_t earlier;

	check(!sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) },
			   &earlier));
	try_handlers(self, SIGSEGV);
	try_handlers(self, SIGBUS);
	check(!sigaltstack(&earlier, NULL));
	check_equal(child_wait(child_start(self, fault_with_no_handler)), -SIGSEGV);
}

static void let_device_fault_both_ways(struct endpoint *self)
{
	for (int i = 0; i < 2; i++) {
		struct ibv_mr *trap = create_trap(self, i ? SIGBUS : SIGSEGV);

		let_device_fault(self, trap);
		check_ok(ibv_dereg_mr(trap));
	}
}

static bool faults_are_blocked(void)
{
	sigset_t mask;

	check_ok(pthread_sigmask(SIG_BLOCK, NULL, &mask));
	check_equal(sigismember(&mask, SIGSEGV), sigismember(&mask, SIGBUS));
	return sigismember(&mask, SIGSEGV);
}

/* The thread is born with the faults blocked, and returns to that mask in each way. */
static void *work_with_faults_blocked(void *self)
{
	volatile int returns = 0;
	ucontext_t context;
	sigjmp_buf place;

	check(!getcontext(&context));
	if (!returns)
		(void)sigsetjmp(place, 1);
	let_device_fault_both_ways(self);
	check(faults_are_blocked());
	if (++returns == 1)
		siglongjmp(place, 1);
	if (returns == 2)
		setcontext(&context);
	return NULL;
}

SCENARIO(single, blocked_faults)
{
	sigset_t all, earlier, bus;
	pthread_t thread;

	sigfillset(&all);
	let_device_fault_both_ways(self);
	check(!sigprocmask(SIG_BLOCK, &all, &earlier));
	check_ok(pthread_create(&thread, NULL, work_with_faults_blocked, self));
	check_ok(pthread_join(thread, NULL));
	for (int round = 0; round < 2; round++) {
		let_device_fault_both_ways(self);
		check(faults_are_blocked());
		check_ok(pthread_sigmask(SIG_SETMASK, &earlier, NULL));
		check(!faults_are_blocked());
		check_ok(pthread_sigmask(SIG_SETMASK, &all, NULL));
	}

	sigemptyset(&bus);
	sigaddset(&bus, SIGBUS);
	check(!raise(SIGBUS));
	check_equal(sigtimedwait(&bus, NULL, &(struct timespec){}), SIGBUS);
	let_device_fault_both_ways(self);
	check_equal(child_wait(child_start(self, fault_with_no_handler)), -SIGSEGV);
	check_ok(pthread_sigmask(SIG_SETMASK, &earlier, NULL));
}
