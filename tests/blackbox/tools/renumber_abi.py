#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""usage: renumber_abi.py LIBIBVERBS COPY NUMBER

Copies a 64-bit libibverbs, giving it another provider ABI number of two digits, as a future
release would have.
"""
import re
import struct
import sys

SHT_DYNSYM, SHT_GNU_HASH = 11, 0x6FFFFFF6

source, copy, number = sys.argv[1:]
with open(source, "rb") as file:
    image = bytearray(re.sub(rb"(-rdmav|verbs_register_driver_)\d\d(?=\.so|\0)",
                             lambda match: match[1] + number.encode(), file.read()))

(table,), (count,) = struct.unpack_from("=Q", image, 0x28), struct.unpack_from("=H", image, 0x3C)
sections = [struct.unpack_from("=IIQQQQI", image, table + 64 * i) for i in range(count)]
_, _, _, _, symbols, size, link = next(s for s in sections if s[1] == SHT_DYNSYM)
hashes = next(s[4] for s in sections if s[1] == SHT_GNU_HASH)

# The renamed symbol has a new hash. Every bucket now leads to one chain of all the symbols.
buckets, first, bloom_words, _ = struct.unpack_from("=4I", image, hashes)
chain = []
for index in range(first, size // 24):
    start = sections[link][4] + struct.unpack_from("=I", image, symbols + 24 * index)[0]
    value = 5381
    for byte in image[start:image.index(0, start)]:
        value = (value * 33 + byte) & 0xFFFFFFFF
    chain.append(value & ~1)
chain[-1] |= 1
words = [0xFFFFFFFF] * 2 * bloom_words + [first] * buckets + chain
struct.pack_into(f"={len(words)}I", image, hashes + 16, *words)

with open(copy, "wb") as file:
    file.write(image)
