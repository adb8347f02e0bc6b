// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pages.h"

#include <rdma/ib_umem.h>

#include "compat.h"
#include "libstp/engine/peer/peers.h"

struct stp_pages *stp_pages_alloc(size_t capacity)
{
	struct stp_pages *pages;

	pages = kvzalloc(struct_size(pages, start, capacity), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (pages) {
		refcount_set(&pages->users, 1);
		pages->shift = PAGE_SHIFT;
		pages->capacity = capacity;
	}
	return pages;
}

struct stp_pages *stp_pages_pin(struct ib_device *ib, u64 address, u64 length, int access)
{
	struct ib_umem *umem = ib_umem_get_va(ib, address, length, access);
	struct stp_pages *pages;
	struct sg_page_iter iter;

	if (IS_ERR(umem))
		return ERR_CAST(umem);
	pages = stp_pages_alloc(ib_umem_num_pages(umem));
	if (!pages) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	pages->umem = umem;
	pages->is_pinned = true;
	pages->base = address & PAGE_MASK;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		pages->start[pages->count++] = page_address(sg_page_iter_page(&iter));
	return pages;
}

void stp_pages_put(struct stp_pages *pages)
{
	if (!pages || !refcount_dec_and_test(&pages->users))
		return;
	ib_umem_release(pages->umem);
	kvfree(pages);
}

void stp_cursor_copy(struct stp_cursor *to, struct stp_cursor *from, u32 length)
{
	for (u32 piece; length; length -= piece) {
		const void *source;

		piece = length;
		source = stp_cursor_take(from, &piece);
		stp_cursor_write(to, source, piece);
	}
}

void stp_payload_read(const struct stp_packet *packet, void *to)
{
	if (packet->form == STP_PAYLOAD_BYTES)
		memcpy(to, packet->bytes, packet->length);
	else
		stp_cursor_read(&(struct stp_cursor){ packet->spans }, to, packet->length);
}

int stp_host_write(const struct stp_span *to, const void *from)
{
	struct stp_cursor target = { to };

	stp_cursor_write(&target, from, to->length);
	return 0;
}

int stp_host_read(const struct stp_span *from, void *to)
{
	stp_cursor_read(&(struct stp_cursor){ from }, to, from->length);
	return 0;
}

int stp_host_crc32c_span(u32 *crc, const struct stp_span *span)
{
	struct stp_cursor cursor = { span };

	while (cursor.offset < span->length) {
		u32 piece = span->length;
		const void *bytes = stp_cursor_take(&cursor, &piece);

		*crc = stp_host_crc32c(*crc, bytes, piece);
	}
	return 0;
}

int stp_host_atomic(const struct stp_span *word, u8 operation, u64 value, u64 compare,
		    u64 *original)
{
	u32 length = sizeof(u64);
	atomic64_t *target = stp_pages_find(word->pages, word->address, &length);

	*original = 0;
	if (operation == STP_OP_COMPARE_SWAP)
		*original = atomic64_cmpxchg(target, compare, value);
	else if (operation == STP_OP_FETCH_ADD)
		*original = atomic64_fetch_add(value, target);
	else
		atomic64_set_release(target, value);
	return 0;
}
