/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The means of standing in front of a libc function. */
#ifndef STP_PRELOAD_HOOK_H
#define STP_PRELOAD_HOOK_H

#include "redirect.h"

#define EXPORT __attribute__((visibility("default")))

/* Looks up the definition that a hook hides, and keeps it in `cache`. Keeps errno. */
void *next_definition(void **cache, const char *name);

/* Other libraries' constructors may run before ours would, so each lookup waits for its call. */
#define NEXT(name)                                                                             \
	({                                                                                     \
		static void *cache;                                                            \
		void *known = stp_read_once(&cache);                                           \
		(__typeof__(&(name)))(likely(known) ? known : next_definition(&cache, #name)); \
	})

/* Defines next_NAME() for a call that signal handlers make, where a lookup would not be safe. */
#define EARLY_NEXT(name)                                              \
	static __typeof__(&(name)) next_##name(void)                  \
	{                                                             \
		return NEXT(name);                                    \
	}                                                             \
	__attribute__((constructor)) static void look_up_##name(void) \
	{                                                             \
		next_##name();                                        \
	}

/* Calls on. `arguments` bring their own parentheses. */
#define CALL_NEXT(name, arguments) NEXT(name) arguments // NOLINT(bugprone-macro-parentheses)

/* Calls on with `path` turned into `redirection`, and again if the tree was replaced meanwhile. */
#define CALL_REDIRECTED(result, name, arguments)                                                \
	do {                                                                                    \
		const char *given = path;                                                       \
		const intptr_t failure = _Generic(result, int : -1, ssize_t : -1, default : 0); \
                                                                                                \
		do {                                                                            \
			path = redirect(given, &redirection);                                   \
			(result) = CALL_NEXT(name, arguments);                                  \
		} while (unlikely(redirection.tree_length) && (intptr_t)(result) == failure &&  \
			 redirection_was_stale(&redirection));                                  \
	} while (0)

/*
 * Defines a hook that redirects its parameter `path`, calls on with `arguments`, runs `afterwards`
 * and returns `result`. The declaration is for the functions that libc's headers keep to
 * themselves.
 */
#define PATH_HOOK_THEN(type, name, parameters, arguments, afterwards) \
	EXPORT type name parameters;                                  \
	type name parameters                                          \
	{                                                             \
		struct redirection redirection;                       \
		type result;                                          \
                                                                      \
		CALL_REDIRECTED(result, name, arguments);             \
		afterwards;                                           \
		return result;                                        \
	}

#define PATH_HOOK(type, name, parameters, arguments) \
	PATH_HOOK_THEN(type, name, parameters, arguments, (void)0)

#endif
