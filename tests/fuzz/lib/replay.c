// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Stands in for libFuzzer: runs the lines "NAME HEX" of its standard input, and names each first.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "input.h"

static void replay(char *line)
{
	const char *name = strtok(line, " \n"), *hex = strtok(NULL, "\n");
	size_t size = hex ? strlen(hex) / 2 : 0;
	u8 *bytes;

	if (!size || hex[strspn(hex, "0123456789ABCDEF")])
		errx(2, "a line is not NAME HEX");
	bytes = malloc(size);
	require(bytes);
	for (size_t i = 0; i < size; i++)
		bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	fprintf(stderr, "input %s\n", name);
	LLVMFuzzerTestOneInput(bytes, size);
	free(bytes);
}

int main(void)
{
	unsigned int count = 0;
	char *line = NULL;
	size_t room;

	for (; getline(&line, &room, stdin) > 0; count++)
		replay(line);
	free(line);
	printf("replayed %u inputs\n", count);
	return !count;
}
