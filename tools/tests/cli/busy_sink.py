# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""CPUs that race for their sinks at random, and no sample that gets another's history.

The sinks follow the steps of Linux's ETR driver, stock or with our series, and any CPU may be
slow between two steps. All interrupts come at one of a few addresses, so that a wrong one
often fits. It is run as other_recorders.py is. PERFAUX_TEST_ROUNDS multiplies the seeds.
"""
import heapq
import itertools
import os
import random

from other_recorders import TESTS, branches, main, test
from simulated import BASE, CALL, PID, THROTTLE, UNTHROTTLE, Machine, frames

TESTS.clear()
US = 1000
BASES = [BASE + 0x100000 * i for i in range(3)]
LOOP, RETURN = 0x108, 0x11c  # where two branches of /a are
SEEDS = 12 * int(os.environ.get("PERFAUX_TEST_ROUNDS", 1))
STAYS = 40  # of each CPU


class Sink:
    def __init__(self):
        self.users, self.running, self.locked, self.frames = 0, False, False, b""
        self.leaving = set()  # users that have stopped, and left it to another to empty

    def start(self):
        self.running, self.frames = True, b""


class Cpu:
    """Each generator yields the nanoseconds that pass before its next step."""

    def __init__(self, world, number, sink):
        self.world, self.m, self.rng = world, world.m, world.rng
        self.number, self.sink = number, sink
        self.synced_at, self.paused, self.ip = None, False, None
        self.laps = []  # (base, loops) of all that its thread has run

    def delay(self, most=300):
        """Mostly a few microseconds."""
        return US * self.rng.randint(1, self.rng.choice([5, 5, 30, most]))

    def join(self):
        sink = self.sink
        while sink.locked:
            yield US
        if not sink.users or (not sink.running and not self.world.stock):
            sink.start()
        sink.users += 1
        self.synced_at = None

    def empty(self, pausing):
        sink = self.sink
        if sink.users - len(sink.leaving) != 1:
            if not pausing and not self.world.stock:
                sink.leaving.add(self)
            return
        sink.running, sink.locked, held = False, not self.world.stock, sink.frames
        yield self.delay(self.world.longest_copy) if held else self.delay()
        sink.locked = False
        if pausing:
            sink.start()
        yield self.delay()
        if held:
            self.m.publish(0, held)

    def leave(self):
        self.sink.leaving.discard(self)
        self.sink.users -= 1
        self.sink.running &= self.sink.users > 0

    def throttle(self, ip):
        """The tracer stops, but does not empty the sink. Its next start has no record."""
        self.m.add(*THROTTLE)
        self.leave()
        yield from self.sample(ip)
        yield self.delay(3000)
        yield from self.join()
        self.m.add(*UNTHROTTLE)

    def sample(self, ip):
        yield self.delay(30)
        self.m.sample(ip)
        self.world.truth.append(self.laps[:-50:-1])

    def lap(self):
        """Runs up to an interrupt, and returns its address."""
        m = self.m
        self.laps.append((self.rng.choice(BASES), 1 + len(self.laps) % 23))
        m.synced_at = self.synced_at
        if self.synced_at is not None and self.rng.random() < 0.1:
            # A periodic sync, on the return from the last interrupt.
            m.synced_at = None
            m.enter(self.ip)
            m.leave(CALL, self.ip + 4)
        self.ip = m.lap("/a", self.laps[-1][1], self.laps[-1][0], interrupt=True)
        trace = m.take()
        if not self.paused:
            self.synced_at = 0
            if self.sink.running:
                self.sink.frames += frames((0x10 + 2 * self.number, trace))
        return self.ip

    def interrupt(self, ip):
        """It may be a sample's, a resume's or the timer's."""
        if self.rng.random() < 0.25:
            return
        if self.paused:
            self.paused, self.synced_at = False, None
            if self.m.keeps_resumes:
                self.m.resume()
                self.world.truth.append(None)
            return
        self.paused = self.world.pauses
        # A stock driver does not survive a throttle.
        if not self.world.stock and self.rng.random() < 0.02:
            yield from self.throttle(ip)
            return
        if self.paused:
            yield from self.empty(pausing=True)
        yield from self.sample(ip)

    def run(self):
        for _ in range(STAYS):
            yield self.delay(self.world.longest_absence)
            self.m.start()
            yield self.delay()
            yield from self.join()
            for _ in range(self.rng.randint(0, self.rng.choice(self.world.longest_stays))):
                yield self.delay(600)
                ip = self.lap()
                yield self.delay(5)
                yield from self.interrupt(ip)
            # An interrupt that takes no sample ends most stays.
            yield self.delay()
            if self.rng.random() < 0.8:
                self.lap()
            yield self.delay()
            yield from self.empty(pausing=False)
            yield self.delay()
            self.leave()


class World:
    def __init__(self, seed, stock, pauses, clock, resumes=False):
        self.rng, self.stock, self.pauses = random.Random(seed), stock, pauses
        self.longest_copy = self.rng.choice([50, 500, 5000])
        self.longest_absence = self.rng.choice([300, 3000, 30000])
        self.longest_stays = self.rng.choice([[0, 2], [2, 12], [0, 2, 60]])  # in laps
        self.truth = []  # each sample's laps, newest first; None for a resume
        sinks = [[0, 0], [0, 0, 0], [0, 0, 1, 1]][seed % 3]
        self.m = m = Machine(cpus=len(sinks), pauses=pauses, clock=clock, resumes=resumes)
        for base in BASES:
            m.map("/a", base)
        # A kernel that is too old to pause may not say which sink a CPU has.
        if pauses or seed % 2:
            for m.cpu, sink in enumerate(sinks):
                m.announce(0x10 + 2 * m.cpu, 7 + sink)
        shared = Sink(), Sink()
        self.run([Cpu(self, number, shared[sink]).run() for number, sink in enumerate(sinks)])

    def run(self, cpus):
        m, due = self.m, [(0, number) for number in range(len(cpus))]
        while due:
            time, m.cpu = heapq.heappop(due)
            m.time, m.tid = max(m.time, time), PID + m.cpu
            for delay in itertools.islice(cpus[m.cpu], 1):
                heapq.heappush(due, (m.time + delay, m.cpu))


def laps_in(history):
    laps = []
    for source, _ in history:
        if source & 0xfff == RETURN:
            laps.append((source - RETURN, 1))
        elif source & 0xfff == LOOP:
            laps[-1] = (laps[-1][0], laps[-1][1] + 1)
    return laps


@test(*({"stock": stock, "pauses": pauses, "clock": clock}
        for stock, pauses, clock in itertools.product([False, True], repeat=3)),
      *({"stock": stock, "pauses": True, "clock": False, "resumes": True}
        for stock in (False, True)))
def cpus_that_race_for_a_sink_get_no_wrong_history(**options):
    samples = placed = 0
    for seed in range(SEEDS):
        world = World(seed, **options)
        histories = branches(world.m)
        assert len(histories) == len(world.truth)
        for number, (history, truth) in enumerate(zip(histories, world.truth)):
            if truth is None:
                assert not history, f"seed {seed}, resume {number}"
                continue
            laps = laps_in(history)[:len(truth)]
            assert laps == truth[:len(laps)], f"seed {seed}, sample {number}"
        samples += sum(truth is not None for truth in world.truth)
        placed += sum(map(bool, histories))
    print(f"# {placed} of {samples} samples have history")
    # With three addresses, order alone often cannot tell which interrupt is a sample's.
    assert placed >= samples * (0.6 if options["clock"] else 0.15)


main()
