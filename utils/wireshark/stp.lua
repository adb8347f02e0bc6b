-- SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
-- Wireshark's view of STP's wire version 2, as docs/protocol.md describes it. It leaves standard
-- RoCEv2 to the InfiniBand dissector. Its name is rdma_stp, since stp is the spanning tree protocol.

local ROCE_PORT, VERSION = 4791, 2
local BTH_SIZE, CRC_SIZE = 12, 4
local UD_SEND_ONLY, CNP, STREAM, HELLO = 0x64, 0x81, 0xd4, 0xd7
local ACK, FIRST_NAK = 0x11, 0x20
local MAD_START, HELLO_SIZE, HELLO_FIELDS = 20, 56, 28
local STREAM_HEADER_SIZE, PREFIX_SIZE, QPS_IN_BLOCK = 24, 4, 8192

local protocol = Proto("rdma_stp", "STP scheduled transfer")
local infiniband = DissectorTable.get("udp.port"):get_dissector(ROCE_PORT)
local malformed = ProtoExpert.new("rdma_stp.malformed", "Not well formed for STP version 2",
	expert.group.MALFORMED, expert.severity.ERROR)
local unframed = ProtoExpert.new("rdma_stp.unframed", "The capture lacks the start of this frame",
	expert.group.SEQUENCE, expert.severity.NOTE)
protocol.experts = { malformed, unframed }

-- Layouts

local fields = {}

-- A layout is a list of these. `shown` puts the value in the summary, and `bits` names its flags.
local function field(name, title, size, options)
	local kind = size <= 4 and ProtoField.uint32 or ProtoField.uint64

	options = options or {}
	fields[name] = kind("rdma_stp." .. name, title, options.base or base.DEC, options.names, options.mask)
	for _, bit in ipairs(options.bits or {}) do
		fields[bit[1]] = ProtoField.bool("rdma_stp." .. bit[1], bit[2], 8 * size, nil, bit[3])
	end
	return { name = name, size = size, shown = options.shown, bits = options.bits }
end

local function reserved(size)
	return { size = size }
end

local function size_of(layout)
	local size = 0

	for _, item in ipairs(layout) do
		size = size + item.size
	end
	return size
end

local SHOWN, HEX = { shown = true }, { base = base.HEX }
local STATES = { [0] = "waiting", "running", "cancelled", "faulted", "too long", "done" }
local MARKS = { [0] = "short", "long", "withdrawn", "spoiled" }
local CLEAR_TO_SEND, REQUEST_TO_SEND, VOID, CHECKED, PADDED = 1, 2, 4, 8, 16

local version = field("version", "Version", 1)
local address = field("address", "Address", 8, HEX)
local rkey = field("rkey", "R_Key", 4, HEX)
local question = field("question", "Question", 4, HEX)
local source_qp = field("source_qp", "Source QP", 4, HEX)
local pkey = field("pkey", "P_Key", 2, HEX)

