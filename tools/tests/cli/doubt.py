# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The edge of doubt: recordings that hide a change of code, or only seem to.

It is run as other_recorders.py is.
"""
import struct

from other_recorders import TESTS, all_is_decoded, branches, lap_of_a, main, ranges, test
from simulated import BASE, ENTRY, OVERWRITE, PID, RAW, Machine, frames, record

TESTS.clear()
OVERFLOW = b"\0\5"


@test({"pause": True}, {"overflow": True}, {"other_cpu": True})
def a_system_call_that_the_trace_does_not_show_may_change_the_code(pause=False, overflow=False,
                                                                   other_cpu=False):
    m = Machine(clock=True, per_thread=not other_cpu, cpus=2, cpu_wide=other_cpu)
    m.map("/twin")
    m.lap("/twin", interrupt=True)
    m.cpu = int(other_cpu)
    m.map("/a")
    m.cpu = 0
    m.trace += OVERFLOW * overflow
    if pause or overflow:
        m.synced_at = None
    m.lap("/a", interrupt=True)
    m.publish()
    all_is_decoded(m)


@test()
def nor_does_fitting_code_tell_across_a_pause():
    m = Machine(per_thread=True)
    m.map("/b")
    m.lap("/b", interrupt=True)
    certain = list(m.ranges)
    m.map("/a")
    m.synced_at = None
    # One branch is too little to tell the two apart.
    m.enter(BASE + ENTRY)
    m.trace += b"\xf6"
    m.publish()
    assert ranges(m) == certain


@test()
def timestamps_date_trace_against_a_change_by_another_thread():
    m = Machine(clock=True)
    m.map("/twin")
    m.start()
    m.lap("/twin", 50000, interrupt=True)
    m.tid = PID + 1
    m.map("/a")
    m.tid = PID
    m.lap("/a", 50000)
    m.publish()
    all_is_decoded(m)


@test()
def a_return_that_was_predicted_does_not_rule_code_out():
    m = Machine(per_thread=True)
    m.data = m.data.replace(struct.pack("<2Q", 9, 0x40), struct.pack("<2Q", 9, 0x1040))
    m.map("/b")
    m.map("/a")
    # /a returns to a call that we did not see. /b has no code there to contradict that.
    m.enter(BASE + ENTRY + 28)
    m.trace += b"\xf7\xf7"
    m.publish()
    assert ranges(m) in ([], [(BASE + ENTRY + 28, BASE + ENTRY + 32)])


def untimed_tracer(m):
    """Adds an event that has times, for the mappings, as `perf record --no-timestamp` does."""
    attr = struct.pack("<II5Q", 1, 128, 9, 1, 0x10087, 0, 0x60 | 1 << 18).ljust(128, b"\0")
    m.data += record(64, attr + struct.pack("<Q", 9))

    def timed_map(path, base):
        m.times = True
        m.map(path, base)
        m.times = False
        m.data[-8:] = struct.pack("<Q", 9)

    return timed_map


@test()
def trace_whose_aux_records_have_no_time_waits_for_its_mappings():
    m = Machine(times=False)
    timed_map = untimed_tracer(m)
    timed_map("/a", BASE)
    m.lap("/a")
    m.publish()
    m.data += record(68)
    timed_map("/b", 0x500000)
    m.lap("/b", base=0x500000)
    m.publish()
    all_is_decoded(m)


@test()
def a_change_of_code_counts_though_only_samples_have_times():
    m = Machine(per_thread=True, times=False)
    untimed_tracer(m)
    m.map("/twin")
    m.lap("/twin")
    m.map("/a")
    m.lap("/a")
    m.publish()
    assert ranges(m) == []


@test()
def an_early_copy_of_a_ring_outlives_its_process():
    m = Machine()
    m.map("/a")
    m.start()
    m.lap("/a")
    trace = m.take()
    m.save(trace, m.claim(len(trace), RAW | OVERWRITE))
    for m.tid in range(PID, PID + 6000):
        m.map("/b", 0x500000, pid=m.tid)
        m.add(4, struct.pack("<4IQ", m.tid, 1, m.tid, 1, m.time))
    all_is_decoded(m)


@test()
def samples_are_found_in_each_copy_of_a_ring_with_no_aux_records():
    m = Machine(clock=True)
    m.map("/a")
    for loops in 2, 3:
        m.sample(m.lap("/a", loops, interrupt=True))
        m.lap("/a")
        m.save(m.take(), 4096 * loops)
    assert branches(m) == [lap_of_a(2), lap_of_a(3)]


@test({}, {"clock": True})
def copies_of_rings_that_share_a_sink_are_read_in_time_order(**options):
    m = Machine(cpus=2, **options)
    m.map("/a")
    m.start()
    m.time += 10**7
    rings = [b"", b""]
    for loops in range(2, 6):
        m.cpu = 0
        m.sample(m.lap("/a", loops, interrupt=True))
        m.time += 10**7
        m.stamp()
        m.cpu = loops % 2
        trace = frames((0x10, m.take()))
        rings[m.cpu] += trace
        m.claim(len(trace), OVERWRITE)
        m.time += 10**7
    for m.cpu in 0, 1:
        m.save(rings[m.cpu], 0)
    assert branches(m) == [lap_of_a(loops) for loops in range(2, 6)]


@test()
def order_proves_nothing_of_a_sample_whose_trace_was_lost():
    m = Machine(cpus=2)
    m.map("/a")
    m.start()
    m.time += 10**7
    m.sample(m.lap("/a", 2, interrupt=True))
    m.time += 10**7
    m.cpu = 1
    m.claim(len(frames((0x10, m.take()))), 0)
    m.cpu = 0
    m.lap("/a", 5, interrupt=True)
    m.time += 10**7
    m.publish(0, frames((0x10, m.take())))
    assert branches(m) == [[]]


@test()
def an_empty_aux_record_empties_a_sink_that_no_other_cpu_can_use():
    def decoded(cpus):
        m = Machine(cpus=cpus)
        m.map("/twin")
        m.map("/a")
        m.publish(0)
        m.lap("/a")
        m.publish(0, frames((0x10, m.take())))
        return ranges(m), m.ranges

    got, ran = decoded(cpus=1)
    assert got == ran and decoded(cpus=2)[0] == []


@test()
def simpleperf_says_in_a_feature_that_it_watched_whole_cpus():
    def leaps(system_wide):
        m = Machine(cpus=2, clock=True)
        m.data += record(80, struct.pack("<Q", 129) + b"system_wide_collection\0" + system_wide)
        m.map("/a")
        m.lap("/a")
        m.sample(m.lap("/a", interrupt=True))
        m.stamp()
        m.publish()
        return len(branches(m)[0]) > len(lap_of_a(3))

    # Then the thread may have been on another CPU during any exception.
    assert leaps(b"false\0") and not leaps(b"true\0")


@test({}, {"lost": True})
def lost_records_may_have_mapped_code_where_none_is_known(lost=False):
    m = Machine()
    m.map("/b", 0x500000)
    m.start()
    m.lap("/twin" if lost else "/b", base=BASE if lost else 0x500000)
    if lost:
        m.add(2, struct.pack("<QQ", 1, 5))
    m.exec("/a")
    m.lap("/a")
    m.publish()
    assert ranges(m) == ([] if lost else m.ranges)


main()
