# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A small CPU that runs a few programs, and a perf.data of what it traced.

Nothing here comes from libperfaux: the CPU keeps its own list of the ranges that it ran.
"""
import struct

BASE, ENTRY, PID = 0x400000, 0x100, 70
KERNEL = 0xffff800080001000  # an address in it
RESUMER = 0x100  # the ID of the event that resumes the trace, where its samples are kept
RAW, TRUNCATED, OVERWRITE, PARTIAL, COLLISION = 0x100, 1, 2, 4, 8
# The kind and body of each, for Machine.add().
LOST, THROTTLE, UNTHROTTLE = (2, bytes(16)), (5, bytes(24)), (6, bytes(24))
SYNC = bytes(11) + b"\x80\x01\x00"
COUNTING_SYNC = SYNC[:-1] + b"\x09\x01\x01"  # cycles are counted, with a threshold of 1
BARRIER = b"\xff\xff\xff\x7f" * 4
NOP, SVC, RET = ("nop",), ("svc",), ("ret",)
CALL, BREAKPOINT, WATCHPOINT, FETCH_FAULT, DATA_FAULT, IRQ = 2, 6, 7, 11, 12, 14
# The type, config and bp_type of each event that can take the samples.
EVENTS = {"cycles": (0, 0, 0), "page-faults": (1, 2, 0), "major-faults": (1, 6, 0),
          "tracepoint": (2, 21, 0), "breakpoint": (5, 0, 4), "watchpoint": (5, 0, 2)}
# Each starts at ENTRY, loops, calls a function and ends a lap with a system call.
PROGRAMS = {
    "/a": [NOP, NOP, ("cond", 0), ("call", 6), SVC, ("jump", 0), NOP, RET],
    "/b": [("call", 6), NOP, ("cond", 1), NOP, SVC, ("jump", 0), RET],
    # Its trace is that of /a, byte for byte, but its ranges are not.
    "/twin": [NOP, ("cond", 0), NOP, ("call", 6), SVC, ("jump", 0), NOP, RET],
}


def assemble(program):
    words = {"nop": 0xd503201f, "svc": 0xd4000001, "ret": 0xd65f03c0}
    code = b""
    for at, (name, *target) in enumerate(program):
        offset = target[0] - at if target else 0
        words.update(cond=0x54000001 | offset % 2**19 << 5, jump=0x14000000 | offset % 2**26,
                     call=0x94000000 | offset % 2**26)
        code += struct.pack("<I", words[name])
    return code


def write_program(path, name):
    header = struct.pack("<4s5B7xHHI3QI6H", b"\x7fELF", 2, 1, 1, 0, 0, 3, 183, 1, ENTRY, 64, 0,
                         0, 64, 56, 1, 0, 0, 0)
    header += struct.pack("<II6Q", 1, 5, 0, 0, 0, 0x1000, 0x1000, 0x1000)
    path.write_bytes((header.ljust(ENTRY, b"\0") + assemble(PROGRAMS[name])).ljust(0x1000, b"\0"))


def address(pc):
    return bytes([pc >> 2 & 0x7f, pc >> 9 & 0x7f]) + (pc >> 16).to_bytes(6, "little")


def frames(*sources):
    """(ID, bytes) pairs as CoreSight frames, each of which starts with its ID."""
    out = b""
    for trace_id, data in sources:
        for at in range(0, len(data), 14):
            frame = bytearray([trace_id << 1 | 1]) + data[at:at + 14].ljust(14, b"\x70") + b"\0"
            for i in range(2, 15, 2):
                frame[15] |= (frame[i] & 1) << i // 2
                frame[i] &= ~1
            out += frame
    return out


def framed_payload(trace_id, trace):
    """An AUX sample's payload from an ETR, as abi/perf_aux_sample.h lays it out."""
    return BARRIER + bytes([1, *bytes(13), trace_id << 1 | 1, 0]) + frames((trace_id, trace))