local DETH = { field("qkey", "Q_Key", 4, HEX), source_qp }
local FETH = { field("flush", "Scope and type of FLUSH", 4, HEX) }
local RETH = { address, rkey, field("message", "Length of the message", 4) }
local ATOMIC = { address, rkey, field("swap_or_add", "Swap or add", 8, HEX), field("compare", "Compare", 8, HEX) }
local AETH = { field("syndrome", "Syndrome", 1, HEX), field("msn", "MSN", 3) }
local ORIGINAL = { field("original", "Original value", 8, HEX) }
local IMMEDIATE = { field("immediate", "Immediate data", 4, HEX) }
local IETH = { field("invalidate", "Key to invalidate", 4, HEX) }
local LONG = {
	version, field("state", "State", 1, { names = STATES }), field("round", "Round", 2), source_qp,
	field("serial", "Serial", 4, SHOWN), field("offset", "Offset", 8, SHOWN),
	field("limit", "Length, or how far the memory is ready", 8),
}
local OPENING = { version, field("name_length", "Length of the name", 1), reserved(6), question }
local AVAILABLE = {
	version, field("found", "Found", 1, SHOWN), field("rights", "Rights", 2, HEX), reserved(4), question,
	rkey, address, field("length", "Length", 8, SHOWN), reserved(4),
}
local GREETING = {
	field("hello.lowest_version", "Lowest version", 1),
	field("hello.highest_version", "Highest version", 1),
	field("hello.flags", "Flags", 2, { base = base.HEX, bits = {
		{ "hello.agreed", "Agreed", 1 }, { "hello.crc", "CRC", 2 }, { "hello.reset", "Reset", 4 },
		{ "hello.plain", "Plain", 8 }, { "hello.query", "Query", 16 }, { "hello.alive", "Alive", 32 },
		{ "hello.absent", "Absent", 64 },
	} }),
	field("hello.source_qp", "Source QP", 4, HEX), field("hello.dest_qp", "Destination QP", 4, HEX),
	field("hello.cookie", "Cookie", 4, HEX), field("hello.echo", "Echo", 4, HEX),
	field("hello.credit", "Credit", 4, SHOWN), field("hello.max_datagram", "Largest UDP payload", 4),
}
local STREAM_HEADER = {
	reserved(2), pkey, reserved(1), field("stream.dest_block", "Destination block", 3, { mask = 0xffe000 }),
	field("stream.flags", "Flags", 1, { base = base.HEX, bits = {
		{ "stream.clear_to_send", "Clear_To_Send", CLEAR_TO_SEND },
		{ "stream.request_to_send", "Request_To_Send", REQUEST_TO_SEND },
		{ "stream.void", "Void", VOID }, { "stream.checked", "Checked", CHECKED },
		{ "stream.padded", "Padded", PADDED }, { "stream.ack_request", "AckReq", 128 },
	} }),
	field("stream.number", "Number", 3, SHOWN), field("stream.connection", "Connection", 4, HEX),
	field("stream.offset", "Offset", 4, SHOWN), field("stream.arrived", "Arrived", 4, SHOWN),
}
local REPORT = {
	field("report.ranges", "Ranges", 1, SHOWN), field("report.highest_number", "Highest number", 3),
	field("report.window", "Window", 4, SHOWN), field("report.serial", "Serial", 2),
	field("report.delay", "Delay, in units of 4 us", 2), field("report.marks", "ECN marks", 2),
	field("report.padded_number", "Latest padded number", 2),
	field("report.idle_window", "Window after a pause, in KiB", 2),
	field("report.duplicates", "Duplicates", 1), reserved(1),
}
local RANGE = { field("range.start", "Received from", 4), field("range.end", "Received to", 4) }
local VOID_LENGTH = { field("stream.withdrawn", "Withdrawn bytes", 4, SHOWN) }
local HEADER_CRC = { field("stream.header_crc", "CRC of the headers", 4, HEX) }
local PREFIX = {
	reserved(2), field("frame.traffic_class", "Traffic class", 1, HEX), field("frame.hop_limit", "Hop limit", 1),
}

field("stream.source_block", "Source block", 3, { mask = 0x001fff })
field("stream.length", "Bytes of the stream", 4)
field("payload_length", "Payload length", 4)
field("crc", "CRC", 4, HEX)
fields.packet = ProtoField.string("rdma_stp.packet", "Packet")
fields.payload = ProtoField.bytes("rdma_stp.payload", "Payload")
fields.name = ProtoField.string("rdma_stp.name", "Name")

