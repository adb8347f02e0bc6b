/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A failed check ends the process with a message; the peer then sees its control socket close. */
#ifndef VERBS_CHECK_H
#define VERBS_CHECK_H

#include <err.h>
#include <errno.h>
#include <string.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define fail(format, ...) errx(1, "%s:%d: " format, __FILE_NAME__, __LINE__, ##__VA_ARGS__)

#define check(condition)                                                               \
	do {                                                                           \
		if (!(condition))                                                      \
			fail("not true: %s (errno: %s)", #condition, strerror(errno)); \
	} while (0)

#define check_equal(actual, expected)                                              \
	do {                                                                       \
		long long actual_ = (long long)(actual);                           \
		long long expected_ = (long long)(expected);                       \
                                                                                   \
		if (actual_ != expected_)                                          \
			fail("%s is %lld, not %lld", #actual, actual_, expected_); \
	} while (0)

/* For a verb that returns zero or an errno. */
#define check_ok(call) check_equal(call, 0)

/* For a verb that returns an object. */
#define check_refused(constructor, error)  \
	do {                               \
		errno = 0;                 \
		check(!(constructor));     \
		check_equal(errno, error); \
	} while (0)

#endif
