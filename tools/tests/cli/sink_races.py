# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Each way in which CPUs that share a sink lose trace, beside a twin in which none is lost.

buffers/sinks.h has the words. It is run as other_recorders.py is.
"""
from other_recorders import TESTS, branches, histories, lap_of_a, main, ranges, test
from simulated import (BARRIER, KERNEL, LOST, OVERWRITE, SYNC, THROTTLE, TRUNCATED, UNTHROTTLE,
                       Machine, frames)

TESTS.clear()
MS = 10**6


class Board(Machine):
    """Its CPUs trace into one buffer, until the test says that one of them empties it."""

    def __init__(self, sinks=(7, 7), ring=False, **options):
        super().__init__(cpus=len(sinks), **options)
        self.frames, self.flags = b"", OVERWRITE * ring
        self.map("/a")
        for self.cpu, sink in enumerate(sinks):
            if sink:
                self.announce(0x10 + 2 * self.cpu, sink)

    def wait(self, ms=20):
        self.time += ms * MS

    def starts(self, *cpus):
        for self.cpu in cpus:
            self.start()

    def resumes(self, cpu):
        self.cpu = cpu
        if self.keeps_resumes:
            self.resume()

    def runs(self, cpu, loops, lost=False):
        """Every run ends in an interrupt at the same address."""
        self.cpu = cpu
        ip = self.lap("/a", loops, interrupt=True)
        trace = frames((0x10 + 2 * cpu, self.take()))
        self.frames += b"" if lost else trace
        return ip

    def syncs(self, cpu):
        """The least that a CPU which is on puts in the sink."""
        self.frames += frames((0x10 + 2 * cpu, SYNC))

    def is_sampled(self, cpu, loops, lost=False):
        self.sample(self.runs(cpu, loops, lost))

    def is_on(self, cpu):
        """A sample in the kernel shows that, and takes no part in the order."""
        self.cpu = cpu
        self.sample(KERNEL)

    def empties(self, cpu, flags=0):
        self.cpu = cpu
        self.publish(self.flags | flags, self.frames)
        published, self.frames = self.frames, b""
        return published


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


@test({"clock": True}, {"clock": False}, {"clock": False, "large": True})
def a_cpu_that_joins_during_the_copy_takes_no_interrupt_of_its_stay_before(clock, large=False):
    m = Board(clock=clock)
    m.starts(0, 1)
    m.wait()
    m.runs(0, 9)
    m.wait()
    m.is_on(1)
    m.starts(0)
    m.is_sampled(0, 2, lost=True)
    m.wait(20 if large else 5)
    m.frames += bytes([1, *bytes(15)]) * (large << 18)
    m.empties(1)
    assert histories(m) == []


@test()
def but_with_no_late_start_on_that_sink_its_samples_are_sure():
    m = Board((7, 7, 8))
    m.starts(0, 1)
    m.wait()
    m.is_sampled(0, 2)
    m.starts(2)
    m.wait(5)
    m.empties(1)
    assert histories(m) == [lap_of_a(2)]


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
    assert histories(m) == []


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
    assert histories(m) == [lap_of_a(2)]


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
        m.add(*THROTTLE)
    if overlap:
        m.is_on(0)
    m.wait()
    m.empties(1)
    assert histories(m) == [lap_of_a(2)] * bool(overlap and sinks and not throttled)


BUFFERS = {}, {"per_thread": True}, {"per_thread": True, "names_cpus": False}


@test(*({"lost": lost, **buffers} for lost in (False, True) for buffers in BUFFERS))
def a_throttle_or_lost_records_may_hide_a_drop(lost, **options):
    m = Board((0,), **options)
    m.starts(0)
    m.is_sampled(0, 2, lost=True)
    m.add(*LOST if lost else UNTHROTTLE)
    m.wait()
    m.runs(0, 5)
    m.empties(0)
    assert histories(m) == []


@test({"lost": False}, {"lost": True})
def or_a_start_during_the_copy(lost):
    m = Board(clock=True)
    m.starts(0, 1)
    m.runs(0, 9)
    m.add(*LOST if lost else UNTHROTTLE)
    m.is_sampled(0, 2, lost=True)
    m.empties(1)
    assert histories(m) == []


@test()
def records_that_one_cpu_lost_may_hide_that_it_emptied_the_sink():
    m = Board()
    m.starts(1, 0)
    m.is_sampled(0, 2, lost=True)
    m.cpu = 1
    m.add(*LOST)
    m.wait()
    m.runs(0, 5)
    m.empties(0)
    assert histories(m) == []


@test()
def a_threads_own_buffer_may_lack_a_stay_that_another_thread_outlasted():
    m = Board(per_thread=True)
    m.starts(0)
    m.is_sampled(0, 2, lost=True)
    m.starts(0)
    m.runs(0, 5)
    m.empties(0)
    assert histories(m) == []


@test({"restarted": False}, {"restarted": True})
def a_tracer_that_ran_out_of_room_is_off_until_it_starts_again(restarted):
    m = Board()
    m.starts(0)
    m.runs(0, 3)
    m.empties(0, TRUNCATED)
    m.wait()
    m.starts(1)
    m.wait()
    if restarted:
        m.starts(0)
    m.is_sampled(0, 2, lost=not restarted)
    if not restarted:
        m.starts(0)
        m.runs(0, 5)
    m.wait()
    m.empties(1)
    assert histories(m) == [lap_of_a(2)] * restarted


@test()
def perf_may_take_a_sample_after_it_has_stopped_the_tracer():
    m = Board(cpu_wide=True)
    m.starts(0, 1)
    m.wait()
    m.runs(0, 5)
    m.is_sampled(0, 2, lost=True)
    m.wait()
    m.empties(1)
    assert histories(m) == []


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
    assert histories(m) == []


@test({"other_traces": False}, {"other_traces": True}, {"paused": True}, {"joined": True})
def the_pause_that_ends_a_stall_takes_no_later_interrupt(other_traces=False, paused=False,
                                                         joined=False):
    m = Board((7, 7, 7), pauses=True)
    m.starts(1)
    m.wait()
    # The sink has been emptied, but CPU 1 or 2 may still be in it.
    if joined:
        m.starts(2)
    if paused or joined:
        m.syncs(1)
        m.empties(1)
    if paused:
        m.is_on(1)
    m.wait()
    m.starts(0)
    m.wait()
    m.is_sampled(0, 2, lost=True)
    m.runs(0, 5)
    if other_traces:
        m.starts(1)
        m.syncs(1)
    m.wait()
    m.empties(0)
    assert histories(m) == []


def maybe_stalled():
    """CPU 0 may have started just as CPU 1 left an empty sink."""
    m = Board(pauses=True)
    m.starts(1)
    m.wait()
    m.starts(0)
    m.wait()
    return m


@test()
def nor_if_another_cpu_publishes_what_follows_the_stall():
    m = maybe_stalled()
    m.is_sampled(0, 2, lost=True)
    m.wait()
    m.starts(1)
    m.syncs(1)
    m.wait()
    m.is_sampled(0, 3)
    m.runs(0, 5)
    m.wait()
    m.empties(1)
    assert branches(m) in ([[], []], [[], lap_of_a(3)])


@test()
def nor_if_its_sample_is_timed_just_after_that_cpus_start():
    m = maybe_stalled()
    ip = m.runs(0, 2, lost=True)
    m.starts(1)
    m.syncs(1)
    m.cpu = 0
    m.sample(ip)
    m.runs(0, 5)
    m.wait()
    m.is_on(0)
    m.wait()
    m.empties(1)
    assert histories(m) == []


@test()
def nor_does_a_cpu_that_left_during_the_stall_and_came_back():
    m = Board((7, 7, 7), pauses=True)
    m.starts(2)
    m.wait()
    m.starts(0, 1)
    m.wait()
    m.is_sampled(0, 2, lost=True)
    m.wait()
    m.is_on(1)
    m.syncs(1)
    m.starts(0)
    m.runs(0, 5)
    m.wait()
    m.is_on(1)
    m.wait()
    m.empties(0)
    assert histories(m) == []


@test({"sampled": False}, {"sampled": True}, {"sampled": False, "sampled_at_once": True})
def the_first_to_start_may_be_overtaken_by_a_cpu_that_leaves_at_once(sampled,
                                                                     sampled_at_once=False):
    m = Board(pauses=True)
    m.starts(0)
    m.wait()
    m.runs(0, 9)
    m.empties(0)
    m.wait()
    m.starts(0, 1)
    if sampled_at_once:
        m.is_on(1)
    m.wait()
    if sampled:
        m.is_on(1)
    m.is_sampled(0, 2, lost=not sampled)
    if not sampled:
        m.runs(0, 5)
    m.empties(0)
    assert histories(m) == [lap_of_a(2)] * sampled


@test({"first": True}, {"stopped": True}, {"paused": True}, {"cpu_wide": True}, {"beside": True})
def but_there_is_no_stall_if_the_sink_is_known_to_run(first=False, stopped=False, paused=False,
                                                      cpu_wide=False, beside=False):
    m = Board(pauses=True, cpu_wide=cpu_wide)
    if not first:
        m.starts(0, 1)
        m.wait()
    if paused:
        m.starts(0)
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
        m.syncs(1)
    m.wait()
    m.empties(0)
    assert branches(m)[-1] == lap_of_a(2)


@test({"ring": False}, {"ring": True})
def a_pause_takes_the_trace_that_it_published_just_before_its_sample(ring):
    m = Board(pauses=True, clock=True, ring=ring)
    m.starts(0)
    for loops in 2, 3:
        ip = m.runs(0, loops)
        m.empties(0)
        m.sample(ip)
    assert branches(m) == [lap_of_a(2), lap_of_a(3)]


@test()
def but_the_pause_after_that_takes_none_of_it():
    m = Board(pauses=True, clock=True, ring=True)
    m.starts(0)
    m.runs(0, 9)
    m.empties(0)
    m.sample(0x400100)
    m.is_sampled(0, 2)
    m.empties(0)
    assert branches(m) == [[], lap_of_a(2)]


@test()
def nor_does_that_pause_take_any_of_the_next_batch_however_late_its_sample_is():
    m = Board(pauses=True)
    m.starts(0)
    ip = m.runs(0, 2, lost=True)
    m.syncs(1)
    m.empties(0)
    m.wait()
    m.sample(ip)
    m.runs(0, 5)
    m.starts(1)
    m.wait()
    m.is_on(0)
    m.empties(1)
    assert histories(m) == []


@test({}, {"resumes": True}, {"resumes": True, "started_paused": False})
def a_publishing_pause_with_no_trace_does_not_take_the_run_of_one_in_doubt(started_paused=True,
                                                                           **options):
    m = Board(pauses=True, **options)
    m.starts(1, 0, 0)
    if started_paused:
        m.resumes(0)
    m.is_sampled(0, 2)
    m.resumes(0)
    m.empties(0)
    m.sample(0x400110)
    assert branches(m)[-1] == []


@test({"restarted": True}, {"paused": True}, {})
def one_that_may_have_had_no_run_takes_only_a_batch_that_is_all_its_own(restarted=False,
                                                                        paused=False):
    m = Board(pauses=True, resumes=True)
    m.starts(0)
    m.resume(KERNEL - 64)
    m.runs(0, 2)
    if restarted:
        m.starts(0)
    if paused:
        m.sample(0x400110)
        m.resume(KERNEL - 64)
    m.empties(0)
    m.sample(KERNEL)
    assert branches(m)[-1] == ([] if restarted or paused else lap_of_a(2))


@test()
def an_interrupt_after_which_the_trace_runs_on_is_no_rival_of_a_pause():
    m = Board(pauses=True, cpu_wide=True)
    m.starts(0, 0)
    m.lap("/a", 9, interrupt=True)
    m.is_sampled(0, 2)
    m.empties(0)
    assert branches(m)[0][:3] == lap_of_a(2) and branches(m)[0][:4] != lap_of_a(3)


@test()
def a_cpu_is_not_yet_in_the_sink_at_the_record_of_its_start():
    m = Board((7, 7, 7))
    m.starts(0, 2, 1)
    m.is_sampled(0, 2, lost=True)
    m.starts(0)
    m.runs(0, 5)
    m.wait()
    m.empties(1)
    assert histories(m) == []


@test()
def a_cpu_that_waited_out_a_long_copy_may_keep_a_run_in_the_sink():
    m = Board(pauses=True)
    m.starts(0, 1)
    m.wait(5)
    ip = m.runs(0, 2)
    m.empties(0)
    m.sample(ip)
    m.runs(0, 9)
    m.is_on(1)
    m.starts(0)
    m.is_sampled(0, 3)
    m.syncs(1)
    m.empties(0)
    assert branches(m)[-1] in ([], lap_of_a(3))


@test({}, {"resumes": True})
def the_run_of_a_sample_that_an_earlier_batch_refused_is_not_the_next_ones(**options):
    m = Board(pauses=True, cpu_wide=True, **options)
    m.starts(0)
    m.resumes(0)
    m.runs(1, 9)
    m.starts(1)
    m.empties(0)
    m.resumes(1)
    m.is_sampled(1, 2)
    m.is_on(0)
    m.wait()
    m.resumes(1)
    m.is_sampled(1, 3)
    m.empties(1)
    assert branches(m)[-1] in ([], lap_of_a(3))


@test()
def a_pause_after_lost_records_may_not_be_the_one_that_ended_the_run():
    m = Board(pauses=True, cpu_wide=True)
    m.starts(0)
    m.add(*LOST)
    m.wait()
    m.sample(m.runs(0, 9))
    m.empties(0)
    assert histories(m) == []


@test({}, {"ring": True}, {"truncated": True})
def a_sample_takes_nothing_from_frames_that_come_twice(ring=False, truncated=False):
    m = Board(ring=ring)
    m.starts(0, 1)
    m.runs(1, 40)
    m.runs(0, 9)
    m.starts(0)
    held = m.frames
    if truncated:
        m.frames = BARRIER + held[48:]
    m.empties(1, TRUNCATED * truncated)
    m.wait()
    m.is_sampled(0, 2, lost=True)
    m.frames = held
    m.empties(0)
    assert histories(m) == []


@test({"one_sink": False}, {"one_sink": True})
def frames_come_twice_only_if_their_own_sink_published_nothing_between(one_sink):
    m = Board((7 * one_sink,) * 3)
    m.starts(0, 2)
    m.runs(0, 2)
    once = list(m.ranges)
    m.starts(1)
    twice = m.empties(0)
    m.runs(2, 5)
    m.empties(2)
    m.frames = twice
    m.empties(1)
    assert ranges(m) == m.ranges + once * one_sink


@test()
def a_copy_of_a_ring_that_joins_two_stays_is_not_read_as_the_later_code():
    m = Board(ring=True)
    m.starts(0)
    m.runs(0, 2)
    ran = list(m.ranges)
    first, m.frames = m.frames, b""
    m.claim(len(first), OVERWRITE)
    m.map("/twin")
    m.wait()
    m.starts(0)
    m.lap("/twin")
    # With no ID in their first frame, these cannot be cut from the bytes before.
    second = b"\x70" * 15 + b"\0" + frames((0x10, m.take()))
    m.claim(len(second), OVERWRITE)
    m.save(first + second, 0)
    assert ranges(m)[:len(ran)] in ([], ran)


main()