-- By opcode: a name, then the layouts that follow the BTH. An opening's lies in its payload.
local KINDS = {
	[0x00] = { "SEND_FIRST" }, [0x01] = { "SEND_MIDDLE" },
	[0x02] = { "SEND_LAST" }, [0x03] = { "SEND_LAST_IMM", IMMEDIATE },
	[0x04] = { "SEND_ONLY" }, [0x05] = { "SEND_ONLY_IMM", IMMEDIATE },
	[0x06] = { "WRITE_FIRST", RETH }, [0x07] = { "WRITE_MIDDLE" },
	[0x08] = { "WRITE_LAST" }, [0x09] = { "WRITE_LAST_IMM", IMMEDIATE },
	[0x0a] = { "WRITE_ONLY", RETH }, [0x0b] = { "WRITE_ONLY_IMM", RETH, IMMEDIATE },
	[0x0c] = { "READ_REQUEST", RETH },
	[0x0d] = { "READ_RESPONSE_FIRST", AETH }, [0x0e] = { "READ_RESPONSE_MIDDLE" },
	[0x0f] = { "READ_RESPONSE_LAST", AETH }, [0x10] = { "READ_RESPONSE_ONLY", AETH },
	[ACK] = { "ACK", AETH }, [0x12] = { "ATOMIC_ACK", AETH, ORIGINAL },
	[0x13] = { "COMPARE_SWAP", ATOMIC }, [0x14] = { "FETCH_ADD", ATOMIC },
	[0x16] = { "SEND_LAST_INV", IETH }, [0x17] = { "SEND_ONLY_INV", IETH },
	[0x1c] = { "FLUSH", FETH, RETH }, [0x1d] = { "ATOMIC_WRITE", RETH },
	[0x64] = { "SEND_ONLY", DETH }, [0x65] = { "SEND_ONLY_IMM", DETH, IMMEDIATE },
	[CNP] = { "CNP" },
	[0xca] = { "LONG_REQUEST", LONG, has_version = true },
	[0xcc] = { "LONG_ANSWER", LONG, has_version = true },
	[0xcf] = { "LONG_DATA", LONG, has_version = true },
	[0xd1] = { "REQUEST_MEMORY_REGION", OPENING, has_version = true, in_payload = true },
	[0xd2] = { "MEMORY_REGION_AVAILABLE", AVAILABLE, has_version = true, in_payload = true },
	[HELLO] = { "HELLO", { reserved(HELLO_FIELDS) }, GREETING, in_payload = true },
	[0xd8] = { "PING", is_for_link = true }, [0xdb] = { "PONG", is_for_link = true },
}
for opcode = 0x00, 0x0b do
	KINDS[0x20 + opcode] = KINDS[opcode]
end

local opcode_names = {}
for opcode, kind in pairs(KINDS) do
	opcode_names[opcode] = kind[1]
	kind.size = BTH_SIZE
	for index = 2, #kind do
		kind.size = kind.size + size_of(kind[index])
	end
	kind.headers = kind.in_payload and BTH_SIZE or kind.size
end

local function bth(fifth_byte)
	return {
		field("opcode", "Opcode", 1, { base = base.HEX, names = opcode_names }),
		field("flags", "Solicited event and pad count", 1, HEX), pkey, fifth_byte,
		field("qp", "Destination QP", 3, HEX), field("ack_request", "AckReq, and a frame's path MTU", 1, HEX),
		field("psn", "PSN", 3, SHOWN),
	}
end

local PLAIN_BTH = bth(field("congestion", "FECN and BECN", 1, HEX))
local FRAME_BTH = bth(field("frame.mark", "Mark", 1, { names = MARKS }))

protocol.fields = fields

local function has_flag(flags, flag)
	return flags % (2 * flag) >= flag
end

-- A view is a `buffer`, a `tree` to add to, a position `at` and the words of a `summary`.
local function add_layout(view, layout)
	for _, item in ipairs(layout) do
		local bytes = view.buffer(view.at, item.size)
		local node = item.name and view.tree:add(fields[item.name], bytes)

		for _, bit in ipairs(item.bits or {}) do
			node:add(fields[bit[1]], bytes)
			if has_flag(bytes:uint(), bit[3]) then
				table.insert(view.summary, bit[2])
			end
		end
		if item.shown then
			table.insert(view.summary, item.name:match("[^.]*$") .. "=" .. tostring(bytes:uint64()))
		end
		view.at = view.at + item.size
	end
end

-- Packets

