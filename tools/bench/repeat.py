# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Makes a longer or shorter perf.data from the samples of a real one."""
import struct
from pathlib import Path
from typing import BinaryIO, Iterator

EXIT, SAMPLE, FINISHED_ROUND = 4, 9, 68
SAMPLE_IP, SAMPLE_TID, SAMPLE_TIME, SAMPLE_IDENTIFIER = 1, 2, 4, 1 << 16
ROUND = struct.pack("<IHH", FINISHED_ROUND, 0, 8)
SAMPLES_IN_ROUND = 64
ATTRS_AT, DATA_AT, FEATURES_AT = 24, 40, 72  # in the file's header


class Recording:
    """A file whose samples are all of events with one layout up to the time."""

    def __init__(self, path: Path) -> None:
        self.bytes = path.read_bytes()
        self.start, size = struct.unpack_from("<QQ", self.bytes, DATA_AT)
        self.end = self.start + size
        (attr,) = struct.unpack_from("<Q", self.bytes, ATTRS_AT)
        (fields,) = struct.unpack_from("<Q", self.bytes, attr + 24)
        if not fields & SAMPLE_TIME:
            raise ValueError(f"{path}: its samples have no time")
        before = fields & (SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID)
        self.time_at = 8 + 8 * before.bit_count()

        self.sideband: list[bytes] = []
        self.samples: list[bytes] = []
        for kind, record in self.records():
            if kind == SAMPLE:
                self.samples.append(record)
            elif kind not in (EXIT, FINISHED_ROUND):
                self.sideband.append(record)
        self.samples.sort(key=self.time)

    def records(self) -> Iterator[tuple[int, bytes]]:
        at = self.start
        while at < self.end:
            kind, _, size = struct.unpack_from("<IHH", self.bytes, at)
            yield kind, self.bytes[at:at + size]
            at += size

    def time(self, sample: bytes) -> int:
        return int(struct.unpack_from("<Q", sample, self.time_at)[0])

    def samples_in(self, size: int) -> int:
        """How many samples make a file of about this size."""
        return size * len(self.samples) // sum(map(len, self.samples))

    def write(self, path: Path, count: int) -> Path:
        """Goes round the samples until there are count, with time going on."""
        span = self.time(self.samples[-1]) - self.time(self.samples[0]) + 1
        with path.open("wb", buffering=1 << 20) as out:
            out.write(self.bytes[:self.start])
            out.writelines(self.sideband)
            for i in range(count):
                lap, index = divmod(i, len(self.samples))
                sample = bytearray(self.samples[index])
                struct.pack_into("<Q", sample, self.time_at,
                                 self.time(sample) + lap * span)
                out.write(sample)
                if (i + 1) % SAMPLES_IN_ROUND == 0:
                    out.write(ROUND)
            self.finish(out)
        return path

    def finish(self, out: BinaryIO) -> None:
        end = out.tell()
        features = bytearray(self.bytes[self.end:])
        present = self.bytes[FEATURES_AT:FEATURES_AT + 32]
        for i in range(int.from_bytes(present, "little").bit_count()):
            (offset,) = struct.unpack_from("<Q", features, 16 * i)
            struct.pack_into("<Q", features, 16 * i, offset + end - self.end)
        out.write(features)
        out.seek(DATA_AT + 8)
        out.write(struct.pack("<Q", end - self.start))
