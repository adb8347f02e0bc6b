-- SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
-- Wireshark's view of STP's own packets, as docs/protocol.md describes them. It leaves standard
-- RoCEv2 to the InfiniBand dissector. Its name is rdma_stp, since stp is the spanning tree protocol.

local ROCE_PORT = 4791
local BTH_SIZE, ICRC_SIZE = 12, 4
local UD_SEND_ONLY, MAD_START, MAD_SIZE = 0x64, 20, 256

local protocol = Proto("rdma_stp", "STP scheduled transfer")
local infiniband = DissectorTable.get("udp.port"):get_dissector(ROCE_PORT)
local malformed = ProtoExpert.new("rdma_stp.malformed", "Not a packet of STP version 1",
	expert.group.MALFORMED, expert.severity.ERROR)
protocol.experts = { malformed }

local fields = {}

-- A layout is a list of these. `shown` puts the value in the Info column.
local function field(name, title, size, options)
	local kind = size <= 4 and ProtoField.uint32 or ProtoField.uint64

	options = options or {}
	fields[name] = fields[name]
		or kind("rdma_stp." .. name, title, options.base or base.DEC, options.names)
	return { name = name, size = size, shown = options.shown }
end

local function reserved(size)
	return { size = size }
end

local function joined(first, second)
	local both = {}

	for _, layout in ipairs({ first, second }) do
		for _, item in ipairs(layout) do
			both[#both + 1] = item
		end
	end
	return both
end

local SHOWN, HEX = { shown = true }, { base = base.HEX }
local STREAMS = { [0] = "request", "response", "long" }
local STATES = { [0] = "waiting", "running", "cancelled", "faulted", "too long", "done" }
local OPERATIONS = {
	[0x04] = "SEND", [0x05] = "SEND with immediate", [0x17] = "SEND with invalidate",
	[0x0a] = "WRITE", [0x0b] = "WRITE with immediate", [0x0c] = "READ",
}

local version = field("version", "Version", 1)
local cookie = field("cookie", "Cookie", 4, HEX)
local length = field("length", "Length", 8, SHOWN)
local address = field("address", "Address", 8, HEX)
local rkey = field("rkey", "R_Key", 4, HEX)
local stream = field("stream", "Stream", 1, { names = STREAMS })
local question = field("question", "Question", 4, HEX)

local SCHEDULED = { version, stream, field("offset", "Offset", 6, SHOWN), cookie }
local REQUEST = joined(SCHEDULED, {
	field("operation", "Operation", 1, { base = base.HEX, names = OPERATIONS }), reserved(3),
	field("sender_cookie", "Sender's cookie", 4, HEX), length, address, rkey,
	field("immediate", "Immediate data, or key to invalidate", 4, HEX),
})
local GRANT = {
	version, stream, field("arrived", "Arrived", 6, SHOWN), cookie,
	field("window", "Window", 4, SHOWN), field("duplicates", "Duplicates", 2),
	field("declared", "Declared", 6),
}
local RANGE = { field("range.start", "Received from", 4), field("range.end", "Received to", 4) }
local LONG = {
	version, field("state", "State", 1, { names = STATES }), field("round", "Round", 2), cookie,
	field("serial", "Serial", 4, SHOWN), field("offset", "Offset", 8, SHOWN),
	field("limit", "Length, or how far the memory is ready", 8),
}
local OPENING = { version, field("name_length", "Length of the name", 1), reserved(2), cookie, question }
local AVAILABLE = {
	version, field("found", "Found", 1, SHOWN), field("rights", "Rights", 2, HEX), cookie, question,
	rkey, address, length, reserved(4),
}
local HELLO = {
	field("hello.lowest_version", "Lowest version", 1),
	field("hello.highest_version", "Highest version", 1),
	field("hello.flags", "Flags (1 agreed, 2 CRC, 4 room query, 8 room answer)", 2, HEX),
	field("hello.source_qp", "Source QP", 4, HEX), field("hello.dest_qp", "Destination QP", 4, HEX),
	cookie, field("hello.echo", "Echo", 4, HEX), field("hello.credit", "Credit", 4, SHOWN),
	field("hello.max_datagram", "Largest UDP payload", 4), field("hello.incarnation", "Incarnation", 8),
}

fields.payload = ProtoField.bytes("rdma_stp.payload", "Payload")
fields.payload_length = ProtoField.uint32("rdma_stp.payload_length", "Payload length")
fields.name = ProtoField.string("rdma_stp.name", "Name")
fields.icrc = ProtoField.uint32("rdma_stp.icrc", "ICRC", base.HEX)

local function size_of(layout)
	local size = 0

	for _, item in ipairs(layout) do
		size = size + item.size
	end
	return size
end

local function add_layout(packet, layout, offset)
	for _, item in ipairs(layout) do
		local bytes = packet.buffer(offset, item.size)

		if item.name then
			packet.tree:add(fields[item.name], bytes)
		end
		if item.shown then
			packet.info = ("%s %s=%s"):format(packet.info, item.name, tostring(bytes:uint64()))
		end
		offset = offset + item.size
	end
	return offset
end

-- Each of these takes what follows the layout: `size` bytes, of which `kept` were captured.
local function add_payload(packet, offset, size, kept)
	packet.tree:add(fields.payload_length, size):set_generated()
	packet.info = ("%s bytes=%d"):format(packet.info, size)
	if kept > 0 then
		packet.tree:add(fields.payload, packet.buffer(offset, kept))
	end
end

local function add_ranges(packet, offset, size, kept)
	for start = offset, offset + kept - size_of(RANGE), size_of(RANGE) do
		add_layout(packet, RANGE, start)
	end
	packet.info = ("%s holes=%d"):format(packet.info, math.floor(size / size_of(RANGE)))
end

local function add_name(packet, offset, _, kept)
	local name = packet.buffer(offset, math.min(kept, packet.buffer(BTH_SIZE + 1, 1):uint()))

	packet.tree:add(fields.name, name)
	packet.info = ("%s name=%s"):format(packet.info, name:string())
end

local KINDS = {
	[0xc0] = { name = "Data", layout = SCHEDULED, rest = add_payload, lacks_icrc = true },
	[0xc3] = { name = "Data with CRC", layout = SCHEDULED, rest = add_payload },
	[0xc5] = { name = "Request_To_Send", layout = REQUEST },
	[0xc6] = { name = "Clear_To_Send", layout = GRANT, rest = add_ranges },
	[0xc9] = { name = "Request_State", layout = SCHEDULED },
	[0xca] = { name = "Long_Request", layout = LONG },
	[0xcc] = { name = "Long_Answer", layout = LONG },
	[0xcf] = { name = "Long_Data", layout = LONG, rest = add_payload },
	[0xd1] = { name = "Request_Memory_Region", layout = OPENING, rest = add_name },
	[0xd2] = { name = "Memory_Region_Available", layout = AVAILABLE },
}

local opcode_names = {}
for opcode, kind in pairs(KINDS) do
	opcode_names[opcode] = kind.name
end

local BTH = {
	field("opcode", "Opcode", 1, { base = base.HEX, names = opcode_names }),
	field("flags", "Solicited event and pad count", 1, HEX), field("pkey", "P_Key", 2, HEX),
	reserved(1), field("qp", "Destination QP", 3, HEX), field("ack_request", "AckReq", 1, HEX),
	field("psn", "PSN, or packet number", 3, SHOWN),
}

protocol.fields = fields

local function dissect_own(packet, kind)
	local buffer = packet.buffer
	local headers = BTH_SIZE + size_of(kind.layout)
	local icrc_at = buffer:reported_len() - (kind.lacks_icrc and 0 or ICRC_SIZE)
	local payload_end = icrc_at - buffer(1, 1):bitfield(2, 2)

	if payload_end < headers or buffer:len() > BTH_SIZE and buffer(BTH_SIZE, 1):uint() ~= 1 then
		packet.tree:add_proto_expert_info(malformed)
		return
	end
	packet.info = ("%s QP=0x%06x"):format(kind.name, buffer(5, 3):uint())
	add_layout(packet, BTH, 0)
	if buffer:len() < headers then
		return
	end
	add_layout(packet, kind.layout, BTH_SIZE)
	if kind.rest then
		kind.rest(packet, headers, payload_end - headers, math.min(payload_end, buffer:len()) - headers)
	end
	if not kind.lacks_icrc and buffer:len() == buffer:reported_len() then
		packet.tree:add(fields.icrc, buffer(icrc_at, ICRC_SIZE))
	end
end

local function is_hello(buffer)
	return buffer:len() >= MAD_START + MAD_SIZE and buffer(0, 1):uint() == UD_SEND_ONLY
		and buffer(5, 3):uint() == 1 and buffer(MAD_START + 1, 1):uint() == 0x0f
		and buffer(MAD_START + 24, 4):string() == "STPH"
end

function protocol.dissector(buffer, pinfo, tree)
	local kind = buffer:len() >= BTH_SIZE and KINDS[buffer(0, 1):uint()]
	local packet = { buffer = buffer, info = "Hello" }

	if not kind then
		infiniband:call(buffer, pinfo, tree)
		if not is_hello(buffer) then
			return
		end
	end
	packet.tree = tree:add(protocol, buffer())
	if kind then
		packet.info = kind.name
		dissect_own(packet, kind)
	else
		add_layout(packet, HELLO, MAD_START + 28)
	end
	pinfo.cols.protocol = "RDMA_STP"
	pinfo.cols.info = packet.info
end

DissectorTable.get("udp.port"):add(ROCE_PORT, protocol)