def record(kind, body=b"", misc=0):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Machine:
    """Records come in the order of the calls, and the time passes with each."""

    def __init__(self, cpus=1, per_thread=False, times=True, clock=False, on_exec=False,
                 aux_samples=False, ids=True, other_clock=False, switches=False, cpu_wide=False,
                 event="cycles", period=1, pauses=False, counts=False, names_cpus=True,
                 resumes=False, kernel=False, starts_paused=False):
        self.counts, self.names_cpus, self.keeps_resumes = counts, names_cpus, resumes
        self.per_thread, self.times, self.clock, self.ids = per_thread, times, clock, ids
        self.time, self.cpu, self.tid = 10**6, 0, PID
        self.trace, self.ranges, self.size = bytearray(), [], 0
        self.offsets, self.synced_at, self.sync_period = {}, None, 4096
        fields = 0x10003 | 4 * times | 0x80 * names_cpus
        flags = 0x40 | 1 << 18 | on_exec << 12 | other_clock << 25 | switches << 26
        flags |= (not kernel) << 5
        flags |= (not per_thread and not cpu_wide) << 1
        self.data = bytearray(b"PERFILE2" + struct.pack("<Q", 16))
        events = [((9, 0, 0), 0, 1), (EVENTS[event], aux_samples << 20, 2)]
        events += [(EVENTS[event], 0, RESUMER)] * resumes
        for (pmu, config, access), extra, identifier in events:
            attr = struct.pack("<II5QII", pmu, 128, config, period, fields | extra, 0, flags, 0,
                               access)
            if pauses and identifier == 2:
                # aux_pause, and the mark of a recorder that keeps only the first after a resume.
                attr = attr.ljust(116, b"\0") + struct.pack("<I", 2) + b"1!pauses" * (not resumes)
            if identifier == 1:
                attr = attr.ljust(116, b"\0") + struct.pack("<I", starts_paused)
            if identifier == RESUMER:
                attr = attr.ljust(116, b"\0") + struct.pack("<I", 4)
            self.data += record(64, attr.ljust(128, b"\0") + struct.pack("<Q", identifier))
        if switches and cpu_wide:
            attr = struct.pack("<II5Q", 1, 128, 9, 1, fields, 0, flags).ljust(128, b"\0")
            self.data += record(64, attr + struct.pack(f"<{cpus}Q", *range(3, 3 + cpus)))
        if cpu_wide:
            self.data += record(69, struct.pack("<4Qq", 1, 1, 0, 0, -1))
        self.data += record(79, struct.pack("<3Q", 0, 1, 0))
        words = [3, 1, 9 << 32 | cpus, 0]
        for cpu in range(cpus):
            words += [0x5050505050505050, cpu, 9, 0x10 * counts | 0x40 * ids | 0x800 * clock,
                      0x10 + 2 * cpu, 0x28000221 | 0x80 * counts, 0x4100fff0, 0x40001088, 0, 0,
                      0x47705a13, 1]
        self.data += record(70, struct.pack(f"<{len(words)}Q", *words))

    def fields(self, pid=PID):
        self.time += 1000
        time = struct.pack("<Q", self.time) if self.times else b""
        cpu = struct.pack("<Q", self.cpu) if self.names_cpus else b""
        return struct.pack("<II", pid, self.tid) + time + cpu

    def add(self, kind, body, misc=0):
        self.data += record(kind, body + bytes(-len(body) % 8) + self.fields() +
                            struct.pack("<Q", 1), misc)

    def map(self, path, base=BASE, prot=5, pid=PID):
        self.add(10, struct.pack("<II3Q24xII", pid, self.tid, base, 0x1000, 0, prot, 2) +
                 path.encode() + b"\0", 2)

    def exec(self, path, base=BASE):
        self.add(3, struct.pack("<II", PID, self.tid) + b"program\0", 0x2000)
        self.map(path, base)

    def start(self):
        self.add(12, struct.pack("<II", PID, self.tid))

    def announce(self, trace_id, sink):
        self.add(21, struct.pack("<Q", 1 << 56 | sink << 8 | trace_id))

    def switch(self, out=False):
        self.add(15, bytes(8), out << 13)

    def stamp(self):
        self.time += 1000
        if self.clock:
            self.trace += b"\x02" + bytes(self.time >> 7 * i & 0x7f | 0x80 for i in range(8))
            self.trace += b"\0"

    def count(self, cycles):
        if not self.counts or not cycles:
            return b""
        return bytes([0x0e, cycles - 1 & 0x7f | 0x80, cycles - 1 >> 7])

    def enter(self, pc, off=True):
        """Says where the thread is, after trace was off or else for a periodic sync."""
        if self.synced_at is None or not off:
            self.synced_at = len(self.trace)
            self.trace += COUNTING_SYNC if self.counts else SYNC
        self.trace += b"\x04" * off + b"\x85" + address(pc)
        self.trace += struct.pack("<BI", 0xb0, self.tid) if self.ids else b"\x30"
        self.stamp()

    def leave(self, number, pc, count=b""):
        self.trace += bytes([0x06, number << 1 | 1, 0x9d]) + address(pc) + count
        self.stamp()

    def lap(self, path, loops=3, base=BASE, interrupt=False, exception=CALL):
        """Runs to the system call, or to another exception just before it. Returns the PC."""
        exception = IRQ if interrupt else exception
        program, at, first, link = PROGRAMS[path], 0, 0, None

        def pc(index):
            return base + ENTRY + 4 * index

        self.enter(pc(0))
        while program[at] != SVC:
            name, *target = program[at]
            at += 1
            if name == "nop":
                continue
            self.ranges.append((pc(first), pc(at)))
            loops -= name == "cond"
            taken = name != "cond" or loops > 0
            self.trace += b"\xf7" if taken else b"\xf6"
            if name == "call":
                link = at
            if name == "ret":
                self.trace += b"\x9d" + address(pc(link))
            at = first = link if name == "ret" else target[0] if taken else at
            if len(self.trace) - self.synced_at > self.sync_period:
                self.enter(pc(at), off=False)
        at += exception == CALL
        if at > first:
            self.ranges.append((pc(first), pc(at)))
        self.leave(exception, pc(at))
        return pc(at)

    def take(self):
        trace, self.trace, self.synced_at = bytes(self.trace), bytearray(), None
        return trace

    def sample(self, ip, payload=None, event_id=2):
        body = struct.pack("<QQ", event_id, ip) + self.fields()
        if payload is not None:
            payload = bytes(-len(payload) % 8) + payload
            self.size += len(payload)
            body += struct.pack("<Q", len(payload)) + payload
        self.data += record(9, body, 1 if ip >> 63 else 2)

    def resume(self, ip=BASE + ENTRY):
        """The sample of a resume, which perf keeps and our recorder does not."""
        self.synced_at = None
        self.sample(ip, event_id=RESUMER)

    def save(self, trace, offset):
        trace += bytes(-len(trace) % 8)
        self.size += len(trace)
        self.data += record(71, struct.pack("<3QIii4x", len(trace), offset, 0, self.cpu, self.tid,
                                            -1 if self.per_thread else self.cpu)) + trace

    def claim(self, size, flags):
        """Writes an AUX record for the next so many bytes, and returns their offset."""
        key = None if self.per_thread else self.cpu
        offset = self.offsets.get(key, 0)
        self.offsets[key] = offset + size
        self.add(11, struct.pack("<3Q", offset + size * bool(flags & OVERWRITE), size, flags))
        return offset

    def publish(self, flags=RAW, trace=None):
        trace = self.take() if trace is None else trace
        offset = self.claim(len(trace), flags)
        if trace:
            self.save(trace, offset)
