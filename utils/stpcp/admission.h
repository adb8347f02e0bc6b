/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * How the two ends prove that they know the token, in the private data of rdma_cm's messages.
 *
 * The listener has one challenge at a time, and sends it with each rejection. A sender then asks
 * again with an HMAC of it, and the acceptance carries the listener's own. A challenge is replaced
 * as soon as it has been met, so no request works twice. Nothing is kept for a stranger.
 */
#ifndef STPCP_ADMISSION_H
#define STPCP_ADMISSION_H

#include <rdma/rdma_cma.h>
#include <stdbool.h>

#define TOKEN_VARIABLE "STPCP_TOKEN"
#define TOKEN_SIZE     33 /* of a random one, with its NUL */

enum greeting_type {
	GREETING_REQUEST = 1, /* the sender's nonce and proof */
	GREETING_CHALLENGE,   /* the nonce is the challenge */
	GREETING_WELCOME,     /* the listener's proof */
};

struct greeting {
	char magic[4];
	uint8_t version;
	uint8_t type;
	uint8_t reserved[2];
	uint8_t nonce[16];
	uint8_t proof[32];
};

_Static_assert(sizeof(struct greeting) == 56, "a request has room for no more");

/* One end's state. A sender starts with the token alone, and may have none. */
struct admission {
	const char *token;
	struct greeting challenge;
	struct greeting welcome; /* what the listener sends, or the sender expects */
};

/* Returns NULL if the environment has none. */
const char *token_given(void);
void token_invent(char token[TOKEN_SIZE]);

/* Zeroed unless the event carries one of this version. */
struct greeting greeting_in(const struct rdma_cm_event *event);

/* The listener's side. After true, `welcome` is the answer to this request. */
void admission_open(struct admission *admission, const char *token);
bool admission_grant(struct admission *admission, const struct rdma_cm_id *id,
		     const struct greeting *request);

/* The sender's side. Its request proves nothing until it has taken a challenge. */
struct greeting admission_request(struct admission *admission, const struct rdma_cm_id *id);
bool admission_is_welcome(const struct admission *admission, const struct greeting *answer);

/* Returns NULL if it is worth asking again, or else what is wrong. */
const char *admission_take_challenge(struct admission *admission, const struct greeting *challenge);

#endif
