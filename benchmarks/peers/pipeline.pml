/* benchmarks/pipeline.py, as one writes it for Spin's partial-order reduction: local variables, and xr and xs.
 * Define PRODUCERS, ITEMS, STAGES and ROOM. */

chan queues[STAGES + 1] = [ROOM] of { byte, byte };

proctype producer(byte me; chan out) {
    byte sent;
end:
    do
    :: atomic { sent < ITEMS && nfull(out) -> out!me, sent; sent++ }
    od
}

proctype stage(chan from, out) {
    xr from;
    xs out;
    byte origin, number;
end:
    do
    :: from?origin, number; out!origin, number
    od
}

proctype consumer(chan from) {
    xr from;
    byte origin, number, received[PRODUCERS];
end:
    do
    :: from?origin, number -> d_step { assert(number == received[origin]); received[origin]++; origin = 0; number = 0 }
    od
}

init {
    byte n;
    atomic {
        for (n : 0 .. PRODUCERS - 1) { run producer(n, queues[0]) }
        for (n : 0 .. STAGES - 1) { run stage(queues[n], queues[n + 1]) }
        run consumer(queues[STAGES])
    }
}
