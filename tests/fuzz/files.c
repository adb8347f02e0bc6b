// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Saved counters, live counters and harvests, each with a right checksum or a wrong one; and the
 * messages by which stpcp's listener is asked to store files.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/input.h"
#include "lib/stpcp.h"
#include "tests/sim/lib/wrap.h"
#include "libstp/engine/wire/icrc.h"
#include "libstp/os/log.h"
#include "utils/counters/state_dir.h"
#include "utils/counters/live_file.h"
#include "utils/stpctl/accumulator.h"

#define MAX_LINES	   12
#define LIVE_FILE_CHECKSUM 8188 /* its offset */

static const struct stp_settings settings = { .udp_port = 1, .keep_counters = true };
static const struct harvest_port port = { 1, 1 };

static char saved_counters_path[PATH_MAX], live_file_path[PATH_MAX], harvested_path[PATH_MAX];
static u8 good_live_file[1 << 18];
static size_t live_file_size;
static u32 complaints;

WRAP(void, stp_complain, const char *format, ...)
{
	(void)format;
	complaints++;
}

/* Which makes the name of a file that is set aside always the same. */
WRAP(time_t, time, time_t *result)
{
	require(!result);
	return 0;
}

static void write_file(const char *path, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	require(fd >= 0 && write(fd, bytes, size) == (ssize_t)size);
	close(fd);
}

static void write_kv_file(struct input *input, const char *path)
{
	static const char *const sections[] = { "total",  "seen",   "PortCounters", "reading",
						"losses", "source", "policy" };
	char text[MAX_LINES * 200] = "stp-counters 1\n";
	size_t size = strlen(text);

	for (u32 lines = input_below(input, MAX_LINES); lines; lines--) {
		const char *section = INPUT_PICK(input, sections);
		u32 index = input_number(input, 1);
		const char *name =
			index & 1 ? stp_counter_info[index / 2 % STP_NUM_COUNTERS].name
				  : stp_port_counter_info[index / 2 % STP_NUM_PORT_COUNTERS].name;
		int width = input_below(input, 128);

		size += sprintf(text + size, "%s.%s%.*d %" PRIu64 "\n", section, name, width, 0,
				input_number(input, input_below(input, 9)));
	}
	input_spoil(input, text, size);
	size += sprintf(text + size, "crc32 %u\n", stp_host_crc32(0, text, size));
	input_spoil(input, text, size);
	write_file(path, text, size - input_size(input, 4) % size);
}

/* A file is taken whole and in silence, or else set aside with a message. */
static void check_kv_file(struct kv_file *kv_file, const char *path)
{
	struct kv_file again;

	require(complaints == (access(path, F_OK) != 0));
	require(!complaints || !kv_file->count);
	kv_file->is_changed = true;
	require(!kv_file_save(kv_file, false) && kv_file_load(&again, path));
	require(again.count == kv_file->count);
	for (size_t i = 0; i < again.count; i++)
		require(!strcmp(again.lines[i].key, kv_file->lines[i].key) &&
			again.lines[i].value == kv_file->lines[i].value);
	kv_file_free(&again);
}

static struct stp_counters totals;

static bool collect(struct stp_pma *pma, struct stp_port_counters *counters)
{
	(void)pma;
	stp_port_counters_derive(counters, &totals);
	return true;
}

static void load_saved_counters(struct input *input)
{
	struct stp_pma pma = { .collect = collect, .port = 1 };
	struct kv_file kv_file;

	write_kv_file(input, saved_counters_path);
	saved_counters_load(&kv_file, &settings, &totals);
	check_kv_file(&kv_file, saved_counters_path);
	saved_counters_get_pma(&kv_file, &pma);
	stp_pma_sample(&pma);
	saved_counters_set_totals(&kv_file, &totals);
	saved_counters_set_pma(&kv_file, &pma);
	complaints = 0;
	check_kv_file(&kv_file, saved_counters_path);
	kv_file_free(&kv_file);
}

/* The card's answers are input too. */
static void load_harvest(struct input *input)
{
	struct accumulator accumulator = { 0 };
	u8 reading[PORT_COUNTERS_SIZE] = { 0 };
	struct kv_file kv_file;

	write_kv_file(input, harvested_path);
	harvest_load(&kv_file, port, &accumulator.harvest);
	check_kv_file(&kv_file, harvested_path);
	for (u32 readings = input_below(input, 4); readings; readings--) {
		input_spoil(input, reading, sizeof(reading));
		accumulator_note_clear(&accumulator, accumulator_add(&accumulator, reading),
				       input_below(input, 2));
	}
	require(!harvest_save(&kv_file, port, &accumulator.harvest));
	kv_file_free(&kv_file);
}

static void load_live_file(struct input *input)
{
	static u8 bytes[sizeof(good_live_file)];
	u32 checksum;

	memcpy(bytes, good_live_file, live_file_size);
	input_spoil(input, bytes, 256);
	input_spoil(input, bytes, live_file_size);
	checksum = stp_host_crc32(0, bytes, LIVE_FILE_CHECKSUM) + (input_below(input, 8) == 1);
	memcpy(bytes + LIVE_FILE_CHECKSUM, &checksum, sizeof(checksum));
	write_file(live_file_path, bytes, live_file_size - input_size(input, 14) % live_file_size);
	totals = (struct stp_counters){ 0 };
	live_file_recover(live_file_path, &totals);
	require(complaints == (unlink(live_file_path) != 0));
	require(!complaints || !memcmp(&totals, &(struct stp_counters){ 0 }, sizeof(totals)));
}

void fuzz_prepare(void)
{
	char folder[] = "/tmp/stp-fuzz.XXXXXX";
	struct live_file file;
	u32 checksum;

	require(mkdtemp(folder) && !setenv("XDG_STATE_HOME", folder, true));
	require(!close(state_dir_make()));
	state_path_of_device(saved_counters_path, &settings, SAVED_COUNTERS_EXTENSION);
	state_path_of_device(live_file_path, &settings, LIVE_FILE_EXTENSION);
	harvest_path(harvested_path, port, SAVED_COUNTERS_EXTENSION);

	require(!live_file_create(&file, "", &(struct stp_counters){ { 1, 2, 3 } }));
	require(!live_file_reserve(&file, 1));
	live_file_size = read(file.fd, good_live_file, sizeof(good_live_file));
	checksum = stp_host_crc32(0, good_live_file, LIVE_FILE_CHECKSUM);
	require(!memcmp(good_live_file + LIVE_FILE_CHECKSUM, &checksum, sizeof(checksum)));
	stpcp_prepare(folder);
}

void fuzz_one(struct input *input)
{
	static void (*const readers[])(struct input *) = { load_saved_counters, load_harvest,
							   load_live_file, stpcp_listen };

	complaints = 0;
	INPUT_PICK(input, readers)(input);
}
