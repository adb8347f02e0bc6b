// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "admission.h"

#include <err.h>
#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"

static void fill_randomly(void *bytes, size_t size)
{
	if (getentropy(bytes, size))
		err(EXIT_FAILURE, "no random numbers");
}

const char *token_given(void)
{
	const char *token = getenv(TOKEN_VARIABLE);

	return token && *token ? token : NULL;
}

void token_invent(char token[TOKEN_SIZE])
{
	uint8_t bytes[TOKEN_SIZE / 2];

	fill_randomly(bytes, sizeof(bytes));
	base16_encode_update(token, sizeof(bytes), bytes);
	token[TOKEN_SIZE - 1] = '\0';
}

static struct greeting greeting_of(enum greeting_type type)
{
	struct greeting greeting = { .version = MESSAGE_VERSION, .type = type };

	memcpy(greeting.magic, MESSAGE_MAGIC, sizeof(greeting.magic));
	return greeting;
}

struct greeting greeting_in(const struct rdma_cm_event *event)
{
	const struct greeting *greeting = event->param.conn.private_data;

	if (event->param.conn.private_data_len < sizeof(*greeting) ||
	    memcmp(greeting->magic, MESSAGE_MAGIC, sizeof(greeting->magic)) != 0 ||
	    greeting->version != MESSAGE_VERSION)
		return (struct greeting){};
	return *greeting;
}

/* The type keeps one end's proof from serving as the other's, and the GIDs tie it to two hosts. */
static struct greeting prove(const struct admission *admission, enum greeting_type type,
			     const struct greeting *request, const union ibv_gid *sender,
			     const union ibv_gid *listener)
{
	struct greeting greeting = greeting_of(type);
	struct hmac_sha256_ctx hmac;

	memcpy(greeting.nonce, request->nonce, sizeof(greeting.nonce));
	hmac_sha256_set_key(&hmac, strlen(admission->token), (const uint8_t *)admission->token);
	hmac_sha256_update(&hmac, offsetof(struct greeting, proof), (const uint8_t *)&greeting);
	hmac_sha256_update(&hmac, sizeof(admission->challenge.nonce), admission->challenge.nonce);
	hmac_sha256_update(&hmac, sizeof(sender->raw), sender->raw);
	hmac_sha256_update(&hmac, sizeof(listener->raw), listener->raw);
	hmac_sha256_digest(&hmac, sizeof(greeting.proof), greeting.proof);
	return greeting;
}

void admission_open(struct admission *admission, const char *token)
{
	*admission = (struct admission){ token, .challenge = greeting_of(GREETING_CHALLENGE) };
	fill_randomly(admission->challenge.nonce, sizeof(admission->challenge.nonce));
}

bool admission_grant(struct admission *admission, const struct rdma_cm_id *id,
		     const struct greeting *request)
{
	const struct rdma_ib_addr *ends = &id->route.addr.addr.ibaddr;
	struct greeting due = prove(admission, GREETING_REQUEST, request, &ends->dgid, &ends->sgid);

	if (!memeql_sec(&due, request, sizeof(due)))
		return false;
	admission->welcome = prove(admission, GREETING_WELCOME, request, &ends->dgid, &ends->sgid);
	fill_randomly(admission->challenge.nonce, sizeof(admission->challenge.nonce));
	return true;
}

struct greeting admission_request(struct admission *admission, const struct rdma_cm_id *id)
{
	const struct rdma_ib_addr *ends = &id->route.addr.addr.ibaddr;
	struct greeting request = greeting_of(GREETING_REQUEST);

	if (!admission->challenge.type)
		return request;
	fill_randomly(request.nonce, sizeof(request.nonce));
	admission->welcome = prove(admission, GREETING_WELCOME, &request, &ends->sgid, &ends->dgid);
	return prove(admission, GREETING_REQUEST, &request, &ends->sgid, &ends->dgid);
}

bool admission_is_welcome(const struct admission *admission, const struct greeting *answer)
{
	return admission->welcome.type && memeql_sec(&admission->welcome, answer, sizeof(*answer));
}

const char *admission_take_challenge(struct admission *admission, const struct greeting *challenge)
{
	if (!admission->token)
		return "the listener needs its token; put that in " TOKEN_VARIABLE;
	/* A new one means only that another sender met the last one first. */
	if (!memcmp(&admission->challenge, challenge, sizeof(*challenge)))
		return TOKEN_VARIABLE " is not the listener's token";
	admission->challenge = *challenge;
	return NULL;
}