-- `bytes` start at the BTH, and hold as much of the payload as is known. Returns a summary.
local function add_packet(tree, bytes, length, bth_layout)
	local kind = KINDS[bytes(0, 1):uint()]
	local title = ("%s QP=0x%06x"):format(kind[1], bytes(5, 3):uint())
	local view = { buffer = bytes, tree = tree, at = 0, summary = { title } }
	local is_whole = bytes:len() >= kind.size

	add_layout(view, bth_layout)
	if kind.headers + length < kind.size
		or kind.has_version and is_whole and bytes(BTH_SIZE, 1):uint() ~= VERSION then
		tree:add_proto_expert_info(malformed)
		return title
	end
	if kind == KINDS[ACK] and is_whole and bytes(BTH_SIZE, 1):uint() >= FIRST_NAK then
		view.summary[1] = title:gsub("^ACK", "NAK")
	end
	for index = 2, is_whole and #kind or 0 do
		add_layout(view, kind[index])
	end
	if is_whole and bytes:len() > view.at then
		if kind[2] == OPENING then
			tree:add(fields.name, bytes(view.at))
			table.insert(view.summary, "name=" .. bytes(view.at):string())
		else
			tree:add(fields.payload, bytes(view.at))
		end
	end
	tree:add(fields.payload_length, length):set_generated()
	table.insert(view.summary, "bytes=" .. length)
	return table.concat(view.summary, " ")
end

local function dissect_plain(buffer, tree, kind)
	local crc_at = buffer:reported_len() - CRC_SIZE
	local payload_end = crc_at - buffer(1, 1):bitfield(2, 2)
	local summary

	if payload_end < kind.headers then
		tree:add_proto_expert_info(malformed)
		return kind[1]
	end
	summary = add_packet(tree, buffer(0, math.min(payload_end, buffer:len())):tvb(),
		payload_end - kind.headers, PLAIN_BTH)
	tree:add(fields.packet, summary):set_generated()
	if buffer:len() == buffer:reported_len() then
		tree:add(fields.crc, buffer(crc_at, CRC_SIZE))
	end
	return summary
end

-- Finding the frames of a stream. Only their headers are put together, so a frame shows in the
-- datagram that completes those. `need` is the offset of the next byte of them, or nil if unknown.

local WRAP, MOST_HELD, FIRST_NUMBERS = 2 ^ 32, 4096, 64
local streams, found

function protocol.init()
	streams, found = {}, {}
end

local function distance(from, to)
	return math.floor((to - from + WRAP / 2) % WRAP - WRAP / 2)
end

local function number_in(text, first, last)
	local number = 0

	for index = first, last do
		number = 256 * number + text:byte(index)
	end
	return number
end

-- How many bytes of the frame that starts with `text` are decoded, or nil if it is none.
local function wanted_of(text)
	local kind

	if #text <= PREFIX_SIZE then
		return PREFIX_SIZE + 1
	end
	kind = KINDS[text:byte(PREFIX_SIZE + 1)]
	return kind and PREFIX_SIZE + kind.headers + (kind.in_payload and number_in(text, 1, 2) or 0)
end

local function looks_like_frame(text, block)
	local kind = #text >= PREFIX_SIZE + BTH_SIZE and KINDS[text:byte(5)]

	return kind and text:byte(6) % 16 == 0 and number_in(text, 7, 8) == 0xffff and MARKS[text:byte(9)]
		and math.floor(number_in(text, 10, 12) / QPS_IN_BLOCK) == (kind.is_for_link and 0 or block)
end

local function lose_track(stream)
	stream.need, stream.partial, stream.held = nil, "", {}
end

