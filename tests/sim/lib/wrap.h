/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes the place of a function that CMakeLists.txt names to the linker's --wrap. */
#ifndef TESTS_SIM_WRAP_H
#define TESTS_SIM_WRAP_H

/* The linker would pass over a name that no longer exists, so the compiler is made to check it. */
#define WRAP(type, name, ...)                          \
	__typeof__(name) __real_##name, __wrap_##name; \
	type __wrap_##name(__VA_ARGS__)

#endif
