"""Reading a pipe's lines with a time limit, which Windows allows only by way of a thread."""

import os
import select
import threading
from queue import Empty, SimpleQueue
from typing import IO

CHUNK = 2**16


class Lines:
    def __init__(self, pipe: IO[bytes]) -> None:
        self.pipe, self.unread = pipe, b""
        self.chunks: SimpleQueue[bytes] = SimpleQueue()
        self.poller = select.poll() if hasattr(select, "poll") else None
        if self.poller:  # quicker than the thread, which every guess would have to wake
            self.poller.register(pipe, select.POLLIN)
        else:
            threading.Thread(target=self._listen, daemon=True).start()

    def next(self, seconds: float) -> bytes | None:
        """None if no whole line has come, and an empty line once the pipe is closed."""
        if b"\n" not in self.unread:
            chunk = self._chunk(seconds)
            if not chunk:
                return chunk
            self.unread += chunk
        line, whole, rest = self.unread.partition(b"\n")
        if not whole:
            return None
        self.unread = rest
        return line

    def close(self) -> None:
        if self.poller:  # or else the thread does, once it has stopped reading
            self.pipe.close()

    def _chunk(self, seconds: float) -> bytes | None:
        if self.poller:
            return os.read(self.pipe.fileno(), CHUNK) if self.poller.poll(1000 * seconds) else None
        try:
            return self.chunks.get(timeout=seconds)
        except Empty:
            return None

    def _listen(self) -> None:
        with self.pipe:
            while chunk := os.read(self.pipe.fileno(), CHUNK):
                self.chunks.put(chunk)
        self.chunks.put(b"")
