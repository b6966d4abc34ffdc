package peer;

/** The generated transactions and the checksum of results, as bench/native/workload.h defines them. */
final class Workload {
    static final long START_MS = 1_700_000_000_000L;

    enum Spread { UNIFORM, ZIPF, SEQUENTIAL }

    private Workload() {}

    static long mix(long z) {
        z = (z + 1) * 0x9E3779B97F4A7C15L;
        z = (z ^ (z >>> 30)) * 0xBF58476D1CE4E5B9L;
        z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
        return z ^ (z >>> 31);
    }

    static Tx transaction(long index, long keys, Spread spread) {
        long random = mix(index), low = random & 0xffffffffL, pairs = keys / 2;
        long pair = switch (spread) {
            case UNIFORM -> low % pairs;
            case SEQUENTIAL -> index / 2 % pairs;
            case ZIPF -> {
                long octave = 1L << (mix(random) >>> 32) % (64 - Long.numberOfLeadingZeros(pairs));
                yield (octave - 1 + (low & (octave - 1))) % pairs;
            }
        };
        return new Tx("u" + (pair * 2 + (index & 1)), (random >>> 32) % 100000 / 100.0, START_MS + index);
    }

    static long cents(double amount) {
        return (long) (amount * 100 + 0.5);
    }

    static long tag(String key) {
        return key.length() << 8 | key.charAt(key.length() - 1);
    }

    static long digest(long a, long b, long c) {
        return mix(a + b * 0x9E3779B97F4A7C15L + c * 0xBF58476D1CE4E5B9L);
    }
}