-- Takes what it can from a stretch, and returns whether that was anything.
local function read_stretch(stream, stretch, frames)
	local first = stream.need

	while stream.need do
		local at, wanted = distance(stretch.offset, stream.need), wanted_of(stream.partial)

		if not wanted then
			table.insert(frames, { is_malformed = true })
			lose_track(stream)
		elseif #stream.partial == wanted then
			local text = stream.partial
			local size = PREFIX_SIZE + KINDS[text:byte(PREFIX_SIZE + 1)].headers + number_in(text, 1, 2)

			table.insert(frames, { text = text, offset = (stream.need - wanted) % WRAP, size = size })
			stream.need, stream.partial = (stream.need + size - wanted) % WRAP, ""
		elseif at >= 0 and at < #stretch.text then
			local part = stretch.text:sub(at + 1, at + wanted - #stream.partial)

			stream.need, stream.partial = (stream.need + #part) % WRAP, stream.partial .. part
		else
			break
		end
	end
	return stream.need ~= first
end

local function read_held(stream, frames)
	local has_moved = true

	while has_moved and stream.need do
		local held = stream.held

		has_moved, stream.held = false, {}
		for _, stretch in ipairs(held) do
			has_moved = read_stretch(stream, stretch, frames) or has_moved
			if stream.need and distance(stream.need, stretch.offset) > 0 then
				table.insert(stream.held, stretch)
			end
		end
	end
end

local function stream_named(name, number)
	streams[name] = streams[name] or { need = number <= FIRST_NUMBERS and 0 or nil, partial = "", held = {} }
	return streams[name]
end

local function find_frames(pinfo, datagram, stretch)
	local blocks, connection = datagram(5, 3):uint(), datagram(12, 4):uint()
	local to, from = math.floor(blocks / QPS_IN_BLOCK), blocks % QPS_IN_BLOCK
	local name = "%s %d %s %d " .. connection
	local source, destination = tostring(pinfo.src), tostring(pinfo.dst)
	local stream = stream_named(name:format(source, from, destination, to), datagram(9, 3):uint())
	local opposite = streams[name:format(destination, to, source, from)]
	local frames = {}

	-- The receiver has what the capture has missed, so no repair will bring it.
	if opposite and opposite.need and distance(opposite.need, datagram(20, 4):uint()) > 0
		and opposite ~= stream then
		lose_track(opposite)
	end
	if #stream.held == MOST_HELD then
		lose_track(stream)
	end
	if not stream.need and looks_like_frame(stretch.text, to) then
		stream.need = stretch.offset
	end
	if not stream.need then
		frames.is_unframed = #stretch.text > 0
	elseif read_stretch(stream, stretch, frames) then
		read_held(stream, frames)
	elseif #stretch.text > 0 and distance(stream.need, stretch.offset) > 0 then
		table.insert(stream.held, stretch)
	end
	return frames
end

-- Datagrams of a stream

local function add_frame(view, stretch, frame)
	local at = distance(stretch.offset, frame.offset)
	local bytes, tree, summary

	if at >= 0 and at + #frame.text <= #stretch.text then
		bytes = view.buffer(view.at + at, math.min(frame.size, #stretch.text - at)):tvb()
	else
		bytes = ByteArray.new(frame.text, true):tvb("Reassembled headers")
	end
	tree = view.tree:add(bytes(), "Frame")
	add_layout({ buffer = bytes, tree = tree, at = 0 }, PREFIX)
	summary = add_packet(tree, bytes(PREFIX_SIZE):tvb(), bytes(0, 2):uint(), FRAME_BTH)
	tree:append_text(": " .. summary)
	tree:add(fields.packet, summary):set_generated()
	table.insert(view.summary, "| " .. summary)
end

-- The layouts between the header and the stretch, as far as they were captured.
local function sections_of(datagram)
	local flags, sections = datagram(8, 1):uint(), {}

	if has_flag(flags, CLEAR_TO_SEND) then
		sections[1] = REPORT
		for _ = 1, datagram:len() > STREAM_HEADER_SIZE and datagram(STREAM_HEADER_SIZE, 1):uint() or 0 do
			table.insert(sections, RANGE)
		end
	end
	if has_flag(flags, VOID) or has_flag(flags, CHECKED) then
		table.insert(sections, has_flag(flags, VOID) and VOID_LENGTH or HEADER_CRC)
	end
	return sections
end

-- `datagram` is what was captured of its `size` bytes. `place` tells it from all others.
local function dissect_datagram(datagram, size, pinfo, tree, place)
	local view = { buffer = datagram, tree = tree, at = 0, summary = { "STREAM" } }
	local flags, crc_at = datagram(8, 1):uint(), size - CRC_SIZE
	local stretch, length

	add_layout(view, STREAM_HEADER)
	tree:add(fields["stream.source_block"], datagram(5, 3))
	for _, section in ipairs(sections_of(datagram)) do
		if view.at + size_of(section) <= datagram:len() then
			add_layout(view, section)
		else
			view.at = view.at + size_of(section)
		end
	end
	if view.at > crc_at or flags % 128 >= 32 or has_flag(flags, VOID) and has_flag(flags, CHECKED) then
		tree:add_proto_expert_info(malformed)
		return "STREAM"
	end
	length = (has_flag(flags, VOID) or has_flag(flags, PADDED)) and 0 or crc_at - view.at
	tree:add(fields["stream.length"], length):set_generated()
	table.insert(view.summary, "bytes=" .. length)

	length = math.min(length, datagram:len() - view.at)
	stretch = { offset = datagram(16, 4):uint(), text = length > 0 and datagram(view.at, length):raw() or "" }
	found[place] = found[place] or find_frames(pinfo, datagram, stretch)
	for _, frame in ipairs(found[place]) do
		if frame.is_malformed then
			tree:add_proto_expert_info(malformed)
		else
			add_frame(view, stretch, frame)
		end
	end
	if found[place].is_unframed then
		tree:add_proto_expert_info(unframed)
	end
	if datagram:len() == size then
		tree:add(fields.crc, datagram(crc_at, CRC_SIZE))
	end
	return table.concat(view.summary, " ")
end

-- A capture on a host sees an offloaded send before it is cut, and received ones after they are merged.
local function segment_size_of(buffer)
	local text = buffer():raw()
	local at = text:find(text:sub(1, 8), STREAM_HEADER_SIZE + CRC_SIZE + 1, true)

	while at and text:sub(at + 12, at + 15) ~= text:sub(13, 16) do
		at = text:find(text:sub(1, 8), at + 1, true)
	end
	return at and at - 1 or buffer:reported_len()
end

local function dissect_run(buffer, pinfo, tree)
	local step, summaries = segment_size_of(buffer), {}

	for at = 0, buffer:len() - STREAM_HEADER_SIZE, step do
		local size = math.min(step, buffer:reported_len() - at)
		local bytes = buffer(at, math.min(size, buffer:len() - at))

		table.insert(summaries, dissect_datagram(bytes:tvb(), size, pinfo, tree:add(protocol, bytes),
			pinfo.number .. " " .. at))
	end
	return table.concat(summaries, "; ")
end

local function is_hello_to_qp1(buffer)
	return buffer:len() >= MAD_START + HELLO_SIZE and buffer(0, 1):uint() == UD_SEND_ONLY
		and buffer(5, 3):uint() == 1 and buffer(MAD_START + 1, 1):uint() == 0x0f
		and buffer(MAD_START + 24, 4):string() == "STPH"
end

local function dissect_mad(buffer, tree)
	local view = { buffer = buffer, tree = tree, at = MAD_START + HELLO_FIELDS, summary = { "HELLO QP=0x000001" } }

	add_layout(view, GREETING)
	return table.concat(view.summary, " ")
end

function protocol.dissector(buffer, pinfo, tree)
	local opcode = buffer:len() >= BTH_SIZE and buffer(0, 1):uint() or 0
	local summary

	if opcode == STREAM and buffer:len() >= STREAM_HEADER_SIZE then
		summary = dissect_run(buffer, pinfo, tree)
	elseif opcode >= CNP and KINDS[opcode] then
		summary = dissect_plain(buffer, tree:add(protocol, buffer()), KINDS[opcode])
	else
		infiniband:call(buffer, pinfo, tree)
		if not is_hello_to_qp1(buffer) then
			return
		end
		summary = dissect_mad(buffer, tree:add(protocol, buffer()))
	end
	pinfo.cols.protocol = "RDMA_STP"
	pinfo.cols.info = summary
end

DissectorTable.get("udp.port"):add(ROCE_PORT, protocol)
