/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A guarded copy of a few bytes, which costs no more than its moves. Each move has an entry in a
 * table, by which the fault handler resumes at the copy's way out.
 */
#ifndef STP_OS_SHORT_COPY_H
#define STP_OS_SHORT_COPY_H

#include "libstp/engine/base/base.h"

/* A sanitizer must see every access. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
	!defined(__SANITIZE_THREAD__)

#define STP_SHORT_COPY 128

/* Each is an offset from its own place. */
struct stp_fixup {
	s32 start, end, way_out;
};

#define STP_GUARDED_MOVE(instruction, via, clobbered, offset)                                \
	__asm__ goto("1: " instruction " %1, %%" via "\n" instruction " %%" via ", %0\n2:\n" \
		     ".pushsection stp_fixups, \"a\"\n"                                      \
		     ".balign 4\n"                                                           \
		     ".long 1b - ., 2b - ., %l[fault] - .\n"                                 \
		     ".popsection"                                                           \
		     :                                                                       \
		     : "m"(to[offset]), "m"(from[offset])                                    \
		     : clobbered, "memory"                                                   \
		     : fault)

/* The last byte is written last, and only once. */
STP_INLINE int stp_short_copy(u8 *to, const u8 *from, size_t size)
{
	if (size >= 16) {
		for (size_t done = 0; done + 16 < size; done += 16)
			STP_GUARDED_MOVE("movups", "xmm0", "xmm0", done);
		STP_GUARDED_MOVE("movups", "xmm0", "xmm0", size - 16);
	} else if (size >= 8) {
		if (size > 8)
			STP_GUARDED_MOVE("movq", "xmm0", "xmm0", 0);
		STP_GUARDED_MOVE("movq", "xmm0", "xmm0", size - 8);
	} else if (size >= 4) {
		if (size > 4)
			STP_GUARDED_MOVE("movd", "xmm0", "xmm0", 0);
		STP_GUARDED_MOVE("movd", "xmm0", "xmm0", size - 4);
	} else {
		for (size_t done = 0; done < size; done++)
			STP_GUARDED_MOVE("movb", "al", "rax", done);
	}
	return 0;
fault:
	return -EFAULT;
}

#endif
#endif
