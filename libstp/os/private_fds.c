// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The register is kept apart from the heap, whose pages may be missing in the child of a fork:
 * ibv_fork_init() withholds every page of a registered buffer.
 */
#include "private_fds.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "cancel.h"
#include "fds.h"
#include "libstp/engine/base/base.h"

#define FDS_PER_CHUNK 1024

struct entry {
	int *home; /* NULL if the number is not registered */
	struct stp_file_id file;
	bool is_borrowed;
};

struct fd_table {
	pthread_t holder; /* of the lock. A mutex would not be safe in a signal handler */
	u32 lockings;
	pid_t process;
	int end;
	void (*outwait_users)(void);
	struct entry *chunks[STP_FD_LIMIT / FDS_PER_CHUNK];
};

/* The preload exports its own, which the provider then uses. */
__attribute__((visibility("default"))) struct fd_table stp_fd_table;
static struct fd_table *table = &stp_fd_table;

static void pause_briefly(void)
{
	STP_NO_CANCEL;

	clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){ .tv_nsec = 20 * STP_USEC }, NULL);
}

static bool another_holds_lock(void)
{
	pthread_t holder = __atomic_load_n(&table->holder, __ATOMIC_SEQ_CST);

	return holder && holder != pthread_self();
}

bool stp_private_fds_lock(void)
{
	pthread_t self = pthread_self(), holder = 0;

	while (!__atomic_compare_exchange_n(&table->holder, &holder, self, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED)) {
		if (holder == self)
			return false;
		holder = 0;
		pause_briefly();
	}
	__atomic_fetch_add(&table->lockings, 1, __ATOMIC_SEQ_CST);
	return true;
}

void stp_private_fds_unlock(bool was_taken)
{
	if (was_taken)
		stp_store_release(&table->holder, 0);
}

static struct entry *find(int fd)
{
	struct entry *chunk = fd >= 0 && fd < STP_FD_LIMIT
				      ? stp_load_acquire(&table->chunks[fd / FDS_PER_CHUNK])
				      : NULL;

	return chunk && stp_load_acquire(&chunk[fd % FDS_PER_CHUNK].home)
		       ? &chunk[fd % FDS_PER_CHUNK]
		       : NULL;
}

/* With no preload, or by a raw system call, the program can still close it and reuse the number. */
static struct entry *find_intact(int fd)
{
	struct entry *entry = find(fd);

	return entry && stp_fd_is_file(fd, entry->file) ? entry : NULL;
}

static int enter(int *home, int fd, bool is_borrowed)
{
	struct entry **chunk, *entry;

	if (fd < 0)
		return -errno;
	if (fd >= STP_FD_LIMIT)
		return -EMFILE;
	chunk = &table->chunks[fd / FDS_PER_CHUNK];
	if (!*chunk) {
		entry = mmap(NULL, FDS_PER_CHUNK * sizeof(*entry), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (entry == MAP_FAILED)
			return -ENOMEM;
		stp_store_release(chunk, entry);
	}
	entry = &(*chunk)[fd % FDS_PER_CHUNK];
	entry->file = stp_file_id(fd);
	entry->is_borrowed = is_borrowed;
	stp_store_release(&entry->home, home);
	stp_store_release(home, fd);
	stp_write_once(&table->process, getpid());
	if (fd >= table->end)
		stp_store_release(&table->end, fd + 1);
	return 0;
}

static int enter_own(int *home, int fd)
{
	STP_NO_CANCEL;
	int error = enter(home, fd, false);

	if (error && fd >= 0)
		close(fd);
	return error;
}

int stp_private_fd(int *home, int fd)
{
	int error = -errno;
	bool locked;

	*home = -1;
	if (fd < 0)
		return error;
	locked = stp_private_fds_lock();
	error = enter_own(home, stp_fd_set_aside(fd));
	stp_private_fds_unlock(locked);
	return error;
}

int stp_private_fd_copy(int *home, int fd)
{
	bool locked = stp_private_fds_lock();
	int error;

	*home = -1;
	error = enter_own(home, stp_fd_copy_aside(fd));
	stp_private_fds_unlock(locked);
	return error;
}

int stp_private_fd_borrow(int *home, int fd)
{
	bool locked = stp_private_fds_lock();
	int error;

	*home = -1;
	error = enter(home, fd, true);
	stp_private_fds_unlock(locked);
	return error;
}

static void drop(struct entry *entry, int fd)
{
	STP_NO_CANCEL;

	stp_store_release(&entry->home, NULL);
	if (!entry->is_borrowed && stp_fd_is_file(fd, entry->file))
		close(fd);
}

void stp_private_fd_close(int *home)
{
	bool locked = stp_private_fds_lock();
	struct entry *entry = find(*home);

	if (entry && entry->home == home)
		drop(entry, *home);
	*home = -1;
	stp_private_fds_unlock(locked);
}

void stp_private_fds_on_move(void (*outwait_users)(void))
{
	stp_store_release(&table->outwait_users, outwait_users);
}

int stp_private_fds_end(void)
{
	int end = stp_load_acquire(&table->end);

	return end && stp_read_once(&table->process) == getpid() ? end : 0;
}

bool stp_fd_is_registered(int fd)
{
	return find(fd);
}

static enum stp_fd_owner owner_now(int fd)
{
	const struct entry *entry = find_intact(fd);

	if (entry)
		return entry->is_borrowed ? STP_FD_BORROWED : STP_FD_DEVICE;
	return fcntl(fd, F_GETFD) < 0 ? STP_FD_CLOSED : STP_FD_PROGRAM;
}

/* Every close() of the program's comes here, so it takes the lock only if that has been in use. */
enum stp_fd_owner stp_fd_owner(int fd)
{
	u32 lockings = __atomic_load_n(&table->lockings, __ATOMIC_SEQ_CST);
	enum stp_fd_owner owner;
	bool locked;

	if (!another_holds_lock()) {
		owner = owner_now(fd);
		if (lockings == __atomic_load_n(&table->lockings, __ATOMIC_SEQ_CST))
			return owner;
	}
	locked = stp_private_fds_lock();
	owner = owner_now(fd);
	stp_private_fds_unlock(locked);
	return owner;
}

static int move(struct entry *entry, int fd)
{
	int error = enter_own(entry->home, stp_fd_copy_aside(fd));

	if (error && !entry->is_borrowed)
		return error;
	/* The program's own descriptor is its to close, even if the device cannot get a copy. */
	if (error)
		stp_store_release(entry->home, -1);
	stp_store_release(&entry->home, NULL);
	return 0;
}

int stp_private_fd_move(int fd)
{
	STP_NO_CANCEL;
	void (*outwait_users)(void) = stp_load_acquire(&table->outwait_users);
	bool locked = stp_private_fds_lock();
	struct entry *entry = find_intact(fd);
	int error = entry ? move(entry, fd) : 0;

	stp_private_fds_unlock(locked);
	if (!error && outwait_users)
		outwait_users();
	return error;
}

/* The child must not keep the parent's context, its ports or the locks on its files alive. */
static void close_all_in_child(void)
{
	int end = table->end;

	table->holder = 0;
	table->end = 0;
	for (int fd = 0; fd < end; fd++) {
		struct entry *entry = find(fd);

		if (entry)
			drop(entry, fd);
	}
}

__attribute__((constructor)) static void join_preload(void)
{
	struct fd_table *first = dlsym(RTLD_DEFAULT, "stp_fd_table");

	if (first)
		table = first;
	pthread_atfork(NULL, NULL, close_all_in_child);
}
