/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes the place of a function that CMakeLists.txt names to the linker's --wrap. */
#ifndef TESTS_SIM_WRAP_H
#define TESTS_SIM_WRAP_H

#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

#endif
