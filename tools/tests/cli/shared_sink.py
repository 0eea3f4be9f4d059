# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Recordings from a sink that CPUs can share, such as an ETR, whose trace is in frames.

It is run as other_recorders.py is.
"""
from other_recorders import (TESTS, account, all_is_decoded, branches, lap_of_a, main, ranges, run,
                             test)
from simulated import (BARRIER, BASE, COLLISION, OVERWRITE, RAW, SYNC, Machine, frames,
                       framed_payload)

TESTS.clear()
BUSY = "another CPU or recording was using the trace sink"


@test()
def payloads_in_frames_and_bare_ones_decode_side_by_side():
    m = Machine(cpus=2, aux_samples=True)
    m.map("/a")
    for loops in range(2, 8):
        m.cpu = loops % 2
        ip = m.lap("/a", loops, interrupt=True)
        # No record announces the ID, and the payload's size is no multiple of a frame's.
        m.sample(ip, bytes(8 * loops) + framed_payload(5, m.take()) if m.cpu else m.take())
    for words in [], ["-j3"], ["--decoder=opencsd"]:
        assert branches(m, *words) == [lap_of_a(loops) for loops in range(2, 8)]
    all_is_decoded(m)


@test()
def the_first_frames_of_a_payload_need_no_id_of_their_own():
    m = Machine(aux_samples=True)
    m.map("/a")
    ip = m.lap("/a", interrupt=True)
    payload = bytearray(framed_payload(5, b"\x70" + m.take()))
    # In place of its ID, the first frame gets one more Ignore packet.
    payload[32] = 0x70
    m.sample(ip, bytes(payload))
    assert branches(m) == [lap_of_a(3)]


@test()
def frames_of_another_source_are_not_the_samples():
    m = Machine(aux_samples=True)
    m.map("/a")
    ip = m.lap("/a", 2, interrupt=True)
    own = m.take()
    m.lap("/a", 9, interrupt=True)
    other = frames((6, m.take()))
    m.sample(ip, framed_payload(5, own) + other)
    m.sample(ip, framed_payload(5, b"") + other)
    assert branches(m) == [lap_of_a(2), []]
    assert any("no CPU is known to have its trace ID" in why for why in account(m))


@test({"syncs": True}, {"syncs": False})
def no_history_reaches_back_across_a_bad_frame(syncs):
    m = Machine(aux_samples=True)
    m.map("/a")
    ip = m.lap("/a", 9, interrupt=True)
    before = framed_payload(5, m.take()) + (BARRIER if syncs else b"\xff" + bytes(15))
    m.lap("/a", 2, interrupt=True)
    m.sample(ip, before + frames((5, m.take())))
    m.sample(ip, before)
    assert branches(m) == [lap_of_a(2), []]
    assert "corrupt trace: frames after it are bad or lost" in account(m)


@test()
def a_payload_that_names_no_valid_id_is_not_read_as_bare_trace():
    m = Machine(aux_samples=True)
    m.map("/a")
    ip = m.lap("/a", interrupt=True)
    trace = m.take()
    for trace_id in 0, 0x70, 0x7f:
        m.sample(ip, framed_payload(trace_id, trace))
    m.sample(ip, BARRIER + bytes(16 + -len(trace) % 16) + trace)
    assert branches(m) == [[]] * 4


@test()
def a_busy_sink_is_blamed_for_just_the_samples_that_the_kernel_excuses():
    m = Machine(cpus=3, aux_samples=True)
    m.map("/a")
    for m.cpu in 0, 1, 2:
        m.sample(0x400100, bytes(64))
    # CPU 1 has no excuse, and TRBE's collision on CPU 2 is none.
    for m.cpu, flags in (2, RAW), (0, 0):
        m.claim(0, COLLISION | OVERWRITE | flags)
    m.cpu = 1
    m.sample(m.lap("/a", interrupt=True), framed_payload(5, m.take()))
    m.claim(0, COLLISION | OVERWRITE)
    for words in [], ["-j3"]:
        text = run(m, "script", *words)[1]
        assert "4 samples, 1 with history" in text and "2 without: no trace\n" in text
        assert f"1 without: no trace: {BUSY}" in text


def shared_machine(**options):
    m = Machine(cpus=2, **options)
    m.map("/a")
    m.map("/b", 0x500000)
    for m.cpu in 1, 0:
        m.start()
        m.announce(0x10 + m.cpu, 7)
    return m


def empty_sink(m, *others):
    m.publish(0, frames((0x10 + m.cpu, m.take()), *others))


@test()
def order_places_every_sample_of_a_run_that_has_the_sink_to_itself():
    m = shared_machine()
    for m.cpu in 1, 0:
        m.lap("/a")
        empty_sink(m)
    # Each stay is far shorter than the margin that a sink in doubt needs.
    for loops in range(2, 8):
        m.cpu = loops // 2 % 2
        m.start()
        m.sample(m.lap("/a", loops, interrupt=True))
        empty_sink(m)
    assert branches(m) == [lap_of_a(loops) for loops in range(2, 8)]


@test()
def but_not_of_one_that_started_as_another_cpu_emptied_it():
    m = shared_machine()
    m.cpu = 1
    m.lap("/a")
    empty_sink(m)
    m.cpu = 0
    # The sink was stopped for this one, and the next interrupt has the same address.
    m.sample(m.lap("/a", 2, interrupt=True))
    m.take()
    m.lap("/a", 5, interrupt=True)
    empty_sink(m)
    assert branches(m) == [[]]


@test({"raced": False}, {"raced": True})
def a_start_that_traced_nothing_puts_the_next_in_no_doubt(raced):
    m = shared_machine()
    for m.cpu in 0, 1:
        m.lap("/a")
        empty_sink(m)
    m.cpu = 0
    m.start()
    m.start()
    if raced:
        m.cpu = 1
        m.lap("/a")
        empty_sink(m)
        m.cpu = 0
    m.sample(m.lap("/a", interrupt=True))
    empty_sink(m)
    assert branches(m) == [[] if raced else lap_of_a(3)]


@test({"publisher": 0}, {"publisher": 1})
def a_sample_of_a_run_that_the_sink_dropped_takes_no_later_interrupt(publisher):
    m = shared_machine()
    m.time += 10**7
    m.sample(m.lap("/a", 3, interrupt=True))
    # Both CPUs stop at once, and each leaves it to the other to empty the sink.
    m.take()
    for m.cpu in 1, 0:
        m.start()
    m.lap("/a", 6, interrupt=True)
    m.time += 10**7
    trace = m.take()
    m.cpu = publisher
    m.publish(0, frames((0x10, trace)))
    assert branches(m) == [[]]


@test({"publisher": 0}, {"publisher": 1})
def of_several_runs_only_the_cpu_that_empties_the_sink_has_a_sure_end(publisher):
    m = shared_machine()
    m.start()
    m.time += 10**7
    m.sample(m.lap("/a", interrupt=True))
    trace = m.take()
    m.cpu = publisher
    m.publish(0, frames((0x10, trace)))
    assert branches(m) == [[] if publisher else lap_of_a(3)]


@test({}, {"clock": True}, {"per_thread": True})
def a_pause_empties_the_sink_before_its_own_sample(**options):
    m = shared_machine(pauses=True, **options)
    for loops in range(2, 8):
        ip = m.lap("/a", loops, interrupt=True)
        empty_sink(m)
        m.sample(ip)
    assert branches(m) == [lap_of_a(loops) for loops in range(2, 8)]


@test({"same_place": False}, {"same_place": True})
def a_pause_with_no_trace_does_not_take_that_of_the_next(same_place):
    m = shared_machine(pauses=True)
    ip = m.lap("/a", interrupt=True)
    m.sample(ip if same_place else 0x400100)
    empty_sink(m)
    m.sample(ip)
    assert branches(m) == [[], [] if same_place else lap_of_a(3)]


@test({"same_place": False}, {"same_place": True})
def in_a_busy_sink_a_run_that_a_switch_ended_is_not_that_of_a_pause(same_place):
    m = shared_machine(pauses=True)
    m.time += 10**7
    m.lap("/a" if same_place else "/b", 9, BASE if same_place else 0x500000, interrupt=True)
    m.synced_at = None
    m.start()
    m.sample(m.lap("/a", 2, interrupt=True))
    m.time += 10**7
    empty_sink(m, (0x11, SYNC))
    assert branches(m) == [[] if same_place else lap_of_a(2)]


@test({"contended": True}, {"contended": False})
def frames_that_come_twice_count_once_if_another_cpu_may_have_left_the_sink_stopped(contended):
    m = shared_machine()
    m.time += 10**8
    m.lap("/a")
    twice = frames((0x10, m.take()))
    m.publish(0, twice)
    for m.cpu in int(contended), 0:
        m.start()
    m.publish(0, twice)
    assert ranges(m) == m.ranges * (1 if contended else 2)
    assert ["old frames again" in why for why in account(m)] == [True] * contended


@test()
def a_run_after_a_pause_stays_in_a_sink_that_another_cpu_keeps_busy():
    m = shared_machine(pauses=True)
    ip = m.lap("/a", 2, interrupt=True)
    empty_sink(m)
    m.sample(ip)
    m.cpu = 1
    m.start()
    m.cpu = 0
    m.sample(m.lap("/a", 3, interrupt=True))
    m.synced_at = None
    m.start()
    m.sample(m.lap("/a", 4, interrupt=True))
    empty_sink(m)
    assert branches(m)[2] in ([], lap_of_a(4))


main()
