// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "child.h"

#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

pid_t child_start(struct endpoint *self, void (*body)(struct endpoint *self))
{
	pid_t child = fork();

	check(child >= 0);
	if (child)
		return child;
	body(self);
	_exit(0);
}

int child_wait(pid_t child)
{
	int status;

	check_equal(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}
