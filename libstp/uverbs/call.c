// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <string.h>
#include <sys/ioctl.h>

#include "uverbs.h"

#define MAX_ATTRIBUTES 5

union request {
	struct ib_uverbs_ioctl_hdr header;
	u8 bytes[sizeof(struct ib_uverbs_ioctl_hdr) +
		 MAX_ATTRIBUTES * sizeof(struct ib_uverbs_attr)];
};

static union request new_request(u16 method)
{
	return (union request){ .header = { .length = sizeof(struct ib_uverbs_ioctl_hdr),
					    .object_id = UVERBS_OBJECT_DEVICE,
					    .method_id = method,
					    .driver_id = STP_DRIVER_ID } };
}

static int submit(struct stp_device *device, union request *request)
{
	return ioctl(stp_uverbs_of(device)->fd, RDMA_VERBS_IOCTL, request) ? -errno : 0;
}

static void add(struct ib_uverbs_ioctl_hdr *header, u16 id, struct stp_bytes bytes, bool is_input)
{
	struct ib_uverbs_attr *attribute = &header->attrs[header->num_attrs];

	if (!bytes.size)
		return;
	header->num_attrs++;
	header->length += sizeof(*attribute);
	*attribute = (struct ib_uverbs_attr){ .attr_id = id,
					      .len = bytes.size,
					      .flags = UVERBS_ATTR_F_MANDATORY };
	/* An input that fits takes the pointer's place. */
	if (is_input && bytes.size <= sizeof(attribute->data))
		memcpy(&attribute->data, bytes.start, bytes.size);
	else
		attribute->data = (uintptr_t)bytes.start;
}

int stp_uverbs_call(struct stp_device *device, const struct stp_call *call)
{
	union request request = new_request(UVERBS_METHOD_INVOKE_WRITE);
	u64 command = call->command;

	add(&request.header, UVERBS_ATTR_WRITE_CMD, STP_BYTES(command), true);
	add(&request.header, UVERBS_ATTR_CORE_IN, call->in, true);
	add(&request.header, UVERBS_ATTR_CORE_OUT, call->out, false);
	add(&request.header, UVERBS_ATTR_UHW_IN, call->driver_in, true);
	add(&request.header, UVERBS_ATTR_UHW_OUT, call->driver_out, false);
	return submit(device, &request);
}

static void add_object(struct ib_uverbs_ioctl_hdr *header, u16 id, u32 handle)
{
	header->attrs[header->num_attrs++] = (struct ib_uverbs_attr){
		.attr_id = id, .flags = UVERBS_ATTR_F_MANDATORY, .data = handle
	};
	header->length += sizeof(struct ib_uverbs_attr);
}

int stp_uverbs_direct(struct stp_device *device, enum stp_direct_command command, stp_handle object,
		      void *arguments)
{
	union request request = new_request(STP_METHOD_DIRECT);
	struct stp_direct_shape shape = stp_direct_shape(command);
	struct stp_bytes bytes = { arguments, shape.size };
	u64 number = command;
	int error;

	add(&request.header, STP_DIRECT_ATTR_COMMAND, STP_BYTES(number), true);
	if (shape.target != STP_ON_DEVICE)
		add_object(&request.header,
			   shape.target == STP_ON_PD ? STP_DIRECT_ATTR_PD : STP_DIRECT_ATTR_QP,
			   stp_uverbs_handle(object));
	add(&request.header, STP_DIRECT_ATTR_IN, bytes, true);
	add(&request.header, STP_DIRECT_ATTR_OUT, bytes, false);
	error = submit(device, &request);
	return error == -EPROTONOSUPPORT ? -EOPNOTSUPP : error;
}

int stp_uverbs_watch(struct stp_device *device, u32 region_handle)
{
	union request request = new_request(STP_METHOD_CHECK_WHOLE);
	u64 counter = (uintptr_t)&device->unmappings;

	add_object(&request.header, STP_WHOLE_ATTR_MR, region_handle);
	add(&request.header, STP_WHOLE_ATTR_COUNTER, STP_BYTES(counter), true);
	return submit(device, &request);
}

/* Newer kernels would take the number of a wrapped GET_CONTEXT for a list of descriptors. */
int stp_uverbs_get_context(struct stp_device *device)
{
	union request context = new_request(UVERBS_METHOD_GET_CONTEXT);
	union request events = new_request(UVERBS_METHOD_ASYNC_EVENT_ALLOC);
	int error = submit(device, &context);

	events.header.object_id = UVERBS_OBJECT_ASYNC_EVENT;
	add_object(&events.header, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, 0);
	if (!error)
		error = submit(device, &events);
	device->async_fd = (int)events.header.attrs[0].data_s64;
	return error;
}
