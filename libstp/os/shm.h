/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared memory on sealed memfds, which no peer can shrink under a mapping. */
#ifndef STP_OS_SHM_H
#define STP_OS_SHM_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Returns a close-on-exec descriptor for `size` zero bytes, or a negative errno: -EFBIG if
 * the limit on file sizes forbids it.
 */
int stp_shm_create(const char *name, size_t size);

/* The same, for memory that any holder may grow: to `size`, or as far as that limit allows. */
int stp_shm_create_growing(const char *name, size_t size);
void stp_shm_grow(int fd, size_t size);

bool stp_shm_is_sealed(int fd);

/* Zero on failure. */
size_t stp_shm_size(int fd);

/* Returns NULL and sets errno unless `fd` is sealed and holds `size` bytes. Undo with munmap(). */
void *stp_shm_map(int fd, size_t size, int protection);

/* The same for a struct that ends in an array, of which `fd` need hold only `least` bytes. */
void *stp_shm_map_partial(int fd, size_t least, size_t size, int protection);

#endif
