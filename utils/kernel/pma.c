// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pma.h"

static void take_reply(struct attributes message, void *reply)
{
	attribute_bytes(message, STP_NL_A_MAD, reply, STP_MAD_SIZE);
}

int kernel_pma_ask(const struct kernel_device *device, const u8 *request, u32 size,
		   u8 reply[STP_MAD_SIZE])
{
	struct nl_msg *message = kernel_device_request(device, STP_NL_CMD_ASK_PMA, 0);

	if (message)
		nla_put(message, STP_NL_A_MAD, (int)size, request);
	return family_call(&device->family, message, take_reply, reply);
}

int kernel_pma_allow_remote_clears(const struct kernel_device *device, bool allows)
{
	struct nl_msg *message = kernel_device_request(device, STP_NL_CMD_SET_DEVICE, 0);

	if (message)
		nla_put_u32(message, STP_NL_A_REMOTE_CLEAR, allows);
	return family_call(&device->family, message, NULL, NULL);
}

int kernel_answers_open(struct family *answers)
{
	int error = family_open(answers);

	if (!error)
		error = family_subscribe(answers, STP_NL_GROUP_ANSWERS);
	return error ? error : nl_socket_get_fd(answers->socket);
}

static void take_answer(struct attributes message, void *handler)
{
	struct stp_gid source;
	u8 mad[STP_MAD_SIZE];

	attribute_bytes(message, STP_NL_A_ADDRESS, &source, sizeof(source));
	if (attribute_bytes(message, STP_NL_A_MAD, mad, sizeof(mad)) == sizeof(mad))
		(*(answer_handler *)handler)(&source, mad);
}

void kernel_answers_take(const struct family *answers, answer_handler handler)
{
	family_receive(answers, take_answer, (void *)&handler);
}
