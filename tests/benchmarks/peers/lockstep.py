"""Waiting until a loopback client has read all that was sent to it.

Chunks written back to back pile up in the client's socket, and one read takes many. A live model
is slower than its client, so there each event costs a read. Linux's sock_diag shows the pile.
"""

import os
import socket
import struct

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST = 4, 20, 1
_UNREAD_BYTES_AT = 72  # nlmsghdr, then inet_diag_msg up to idiag_rqueue.


class ClientQueue:
    def __init__(self, connection):
        (host, client_port), (_, port) = connection.getpeername(), connection.getsockname()
        address = socket.inet_aton(host)
        query = struct.pack("BBxxi", socket.AF_INET, socket.IPPROTO_TCP, -1) + struct.pack(
            "!HH16s16sIq", client_port, port, address, address, 0, -1
        )
        header = struct.pack("IHHII", 16 + len(query), _SOCK_DIAG_BY_FAMILY, _REQUEST, 0, 0)
        self._query = header + query
        self._kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG)

    def wait_until_read(self):
        while self._unread_bytes():
            os.sched_yield()

    def close(self):
        self._kernel.close()

    def _unread_bytes(self):
        self._kernel.send(self._query)
        answer = self._kernel.recv(1024)
        if struct.unpack_from("H", answer, 4)[0] != _SOCK_DIAG_BY_FAMILY:
            raise ConnectionError("sock_diag does not show the client's socket")
        return struct.unpack_from("I", answer, _UNREAD_BYTES_AT)[0]
