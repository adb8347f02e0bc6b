// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "patch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libstp/engine/base/base.h"

/* Far enough to take in a jump that comes after a branch target's marker. */
#define COMPARED_BYTES 16

struct origin {
	uintptr_t address;
	const char *path;
	off_t offset;
};

static int find_origin(struct dl_phdr_info *object, size_t size, void *argument)
{
	struct origin *origin = argument;

	(void)size;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t into = origin->address - object->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz) {
			origin->path = object->dlpi_name;
			origin->offset = (off_t)(segment->p_offset + into);
			return 1;
		}
	}
	return 0;
}

/* Returns 1 if the code is as in its file, 0 if not, or a negative errno. */
static int is_original(const void *code)
{
	struct origin origin = { .address = (uintptr_t)code, .path = "" };
	u8 stored[COMPARED_BYTES];
	int file, result;

	dl_iterate_phdr(find_origin, &origin);
	file = open(origin.path, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return -errno;
	if (pread(file, stored, sizeof(stored), origin.offset) == sizeof(stored))
		result = !memcmp(stored, code, sizeof(stored));
	else
		result = -EIO;
	close(file);
	return result;
}

/* One instruction, written by one store, since other threads may be in the function. */
static int write_jump(void *code, s64 distance)
{
#if defined(__x86_64__)
	const u64 opcode = 0xe9, size = 5;
	s64 operand = distance - (s64)size;
	u64 *word = code;

	if (operand != (s32)operand)
		return -ERANGE;
	stp_write_once(word, *word >> 8 * size << 8 * size | (u64)(u32)operand << 8 | opcode);
	return 0;
#elif defined(__aarch64__)
	const u32 opcode = 0x14000000, operand_mask = 0x03ffffff;

	if (distance < -(1 << 27) || distance >= 1 << 27)
		return -ERANGE;
	stp_write_once((u32 *)code, opcode | ((u32)(distance / 4) & operand_mask));
	__builtin___clear_cache(code, (char *)code + sizeof(u32));
	return 0;
#else
	(void)code, (void)distance;
	return -ENOSYS;
#endif
}

static int redirect_code(char *code, const char *replacement)
{
	size_t slack = (uintptr_t)code % getpagesize(), length = slack + sizeof(u64);
	int error;

	if (mprotect(code - slack, length, PROT_READ | PROT_WRITE | PROT_EXEC))
		return -errno;
	error = write_jump(code, (s64)((uintptr_t)replacement - (uintptr_t)code));
	mprotect(code - slack, length, PROT_READ | PROT_EXEC);
	return error;
}

int patch_libc(const char *name, void *replacement)
{
	/* The next definition might be a sanitizer's. */
	void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
	void *code = libc ? dlsym(libc, name) : NULL;
	int result = code ? is_original(code) : -ENOENT;

	if (libc)
		dlclose(libc);
	return result > 0 ? redirect_code(code, replacement) : result;
}
