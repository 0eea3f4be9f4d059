# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Each way in which CPUs that share a sink lose trace, beside a twin in which none is lost.

buffers/sinks.h has the words. It is run as other_recorders.py is.
"""
from other_recorders import TESTS, branches, lap_of_a, main, ranges, test
from simulated import SYNC, Machine, frames

TESTS.clear()
MS = 10**6


class Board(Machine):
    """Its CPUs trace into one buffer, until the test says that one of them empties it."""

    def __init__(self, sinks=(7, 7), **options):
        super().__init__(cpus=len(sinks), **options)
        self.frames = b""
        self.map("/a")
        for self.cpu, sink in enumerate(sinks):
            if sink:
                self.announce(0x10 + 2 * self.cpu, sink)

    def wait(self, ms=20):
        self.time += ms * MS

    def starts(self, *cpus):
        for self.cpu in cpus:
            self.start()

    def runs(self, cpu, loops, lost=False):
        """Every run ends in an interrupt at the same address."""
        self.cpu = cpu
        ip = self.lap("/a", loops, interrupt=True)
        trace = frames((0x10 + 2 * cpu, self.take()))
        self.frames += b"" if lost else trace
        return ip

    def is_sampled(self, cpu, loops, lost=False):
        self.sample(self.runs(cpu, loops, lost))

    def is_on(self, cpu):
        """A sample in the kernel shows that, and takes no part in the order."""
        self.cpu = cpu
        self.sample(0xffff800080001000)

    def empties(self, cpu):
        self.cpu = cpu
        self.publish(0, self.frames)
        published, self.frames = self.frames, b""
        return published

    def histories(self):
        return [history for history in branches(self) if history]


@test({"publisher": 0}, {"publisher": 1})
def a_pause_takes_no_interrupt_from_trace_that_was_published_before_it(publisher):
    m = Board(pauses=True, clock=True)
    m.starts(0, 1)
    m.runs(0, 9)
    m.empties(publisher)
    m.starts(0)
    ip = m.runs(0, 2)
    m.empties(0)
    m.sample(ip)
    assert branches(m) == [lap_of_a(2)]


@test({"clock": True}, {"clock": False})
def a_cpu_that_joins_during_the_copy_takes_no_interrupt_of_its_stay_before(clock):
    m = Board(clock=clock)
    m.starts(0, 1)
    m.wait()
    m.runs(0, 9)
    m.wait()
    m.is_on(1)
    m.starts(0)
    m.is_sampled(0, 2, lost=True)
    m.wait(5)
    m.empties(1)
    assert m.histories() == []


@test()
def but_with_no_late_start_its_samples_are_sure():
    m = Board()
    m.starts(0, 1)
    m.wait()
    m.is_sampled(0, 2)
    m.wait(5)
    m.empties(1)
    assert m.histories() == [lap_of_a(2)]


@test({"sinks": (7, 7)}, {"sinks": ()})
def nor_does_it_take_a_later_one_once_the_sink_runs_again(sinks):
    m = Board(sinks or (0, 0))
    m.starts(1)
    m.wait()
    m.runs(1, 9)
    m.starts(0)
    ip = m.runs(0, 2, lost=True)
    m.empties(1)
    m.cpu = 0
    m.sample(ip)
    m.runs(0, 5)
    m.empties(0)
    assert m.histories() == []


@test()
def what_is_emptied_long_after_a_start_is_another_sink():
    m = Board((0, 0))
    m.starts(0, 1)
    m.wait()
    m.is_sampled(0, 2)
    own, m.frames = m.frames, b""
    m.runs(1, 9)
    m.empties(1)
    m.frames = own
    m.empties(0)
    assert m.histories() == [lap_of_a(2)]


@test({"overlap": True}, {"overlap": False}, {"overlap": True, "sinks": ()},
      {"overlap": True, "throttled": True})
def nothing_is_dropped_while_stays_overlap(overlap, sinks=(7, 7), throttled=False):
    m = Board(sinks or (0, 0))
    m.starts(0)
    m.wait()
    m.is_sampled(0, 2)
    m.starts(1)
    m.wait()
    if throttled:
        m.cpu = 0
        m.add(5, bytes(24))
    if overlap:
        m.is_on(0)
    m.wait()
    m.empties(1)
    assert m.histories() == [lap_of_a(2)] * bool(overlap and sinks and not throttled)


@test({"kind": 6}, {"kind": 2})
def a_throttle_or_lost_records_may_hide_a_drop(kind):
    m = Board()
    m.starts(0)
    m.is_sampled(0, 2, lost=True)
    m.add(kind, bytes(24 if kind == 6 else 16))
    m.wait()
    m.runs(0, 5)
    m.empties(0)
    assert m.histories() == []


@test()
def a_sample_from_before_its_tracer_started_has_no_trace():
    m = Board()
    m.starts(1)
    m.wait()
    m.is_sampled(0, 2, lost=True)
    m.starts(0)
    m.runs(0, 5)
    m.wait()
    m.empties(1)
    assert m.histories() == []


@test({"other_traces": False}, {"other_traces": True})
def the_pause_that_ends_a_stall_takes_no_later_interrupt(other_traces):
    m = Board(pauses=True)
    m.starts(1)
    m.wait()
    m.starts(0)
    m.wait()
    m.is_sampled(0, 2, lost=True)
    m.runs(0, 5)
    if other_traces:
        m.starts(1)
        m.frames += frames((0x12, SYNC))
    m.wait()
    m.empties(0)
    assert m.histories() == []


@test({"first": True}, {"stopped": True}, {"paused": True}, {"cpu_wide": True}, {"beside": True})
def but_there_is_no_stall_if_the_sink_is_known_to_run(first=False, stopped=False, paused=False,
                                                      cpu_wide=False, beside=False):
    m = Board(pauses=True, cpu_wide=cpu_wide)
    if not first:
        m.starts(0, 1)
        m.wait()
    if stopped or paused:
        m.runs(1, 9)
        m.empties(1)
    if paused:
        m.is_on(1)
    m.starts(0)
    m.wait()
    if paused:
        m.is_on(1)
    m.is_sampled(0, 2)
    if beside:
        m.frames += frames((0x12, SYNC))
    m.wait()
    m.empties(0)
    assert branches(m)[-1] == lap_of_a(2)


@test()
def frames_that_come_twice_count_once_though_another_sink_published_between():
    m = Board((0, 0, 0))
    m.starts(0, 2)
    m.runs(0, 2)
    m.starts(1)
    twice = m.empties(0)
    m.runs(2, 5)
    m.empties(2)
    m.frames = twice
    m.empties(1)
    assert ranges(m) == m.ranges


main()
