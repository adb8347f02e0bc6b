// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Receiving files, on a thread for each sender. */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "display.h"
#include "session.h"
#include "store.h"
#include "stpcp.h"

#define MAX_SENDERS 16
#define BACKLOG	    1024

struct visit {
	const struct settings *settings;
	struct rdma_cm_id *id;
	struct greeting welcome;
	struct session session;
	struct store store;
	bool had_problem;
};

static unsigned int num_visits;

static void abandon(struct visit *visit, const char *problem)
{
	display_problem(*visit->store.offer.text ? visit->store.offer.text : "a sender", problem);
	store_close(&visit->store);
	visit->had_problem = true;
}

static void reply(struct visit *visit, const char *problem)
{
	struct message message = { .type = problem ? MESSAGE_REFUSE : MESSAGE_AGREE };

	if (problem) {
		(void)snprintf(message.text, sizeof(message.text), "%s", problem);
		abandon(visit, problem);
	}
	session_tell(&visit->session, message);
}

static void take_offer(struct visit *visit, const struct message *offer)
{
	if (visit->store.fd >= 0)
		abandon(visit, "the sender gave it up");
	visit->store.offer = *offer;
	if (offer->flags & MESSAGE_REPLACE && visit->settings->keep)
		reply(visit, "the listener does not allow --replace");
	else
		reply(visit, store_open(&visit->store, offer));
}

static void take_extent(struct visit *visit, const struct message *message)
{
	struct extent extent = { .fd = visit->store.fd,
				 .offset = message->offset,
				 .length = message->length };
	const char *problem = store_reserve(&visit->store, extent.offset, extent.length);

	if (problem)
		reply(visit, problem);
	else if (!session_receive_extent(&visit->session, &extent))
		abandon(visit, visit->session.problem);
}

static void take_commit(struct visit *visit)
{
	const char *problem = store_commit(&visit->store);

	store_close(&visit->store);
	if (!problem && !visit->settings->quiet)
		display_done("received", visit->store.offer.text, visit->store.offer.length);
	reply(visit, problem);
}

/* Returns whether every file arrived. */
static bool serve(struct visit *visit)
{
	struct session *session = &visit->session;
	struct message message;

	if (!session_accept(session, visit->id, &visit->welcome))
		abandon(visit, session->problem);
	while (session_hear(session, &message)) {
		if (message.type == MESSAGE_OFFER)
			take_offer(visit, &message);
		else if (message.type == MESSAGE_EXTENT && visit->store.fd >= 0)
			take_extent(visit, &message);
		else if (message.type == MESSAGE_COMMIT && visit->store.fd >= 0)
			take_commit(visit);
		else
			reply(visit, "a message came out of turn");
	}
	if (visit->store.fd >= 0)
		abandon(visit, session->problem);
	store_forget(&visit->store);
	session_close(session);
	return !visit->had_problem;
}

static void *serve_and_free(void *visit)
{
	serve(visit);
	free(visit);
	__atomic_fetch_sub(&num_visits, 1, __ATOMIC_RELAXED);
	return NULL;
}

static void serve_in_background(const struct visit *visit)
{
	bool has_room = __atomic_fetch_add(&num_visits, 1, __ATOMIC_RELAXED) < MAX_SENDERS;
	struct visit *copy = has_room ? malloc(sizeof(*copy)) : NULL;
	pthread_t thread;

	if (copy)
		*copy = *visit;
	if (copy && !pthread_create(&thread, NULL, serve_and_free, copy)) {
		pthread_detach(thread);
		return;
	}
	free(copy);
	__atomic_fetch_sub(&num_visits, 1, __ATOMIC_RELAXED);
	rdma_reject(visit->id, NULL, 0);
	rdma_destroy_id(visit->id);
}

static bool admit(struct admission *admission, struct rdma_cm_id *id,
		  const struct greeting *request)
{
	if (admission_grant(admission, id, request))
		return true;
	rdma_reject(id, &admission->challenge, sizeof(admission->challenge));
	rdma_destroy_id(id);
	return false;
}

/* The ID of the next sender that knows the token, or NULL if the device has failed. */
static struct rdma_cm_id *await_sender(struct rdma_cm_id *listener, struct admission *admission)
{
	struct rdma_cm_event *event;

	while (!rdma_get_cm_event(listener->channel, &event)) {
		enum rdma_cm_event_type type = event->event;
		struct greeting request = greeting_in(event);
		struct rdma_cm_id *id = event->id;

		rdma_ack_cm_event(event);
		if (type == RDMA_CM_EVENT_CONNECT_REQUEST && admit(admission, id, &request))
			return id;
		if (type == RDMA_CM_EVENT_DEVICE_REMOVAL && id == listener)
			break;
	}
	return NULL;
}

/* A wildcard means nothing to a sender, so the host's name takes its place. */
static void print_command(struct rdma_cm_id *listener, const char *token)
{
	uint16_t port = be16toh(rdma_get_src_port(listener));
	char host[NI_MAXHOST] = "";

	if (getnameinfo(rdma_get_local_addr(listener), sizeof(struct sockaddr_in6), host,
			sizeof(host), NULL, 0, NI_NUMERICHOST) ||
	    !strcmp(host, "0.0.0.0") || !strcmp(host, "::"))
		(void)gethostname(host, sizeof(host));
	printf(TOKEN_VARIABLE "=%s stpcp FILE... ", token);
	if (port == strtoul(DEFAULT_PORT, NULL, 10))
		puts(host);
	else
		printf(strchr(host, ':') ? "'[%s]:%u'\n" : "%s:%u\n", host, port);
}

static bool serve_senders(const struct settings *settings, struct rdma_cm_id *listener,
			  int directory)
{
	struct visit visit = { .settings = settings,
			       .store = { .directory = directory, .fd = -1 } };
	const char *token = token_given();
	struct admission admission;
	char invented[TOKEN_SIZE];

	if (!settings->quiet)
		printf("listening on %s, port %u\n", settings->host,
		       be16toh(rdma_get_src_port(listener)));
	if (!token) {
		token_invent(invented);
		token = invented;
		print_command(listener, token);
	}
	(void)fflush(stdout);
	admission_open(&admission, token);
	while ((visit.id = await_sender(listener, &admission))) {
		visit.welcome = admission.welcome;
		if (settings->once)
			return serve(&visit);
		serve_in_background(&visit);
	}
	display_problem(settings->place, "the device has failed");
	_exit(EXIT_FAILURE); /* other threads may still be using it */
}

bool listen_for_files(const struct settings *settings, const char *path)
{
	int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct rdma_event_channel *events;
	struct rdma_cm_id *listener = NULL;
	bool all_well = false;

	if (directory < 0 || faccessat(directory, ".", W_OK, AT_EACCESS)) {
		display_problem(path, strerror(errno));
		return false;
	}
	events = rdma_create_event_channel();
	if (!events || rdma_create_id(events, &listener, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(listener, settings->address) || rdma_listen(listener, BACKLOG))
		display_problem(settings->place, strerror(errno));
	else
		all_well = serve_senders(settings, listener, directory);
	if (listener)
		rdma_destroy_id(listener);
	if (events)
		rdma_destroy_event_channel(events);
	close(directory);
	return all_well;
}
