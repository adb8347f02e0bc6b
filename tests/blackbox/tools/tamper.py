# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""usage: tamper.py damage-few|damage-long|mark-congested

Sends each RoCEv2 packet that leaves by eth0 a second time, changed so, and with no UDP checksum.
"""
import random
import socket
import sys

ETH_P_ALL = 3
IP = 14
UDP = IP + 20
PORT = (4791).to_bytes(2, 'big')


def is_roce(frame: bytes) -> bool:
    return (frame[IP - 2:IP + 1] == b'\x08\x00\x45' and frame[IP + 9] == socket.IPPROTO_UDP
            and frame[UDP + 2:UDP + 4] == PORT)


def damage_few(frame: bytearray) -> None:
    if len(frame) > UDP + 500 and random.randrange(100) == 0:
        frame[UDP + 100:UDP + 104] = b'\0\xba\xdb\xad'


def damage_long(frame: bytearray) -> None:
    if len(frame) > UDP + 900:
        frame[UDP + 100:UDP + 104] = frame[UDP + 200:UDP + 204]


def mark_congested(frame: bytearray) -> None:
    if frame[IP + 1] & 3:
        frame[IP + 1] |= 3
        frame[IP + 10:IP + 12] = bytes(2)
        checksum = -int.from_bytes(frame[IP:UDP], 'big') % 0xffff
        frame[IP + 10:IP + 12] = checksum.to_bytes(2, 'big')


def main() -> None:
    change = {'damage-few': damage_few, 'damage-long': damage_long,
              'mark-congested': mark_congested}[sys.argv[1]]
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
    link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 20)
    link.bind(('eth0', ETH_P_ALL))
    print('ready', flush=True)
    while True:
        frame, (_, _, kind, _, _) = link.recvfrom(65536)
        if kind == socket.PACKET_OUTGOING and is_roce(frame):
            copy = bytearray(frame)
            copy[UDP + 6:UDP + 8] = bytes(2)
            change(copy)
            link.send(copy)


main()
